/*
 * lease_row.h
 *	  The rows of idgen_leases.
 */
#ifndef IDGEN_CORE_LEASE_ROW_H
#define IDGEN_CORE_LEASE_ROW_H

#include "claims.h"
#include "lease.h"

typedef enum RowKind
{
	/* A server writes these into each database that it makes keys for. */
	KIND_EMBEDDED,
	KIND_MEMBER, /* its machine ID comes from a coordinator */

	/* A coordinator writes these. */
	KIND_LEASE,
	KIND_HOLD /* no new leases, while forgotten ones may be live */
} RowKind;

typedef struct LeaseRow
{
	Claim claim;
	Layout layout;
	int32_t layout_term; /* the highest marks the database's layout */
	const char *label;	 /* or NULL */
	RowKind kind;
	const char *name; /* the text of claim.holder */
	int64_t from_ms;

	/* The rest is for a coordinator's rows, and the times are by its clock. */
	Token token_hash;	/* none once released */
	int64_t renewed_ms; /* 0 until the holder has shown its token */
	int64_t expires_ms; /* when the machine ID can go to another */
	uint64_t grantor;	/* the server and table that wrote the row */
} LeaseRow;

typedef struct LeaseRows
{
	LeaseRow *items;
	int count;
} LeaseRows;

extern LeaseRows lease_rows_within(LeaseRows all, MachineRange range,
								   Allocator allocate);

static inline LeaseRows
lease_rows_on(LeaseRows all, int32_t machine_id, Allocator allocate)
{
	return lease_rows_within(all, (MachineRange){machine_id, machine_id},
							 allocate);
}

/* Normalized.  Leaves out a coordinator's rows unless asked. */
extern Claims lease_rows_claims(LeaseRows rows, bool with_leases,
								Allocator allocate);

/* Like claims_merge() with those claims. */
extern bool lease_rows_merge(Claims *claims, LeaseRows rows, bool with_leases,
							 Allocator allocate);

#endif
