/*
 * claim_table.h
 *	  Reads and appends to this database's idgen_leases.
 */
#ifndef IDGEN_SNOWFLAKE_CLAIM_TABLE_H
#define IDGEN_SNOWFLAKE_CLAIM_TABLE_H

#include "access/htup.h"
#include "access/skey.h"
#include "access/xact.h"
#include "utils/relcache.h"

#include "snowflake/machine_id.h"

typedef struct LeaseTable
{
	LeaseRows rows;
	bool has_uncommitted_rows; /* of this transaction */
	uint64 version;
} LeaseTable;

/* Advances when this backend hears that the table may have changed. */
extern uint64 lease_table_version;

static inline bool
lease_table_writable(void)
{
	return !XactReadOnly && !IsInParallelMode();
}

extern void lease_table_init(void);
extern bool lease_table_exists(void);
extern LeaseTable lease_table_read(void);

/* Like lease_table_read(), but returns false if that would have to wait. */
extern bool lease_table_try_read(LeaseTable *result);

/* Adds a decision's rows in the caller's transaction, unless it must wait. */
extern void lease_table_append(const Situation *situation,
							   const Decision *decision);

/* For a coordinator's writes, which may wait. */
extern Relation lease_table_open_to_write(void);
extern void lease_table_insert(Relation table, HeapTuple tuple);

extern void raise_table_altered(void);
extern bool lease_tuple_fits(Relation table);
extern LeaseRow lease_tuple_read(Relation table, HeapTuple tuple);
extern HeapTuple lease_tuple_form(Relation table, const LeaseRow *row);

/* Finds the rows of one machine ID in a scan. */
extern ScanKeyData lease_tuple_key(int32 machine_id);

#endif
