/*
 * claim_table.h
 *	  Reads and appends to this database's idgen_leases.  All of it needs a
 *	  transaction, and raises an error if the table is missing or has been
 *	  altered.
 */
#ifndef IDGEN_SNOWFLAKE_CLAIM_TABLE_H
#define IDGEN_SNOWFLAKE_CLAIM_TABLE_H

#include "access/htup.h"
#include "access/skey.h"
#include "access/xact.h"
#include "utils/relcache.h"

#include "snowflake/machine_id.h"

typedef struct ClaimTable
{
	ClaimRows rows;
	bool has_uncommitted_rows; /* of this transaction */
	uint64 version;
} ClaimTable;

/* Advances when this backend hears that the table may have changed. */
extern uint64 claim_table_version;

static inline bool
claim_table_writable(void)
{
	return !XactReadOnly && !IsInParallelMode();
}

extern void claim_table_init(void);

/* This one raises no error, and takes no lock on the table. */
extern bool claim_table_exists(void);

/*
 * All committed rows and this transaction's own, but for a coordinator's hold.
 * It can wait for an exclusive lock on the table, so hold no LWLock.
 */
extern ClaimTable claim_table_read(void);

/*
 * Locks the table until the end of the subtransaction, so that
 * claim_table_read() will not wait.  Returns false if that would mean waiting
 * now.
 */
extern bool claim_table_try_lock(void);

/*
 * Adds a choice's rows in the caller's transaction, which must be writable.  If
 * that would mean waiting for a lock, it adds nothing.
 */
extern void claim_table_append(const ServerFacts *facts, const Choice *choice);

/* For a coordinator's writes, which may wait. */
extern Relation claim_table_open_to_write(void);
extern void claim_table_insert(Relation table, HeapTuple tuple);

/* Is the table as we made it?  The next two need that. */
extern bool claim_tuple_fits(Relation table);

extern ClaimRow claim_tuple_read(Relation table, HeapTuple tuple);
extern HeapTuple claim_tuple_form(Relation table, const ClaimRow *row);

/* Finds the rows of one machine ID in a scan. */
extern ScanKeyData claim_tuple_key(int32 machine_id);

#endif
