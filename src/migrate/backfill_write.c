/*
 * backfill_write.c
 *	  Writes by UPDATE, so that constraints, triggers and replication all apply.
 *	  A statement covers a batch of neighbouring rows, which bounds the queue of
 *	  AFTER triggers and visits each page once.
 */
#include "postgres.h"

#include "compat.h"

#include "access/sysattr.h"
#include "catalog/partition.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/rel.h"

#include "migrate/backfill.h"
#include "migrate/migrate.h"

#define BATCH_SIZE 2000

typedef struct Batch
{
	Oid table;
	SPIPlanPtr update; /* of that table */
	int count;
	ItemPointerData ctids[BATCH_SIZE]; /* ascending */
	int64 ids[BATCH_SIZE];
} Batch;

static bool
has_statement_actions(Oid relation)
{
	Relation table = table_open(relation, NoLock);
	const TriggerDesc *triggers = table->trigdesc;
	bool result =
		table->rd_rules != NULL ||
		(triggers != NULL && (triggers->trig_update_before_statement ||
							  triggers->trig_update_after_statement));

	table_close(table, NoLock);
	return result;
}

static bool
is_partitioned_by(Oid relation, const char *column)
{
	Relation table = table_open(relation, AccessShareLock);
	Bitmapset *columns = bms_make_singleton(get_attnum(relation, column) -
											FirstLowInvalidHeapAttributeNumber);
	bool result = has_partition_attrs(table, columns, NULL);

	table_close(table, NoLock);
	return result;
}

/*
 * An UPDATE of a parent looks for each ctid in every child.  So we go to the
 * table that stores the rows, unless that would differ from an UPDATE of the
 * one that was named, or the new IDs can move rows to other partitions.
 */
static Oid
choose_target(const Job *job, Oid store)
{
	Oid target = store;
	ListCell *cell;

	if (has_statement_actions(job->table) || has_statement_actions(store) ||
		!compat_owns_relation(store))
		target = job->table;
	if (!get_rel_relispartition(target))
		return target;

	foreach (cell, get_partition_ancestors(target))
	{
		if (is_partitioned_by(lfirst_oid(cell), job->id_column))
			target = lfirst_oid(cell);
	}
	return target;
}

/* Any other plan scans for each batch.  Triggers must not see our settings. */
static void
plan_by_ctid(SPIPlanPtr update)
{
	int level = NewGUCNestLevel();

	set_for_nest_level("enable_seqscan", "off");
	set_for_nest_level("enable_tidscan", "on");
	ReleaseCachedPlan(SPI_plan_get_cached_plan(update), NULL);
	AtEOXact_GUC(true, level);
}

/*
 * width_bucket() is a binary search of the ctids.  The second test looks
 * redundant.  But when another session has just updated the row, some releases
 * go on to its new version without repeating the first.
 */
static SPIPlanPtr
prepare_update(const Job *job, Oid store)
{
	Oid types[] = {TIDARRAYOID, INT8ARRAYOID};
	Oid target = choose_target(job, store);
	const char *column = quote_identifier(job->id_column);
	char *sql = psprintf(
		"UPDATE %s%s SET %s = $2[pg_catalog.width_bucket(ctid, $1)] "
		"WHERE ctid OPERATOR(pg_catalog.=) ANY ($1) "
		"AND ctid OPERATOR(pg_catalog.=) $1[pg_catalog.width_bucket(ctid, $1)] "
		"AND tableoid OPERATOR(pg_catalog.=) '%u' RETURNING %s",
		target == store ? "ONLY " : "", user_table_name(target), column, store,
		column);
	SPIPlanPtr update = SPI_prepare_cursor(sql, lengthof(types), types,
										   CURSOR_OPT_GENERIC_PLAN);

	if (update == NULL)
		elog(ERROR, "could not prepare \"%s\": %s", sql,
			 SPI_result_code_string(SPI_result));
	plan_by_ctid(update);
	return update;
}

static int64
flush(Batch *batch, MemoryContext scratch)
{
	MemoryContext caller_context = MemoryContextSwitchTo(scratch);
	Datum *ctids = palloc(sizeof(Datum) * BATCH_SIZE);
	Datum *ids = palloc(sizeof(Datum) * BATCH_SIZE);
	Datum arrays[2];
	int64 filled = 0;

	for (int i = 0; i < batch->count; i++)
	{
		ctids[i] = PointerGetDatum(&batch->ctids[i]);
		ids[i] = Int64GetDatum(batch->ids[i]);
	}
	arrays[0] = PointerGetDatum(construct_array(ctids, batch->count, TIDOID,
												sizeof(ItemPointerData), false,
												TYPALIGN_SHORT));
	arrays[1] = PointerGetDatum(construct_array(ids, batch->count, INT8OID,
												sizeof(int64), FLOAT8PASSBYVAL,
												TYPALIGN_DOUBLE));
	MemoryContextSwitchTo(caller_context);

	if (SPI_execute_plan(batch->update, arrays, NULL, false, 0) !=
		SPI_OK_UPDATE_RETURNING)
		elog(ERROR, "could not update table %u", batch->table);

	/* A trigger can skip a row, or take its ID away again. */
	for (uint64 i = 0; i < SPI_processed; i++)
		filled += !heap_attisnull(SPI_tuptable->vals[i], 1, NULL);
	SPI_freetuptable(SPI_tuptable);
	MemoryContextReset(scratch);
	batch->count = 0;
	return filled;
}

int64
write_ids(const Job *job, RowSort *ids)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "idgen backfill", ALLOCSET_DEFAULT_SIZES);
	Batch *batch = palloc0(sizeof(Batch));
	int64 filled = 0;
	RowRef row;
	bool more = row_sort_get(ids, &row);

	while (more)
	{
		batch->table = row.table;
		batch->update = prepare_update(job, row.table);
		do
		{
			batch->ctids[batch->count] = row_ctid(row.place);
			batch->ids[batch->count++] = row.value;
			more = row_sort_get(ids, &row);
			if (!more || row.table != batch->table ||
				batch->count == BATCH_SIZE)
				filled += flush(batch, scratch);
		} while (more && row.table == batch->table);
		SPI_freeplan(batch->update);
	}
	pfree(batch);
	MemoryContextDelete(scratch);
	return filled;
}
