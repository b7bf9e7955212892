/*
 * claim_table.h
 *	  Reads this database's claims and leases, and appends to its claims.  All
 *	  of it needs a transaction.
 */
#ifndef IDGEN_SNOWFLAKE_CLAIM_TABLE_H
#define IDGEN_SNOWFLAKE_CLAIM_TABLE_H

#include "access/xact.h"

#include "snowflake/machine_id.h"

/* Advances when this backend hears that the tables may have changed. */
extern uint64 claim_table_version;

static inline bool
claim_table_writable(void)
{
	return !XactReadOnly && !IsInParallelMode();
}

extern void claim_table_init(void);

/* The next three take no lock on a table. */
extern bool claim_table_exists(void);

/* May the current user write the claims by SQL? */
extern bool claim_table_may_change(void);

/* Returns claim_table_version, which any later change will advance. */
extern uint64 claim_table_watch(void);

/*
 * All committed rows and this transaction's own, but for a coordinator's hold.
 * Raises an error if a table is missing or has been altered.  It can wait for
 * an exclusive lock on one, so hold no LWLock.
 */
extern ClaimRows claim_table_read(void);

/*
 * Locks the tables until the end of the subtransaction, so that
 * claim_table_read() will not wait.  Returns false if that would mean waiting
 * now.
 */
extern bool claim_table_try_lock(void);

/*
 * Adds a choice's rows, and no rollback takes them back.  The transaction must
 * be writable.  Returns false if that would mean waiting for a lock.
 */
extern bool claim_table_append(const ServerFacts *facts, const Choice *choice);

/* Makes all sessions read the tables again once this transaction commits. */
extern void claim_table_announce(void);

#endif
