/*
 * past_table.h
 *	  Keeps the counters of past_ids.h in the table idgen_catalog.past_ids.  As
 *	  with a sequence, all sessions see a change at once, and no rollback takes
 *	  it back.
 */
#ifndef IDGEN_MIGRATE_PAST_TABLE_H
#define IDGEN_MIGRATE_PAST_TABLE_H

#include "storage/itemptr.h"
#include "utils/relcache.h"

#include "migrate/past_ids.h"

typedef struct PastTable
{
	Relation relation; /* NULL unless we have the lock */
	Oid index;

	/* The table and its file when we first had the lock. */
	Oid oid;
	Oid file;

	/* The counter that was read last, and its row if it has one. */
	int64 first_id;
	ItemPointerData row;
} PastTable;

/*
 * The first read locks all the counters, until past_table_release() or an
 * error.  After an error, set "relation" to NULL before using it again.
 */
extern PastCounters past_table_counters(PastTable *table);
extern void past_table_release(PastTable *table);

/*
 * Whether TRUNCATE or the like may have undone our writes to the counters.
 * Zero the PastTable to start afresh.
 */
extern bool past_table_was_replaced(const PastTable *table);

#endif
