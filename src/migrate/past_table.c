/*
 * past_table.c
 *	  Adds rows frozen and changes them in place.  An UPDATE would make callers
 *	  wait for each other's commits, and a rollback would free IDs that the
 *	  caller may have kept.
 *
 * Each change is in the WAL ahead of any commit that can hold its IDs.  A dump
 * reads counts that are no lower than when it took its snapshot.  A restore can
 * add a second row for a counter, and then the highest count holds.
 */
#include "postgres.h"

#include "compat.h"

#include "access/genam.h"
#include "access/generic_xlog.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "migrate/past_table.h"
#include "snowflake/catalog.h"
#include "snowflake/claim_tuple.h"

#define TABLE_NAME "past_ids"

typedef struct CounterRow
{
	int64 first_id;
	int64 used;
} CounterRow;

#define COLUMN_COUNT 2

/*
 * The lock on the counters is that of a tuple which cannot exist.  Unlike an
 * advisory lock, SQL cannot take it and keep it.  It is held within one call,
 * and never while waiting for a transaction or the clock.
 */
static ItemPointerData lock_tuple = {.ip_posid = MaxOffsetNumber};

/* A tool that adds a column to every table does no harm. */
static bool
has_our_columns(Relation relation)
{
	TupleDesc descriptor = RelationGetDescr(relation);

	return relation->rd_rel->relkind == RELKIND_RELATION &&
		   relation->rd_rel->relam == HEAP_TABLE_AM_OID &&
		   RelationIsPermanent(relation) && descriptor->natts >= COLUMN_COUNT &&
		   TupleDescAttr(descriptor, 0)->atttypid == INT8OID &&
		   TupleDescAttr(descriptor, 1)->atttypid == INT8OID;
}

/* REINDEX CONCURRENTLY adds a second index for a while. */
static Oid
find_index(Relation relation)
{
	Oid found = InvalidOid;
	ListCell *cell;

	foreach (cell, RelationGetIndexList(relation))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		Form_pg_index form = index->rd_index;

		if (index->rd_rel->relam != BTREE_AM_OID || form->indnatts != 1 ||
			form->indkey.values[0] != 1 || form->indisunique ||
			RelationGetIndexPredicate(index) != NIL)
			raise_table_altered(TABLE_NAME);
		if (form->indisvalid)
			found = lfirst_oid(cell);
		index_close(index, AccessShareLock);
	}
	if (!OidIsValid(found))
		raise_table_altered(TABLE_NAME);
	return found;
}

static void
open_and_lock(PastTable *table)
{
	Oid oid = get_relname_relid(TABLE_NAME, catalog_schema());
	Relation relation =
		OidIsValid(oid) ? try_table_open(oid, RowExclusiveLock) : NULL;

	if (relation == NULL || !has_our_columns(relation))
		raise_table_altered(TABLE_NAME);
	table->index = find_index(relation);

	/* Whoever has the counters must not have to wait for a REINDEX. */
	LockRelationOid(table->index, RowExclusiveLock);
	LockTuple(relation, &lock_tuple, ExclusiveLock);
	table->relation = relation;

	/* If we have just waited for a TRUNCATE, the caller has yet to learn that.
	 */
	if (!OidIsValid(table->oid))
	{
		table->oid = oid;
		table->file = relation->rd_rel->relfilenode;
	}
}

bool
past_table_was_replaced(const PastTable *table)
{
	HeapTuple tuple;
	Oid file;

	if (!OidIsValid(table->oid))
		return false;

	/* We hold no lock between calls, so nothing else brings us the news. */
	AcceptInvalidationMessages();
	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table->oid));
	if (!HeapTupleIsValid(tuple))
		return true;
	file = ((Form_pg_class) GETSTRUCT(tuple))->relfilenode;
	ReleaseSysCache(tuple);
	return file != table->file;
}

void
past_table_release(PastTable *table)
{
	if (table->relation == NULL)
		return;
	UnlockTuple(table->relation, &lock_tuple, ExclusiveLock);
	UnlockRelationOid(table->index, RowExclusiveLock);
	table_close(table->relation, RowExclusiveLock);
	table->relation = NULL;
}

/*
 * A row that SQL has inserted could yet be rolled back.  One that SQL is
 * updating has been copied already, so the commit would discard our change.
 */
static bool
can_change_in_place(HeapTupleHeader header)
{
	return HeapTupleHeaderXminFrozen(header) &&
		   ((header->t_infomask & HEAP_XMAX_INVALID) != 0 ||
			HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask));
}

/* SnapshotSelf sees all that is committed, and takes no predicate lock. */
static int64_t
read_counter(void *store, int64_t first_id)
{
	PastTable *table = store;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	int64 used = 0;

	CHECK_FOR_INTERRUPTS();
	if (table->relation == NULL)
		open_and_lock(table);
	table->first_id = first_id;
	ItemPointerSetInvalid(&table->row);

	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_INT8EQ,
				Int64GetDatum(first_id));
	scan = systable_beginscan(table->relation, table->index, true, SnapshotSelf,
							  1, &key);
	while ((tuple = systable_getnext(scan)) != NULL)
	{
		const CounterRow *row = (CounterRow *) GETSTRUCT(tuple);

		if (heap_attisnull(tuple, 1, NULL) || heap_attisnull(tuple, 2, NULL))
			raise_table_altered(TABLE_NAME);
		used = Max(used, row->used);
		if (can_change_in_place(tuple->t_data))
			table->row = tuple->t_self;
	}
	systable_endscan(scan);
	return used;
}

/*
 * Our lock does not keep SQL out.  Since the read, the row may have been
 * deleted and pruned, and its place given to another.  Returns NULL if so.
 */
static CounterRow *
find_row_again(const PastTable *table, Page page)
{
	OffsetNumber offset = ItemPointerGetOffsetNumber(&table->row);
	HeapTupleData tuple;
	CounterRow *row;

	if (offset > PageGetMaxOffsetNumber(page) ||
		!ItemIdIsNormal(PageGetItemId(page, offset)))
		return NULL;
	tuple.t_data =
		(HeapTupleHeader) PageGetItem(page, PageGetItemId(page, offset));
	row = (CounterRow *) GETSTRUCT(&tuple);
	if (!can_change_in_place(tuple.t_data) || row->first_id != table->first_id)
		return NULL;
	return row;
}

/*
 * wal_consistency_checking does not know that a generic record's page is a heap
 * page, so it would take hint bits for damage and stop recovery.  It passes
 * over a page that was restored whole, and logs the whole page in any case.
 */
static int
logging_flags(void)
{
	return wal_consistency_checking[RM_GENERIC_ID] ? GENERIC_XLOG_FULL_IMAGE
												   : 0;
}

/* Returns false if SQL has got to the row first. */
static bool
change_row(const PastTable *table, int64 used)
{
	Buffer buffer =
		ReadBuffer(table->relation, ItemPointerGetBlockNumber(&table->row));
	GenericXLogState *change;
	CounterRow *row;

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	change = GenericXLogStart(table->relation);
	row = find_row_again(
		table, GenericXLogRegisterBuffer(change, buffer, logging_flags()));
	if (row != NULL)
	{
		row->used = used;
		(void) GenericXLogFinish(change);
	}
	else
		GenericXLogAbort(change);
	UnlockReleaseBuffer(buffer);
	return row != NULL;
}

/* Logical subscribers would get the rows but not their changes, so get none. */
static void
add_row(const PastTable *table, int64 used)
{
	Relation relation = table->relation;
	TupleDesc descriptor = RelationGetDescr(relation);
	Datum *values = palloc0((Size) descriptor->natts * sizeof(Datum));
	bool *nulls = palloc0((Size) descriptor->natts * sizeof(bool));
	HeapTuple tuple;
	ListCell *cell;

	values[0] = Int64GetDatum(table->first_id);
	values[1] = Int64GetDatum(used);
	for (int i = COLUMN_COUNT; i < descriptor->natts; i++)
	{
		/* The executor relies on NOT NULL, and could crash if we broke it. */
		if (TupleDescAttr(descriptor, i)->attnotnull)
			raise_table_altered(TABLE_NAME);
		nulls[i] = true;
	}
	tuple = heap_form_tuple(descriptor, values, nulls);
	heap_insert(relation, tuple, GetCurrentCommandId(true),
				HEAP_INSERT_FROZEN | HEAP_INSERT_NO_LOGICAL, NULL);
	foreach (cell, RelationGetIndexList(relation))
	{
		Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);

		if (index->rd_index->indisready)
			(void) index_insert(index, values, nulls, &tuple->t_self, relation,
								UNIQUE_CHECK_NO, false, BuildIndexInfo(index));
		index_close(index, RowExclusiveLock);
	}
}

static void
write_counter(void *store, int64_t first_id, int64_t used)
{
	PastTable *table = store;

	if (table->relation == NULL || table->first_id != first_id)
		elog(ERROR, "a counter of past IDs was written without being read");

	/* A commit flushes the WAL only if the transaction has an ID. */
	(void) GetTopTransactionId();
	if (!ItemPointerIsValid(&table->row) || !change_row(table, used))
		add_row(table, used);
}

PastCounters
past_table_counters(PastTable *table)
{
	return (PastCounters){read_counter, write_counter, table};
}
