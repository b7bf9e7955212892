/*
 * claims.h
 *	  Who has claimed which machine ID, and whose claims still stand.
 *
 * Claims are only ever added, and they travel in dumps and copies, so neither
 * their order nor a clock can rank them.  A claim gives way only to one that
 * names its holder.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_CLAIMS_H
#define IDGEN_SNOWFLAKE_CLAIMS_H

#include "snowflake/holder.h"
#include "snowflake/layout.h"
#include "util/allocator.h"

#define FOREVER_MS INT64_MAX

typedef struct Claim
{
	int32_t machine_id;

	/* Above all that the holder knew of; ranks two that name each other. */
	int32_t term;
	Holder holder;
	Holder displaces; /* or nobody */
	int64_t until_ms;
	bool leased; /* a coordinator keeps this holder apart from its others */
} Claim;

typedef struct Claims
{
	Claim *items;
	int count;
} Claims;

static inline int32_t
term_after(int32_t term)
{
	return term < INT32_MAX ? term + 1 : term;
}

/* Sorts by machine ID, and drops duplicates and floors below another. */
extern void claims_normalize(Claims *claims);

/* Adds to a normalized list.  Returns whether any claim was new. */
extern bool claims_merge(Claims *claims, Claims more, Allocator allocate);

/* The part of a normalized list that is about one machine ID. */
extern Claims claims_on(Claims claims, int32_t machine_id);

/* If so, merging the claim into this normalized list would change nothing. */
extern bool claims_cover(Claims claims, const Claim *claim);

/* The rest take such a part.  The term is -1 if the holder has no claim. */
extern int32_t claims_highest_term(Claims claims, const Holder *holder_or_null);
extern const Claim *claims_conflict(Claims claims, const Holder *self,
									int64_t now_ms, Allocator allocate);
extern const Claim *claims_embedded_conflict(Claims claims, const Holder *self,
											 HolderMatch tolerated);
extern bool claims_show_leased(Claims claims, const Holder *holder);
extern Claims claims_needed(Claims claims, const Claim *own, int64_t now_ms,
							Allocator allocate);

#define TOKEN_SIZE 16

/* The secret that proves a lease, or its hash.  All zero for none. */
typedef struct Token
{
	uint8_t bytes[TOKEN_SIZE];
} Token;

static inline bool
token_equal(const Token *a, const Token *b)
{
	return memcmp(a, b, sizeof(Token)) == 0;
}

static inline bool
token_is_set(const Token *token)
{
	return !token_equal(token, &(Token){{0}});
}

typedef enum RowKind
{
	/* A server writes these into each database that it makes keys for. */
	KIND_EMBEDDED,
	KIND_MEMBER, /* its machine ID comes from a coordinator */

	/* A coordinator writes these. */
	KIND_LEASE,
	KIND_HOLD /* no new leases, while forgotten ones may be live */
} RowKind;

typedef struct ClaimRow
{
	Claim claim;
	Layout layout;
	int32_t layout_term; /* the highest marks the database's layout */
	const char *label;	 /* or NULL */
	RowKind kind;
	const char *name; /* the text of claim.holder */
	int64_t from_ms;

	/* The rest is for a coordinator's rows, and the times are by its clock. */
	Token token_hash;		 /* none once released */
	int64_t renewed_ms;		 /* 0 until the holder has shown its token */
	int64_t expires_ms;		 /* when the machine ID can go to another */
	uint64_t coordinator_id; /* the server and table that wrote the row */
} ClaimRow;

typedef struct ClaimRows
{
	ClaimRow *items;
	int count;
} ClaimRows;

extern ClaimRows claim_rows_within(ClaimRows all, MachineRange range,
								   Allocator allocate);

static inline ClaimRows
claim_rows_on(ClaimRows all, int32_t machine_id, Allocator allocate)
{
	return claim_rows_within(all, (MachineRange){machine_id, machine_id},
							 allocate);
}

/* Normalized.  Leaves out a coordinator's rows unless asked. */
extern Claims claim_rows_claims(ClaimRows rows, bool with_leases,
								Allocator allocate);

/* Like claims_merge() with those claims. */
extern bool claim_rows_merge(Claims *claims, ClaimRows rows, bool with_leases,
							 Allocator allocate);

#endif
