/*
 * writer.c
 *	  Writes by UPDATE, so that constraints, triggers and replication all apply.
 *	  A statement covers a batch of neighbouring rows, which bounds the queue of
 *	  AFTER triggers and visits each page once.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "utils/array.h"
#include "utils/memutils.h"

#include "backfill/writer.h"
#include "base/user_table.h"

#define BATCH_SIZE 2000

typedef struct Batch
{
	Oid table;
	SPIPlanPtr update; /* of that table */
	int count;
	ItemPointerData ctids[BATCH_SIZE]; /* ascending */
	int64 ids[BATCH_SIZE];
} Batch;

/*
 * A join of the two arrays would leave the planner free to scan the table for
 * each batch.  A generic plan takes them to be short, and fetches by ctid.
 *
 * The second test looks redundant.  But when another session has just updated
 * the row, some releases go on to its new version without repeating the first.
 */
static SPIPlanPtr
prepare_update(const Job *job, Oid table)
{
	Oid types[] = {TIDARRAYOID, INT8ARRAYOID};
	char *sql = psprintf(
		"UPDATE %s%s SET %s = $2[pg_catalog.width_bucket(ctid, $1)] "
		"WHERE ctid OPERATOR(pg_catalog.=) ANY ($1) "
		"AND ctid OPERATOR(pg_catalog.=) $1[pg_catalog.width_bucket(ctid, $1)] "
		"AND tableoid OPERATOR(pg_catalog.=) '%u' RETURNING %s",
		job->moves_rows ? "" : "ONLY ",
		user_table_name(job->moves_rows ? job->root : table), job->id_column,
		table, job->id_column);
	SPIPlanPtr plan = SPI_prepare_cursor(sql, lengthof(types), types,
										 CURSOR_OPT_GENERIC_PLAN);

	if (plan == NULL)
		elog(ERROR, "could not prepare \"%s\": %s", sql,
			 SPI_result_code_string(SPI_result));
	return plan;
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

	/* A rule can make it another command, and a trigger can undo it. */
	if (SPI_execute_plan(batch->update, arrays, NULL, false, 0) ==
		SPI_OK_UPDATE_RETURNING)
	{
		for (uint64 i = 0; i < SPI_processed; i++)
			filled += !heap_attisnull(SPI_tuptable->vals[i], 1, NULL);
	}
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
