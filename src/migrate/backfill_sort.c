/*
 * backfill_sort.c
 *	  RowRefs in and out of the server's tuplesort.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/tuplesort.h"

#include "migrate/backfill.h"

struct RowSort
{
	Tuplesortstate *state;
	TupleTableSlot *in;
	TupleTableSlot *out;
	bool sorted;
};

RowSort *
row_sort_begin(RowOrder order)
{
	AttrNumber keys[] = {1, 2};
	Oid operators[] = {Int8LessOperator, Int8LessOperator};
	Oid collations[] = {InvalidOid, InvalidOid};
	bool nulls_first[] = {false, false};
	int skipped = order == BY_PLACE ? 1 : 0;
	TupleDesc shape = CreateTemplateTupleDesc(3);
	RowSort *sort = palloc0(sizeof(RowSort));

	TupleDescInitEntry(shape, 1, "value", INT8OID, -1, 0);
	TupleDescInitEntry(shape, 2, "place", INT8OID, -1, 0);
	TupleDescInitEntry(shape, 3, "table", OIDOID, -1, 0);
	compat_finish_descriptor(shape);
	sort->in = MakeSingleTupleTableSlot(shape, &TTSOpsVirtual);
	sort->out = MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple);
	sort->state = tuplesort_begin_heap(
		shape, 2 - skipped, keys + skipped, operators, collations, nulls_first,
		maintenance_work_mem, NULL, TUPLESORT_NONE);
	return sort;
}

void
row_sort_put(RowSort *sort, const RowRef *row)
{
	TupleTableSlot *slot = ExecClearTuple(sort->in);

	/* These allocate nothing, even where a Datum has 32 bits. */
	slot->tts_values[0] = Int64GetDatumFast(row->value);
	slot->tts_values[1] = Int64GetDatumFast(row->place);
	slot->tts_values[2] = ObjectIdGetDatum(row->table);
	memset(slot->tts_isnull, false, 3 * sizeof(bool));
	tuplesort_puttupleslot(sort->state, ExecStoreVirtualTuple(slot));
}

bool
row_sort_get(RowSort *sort, RowRef *row)
{
	TupleTableSlot *slot = sort->out;

	CHECK_FOR_INTERRUPTS();
	if (!sort->sorted)
		tuplesort_performsort(sort->state);
	sort->sorted = true;

	if (!tuplesort_gettupleslot(sort->state, true, false, slot, NULL))
		return false;
	slot_getallattrs(slot);
	*row = (RowRef){DatumGetInt64(slot->tts_values[0]),
					DatumGetInt64(slot->tts_values[1]),
					DatumGetObjectId(slot->tts_values[2])};
	return true;
}

void
row_sort_end(RowSort *sort)
{
	ExecDropSingleTupleTableSlot(sort->in);
	ExecDropSingleTupleTableSlot(sort->out);
	tuplesort_end(sort->state);
	pfree(sort);
}
