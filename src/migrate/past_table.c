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
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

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
 * advisory lock, SQL cannot take it and keep it.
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

		/* A row that SQL has inserted could yet be rolled back. */
		if (HeapTupleHeaderXminFrozen(tuple->t_data))
			table->row = tuple->t_self;
	}
	systable_endscan(scan);
	return used;
}

static void
change_row(const PastTable *table, int64 used)
{
	Buffer buffer =
		ReadBuffer(table->relation, ItemPointerGetBlockNumber(&table->row));
	GenericXLogState *change;
	HeapTupleData tuple;
	ItemId item;
	Page page;

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	change = GenericXLogStart(table->relation);
	page = GenericXLogRegisterBuffer(change, buffer, 0);
	item = PageGetItemId(page, ItemPointerGetOffsetNumber(&table->row));

	/* Only a DELETE by SQL, and pruning since we read the row, can do this. */
	if (ItemPointerGetOffsetNumber(&table->row) >
			PageGetMaxOffsetNumber(page) ||
		!ItemIdIsNormal(item))
		raise_table_altered(TABLE_NAME);
	tuple.t_data = (HeapTupleHeader) PageGetItem(page, item);
	((CounterRow *) GETSTRUCT(&tuple))->used = used;
	(void) GenericXLogFinish(change);
	UnlockReleaseBuffer(buffer);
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

	/* With a transaction ID, even the commit of a bare SELECT flushes the WAL.
	 */
	(void) GetTopTransactionId();
	if (ItemPointerIsValid(&table->row))
		change_row(table, used);
	else
		add_row(table, used);
}

PastCounters
past_table_counters(PastTable *table)
{
	return (PastCounters){read_counter, write_counter, table};
}
