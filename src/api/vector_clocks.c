/*
 * vector_clocks.c
 *	  The SQL functions that tick, merge and compare vector clocks.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/builtins.h"

#include "api/vector_datum.h"

/*
 * The aggregate's state.  Each layer has over twice the bytes of the next, so a
 * row of few nodes does not pay for all those before it.
 */
typedef struct Pile
{
	int height;
	bytea *layers[32];
} Pile;

static bytea *
merge(Vector a, Vector b)
{
	bytea *result = palloc(VARHDRSZ + a.size + b.size);
	int entry_count;
	size_t size = vector_merge(a, b, (uint8 *) VARDATA(result), &entry_count);

	(void) check_entry_count(entry_count, NULL);
	SET_VARSIZE(result, VARHDRSZ + size);
	return result;
}

SQL_FUNCTION(vector_clock_tick);
Datum
vector_clock_tick(PG_FUNCTION_ARGS)
{
	Vector clock = vector_argument(fcinfo, 0);
	VectorEntry entry;
	text *node;
	uint8 *ticked;

	/* A NULL result would wipe out the clock in an UPDATE. */
	if (PG_ARGISNULL(1))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("node name for a vector clock is null"),
				errhint("Pass the name of the node where the event happens."));
	node = PG_GETARG_TEXT_PP(1);
	entry = (VectorEntry){VARDATA_ANY(node), VARSIZE_ANY_EXHDR(node), 0};
	(void) check_node_size(entry.node_size, NULL);

	entry.count = vector_count_of(clock, entry.node, entry.node_size);
	if (entry.count == PG_INT64_MAX)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("count of node \"%s\" has reached the end of bigint",
					   text_to_cstring(node)),
				errhint("Go on under a new node name."));
	entry.count++;

	ticked = palloc(vector_entry_size(&entry));
	PG_RETURN_BYTEA_P(
		merge(clock, (Vector){ticked, vector_write(&entry, 1, ticked)}));
}

SQL_FUNCTION(vector_clock_merge);
Datum
vector_clock_merge(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0) && PG_ARGISNULL(1))
		PG_RETURN_NULL();
	PG_RETURN_BYTEA_P(
		merge(vector_argument(fcinfo, 0), vector_argument(fcinfo, 1)));
}

SQL_FUNCTION(vector_clock_merge_step);
Datum
vector_clock_merge_step(PG_FUNCTION_ARGS)
{
	Pile *pile = PG_ARGISNULL(0) ? NULL : (Pile *) PG_GETARG_POINTER(0);
	MemoryContext context;
	bytea *top;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "vector_clock_merge_step called in non-aggregate context");
	if (PG_ARGISNULL(1))
	{
		fcinfo->isnull = pile == NULL;
		PG_RETURN_POINTER(pile);
	}
	if (pile == NULL)
		pile = MemoryContextAllocZero(context, sizeof(Pile));

	top = PG_GETARG_BYTEA_P(1);
	while (pile->height > 0 &&
		   VARSIZE(pile->layers[pile->height - 1]) <= 2 * VARSIZE(top))
	{
		bytea *below = pile->layers[--pile->height];

		top = merge(vector_of(top), vector_of(below));
		pfree(below);
	}
	pile->layers[pile->height++] =
		memcpy(MemoryContextAlloc(context, VARSIZE(top)), top, VARSIZE(top));
	PG_RETURN_POINTER(pile);
}

SQL_FUNCTION(vector_clock_merge_final);
Datum
vector_clock_merge_final(PG_FUNCTION_ARGS)
{
	const Pile *pile = (const Pile *) PG_GETARG_POINTER(0);
	bytea *result =
		merge(vector_of(pile->layers[pile->height - 1]), (Vector){0});

	for (int i = pile->height - 2; i >= 0; i--)
		result = merge(vector_of(result), vector_of(pile->layers[i]));
	PG_RETURN_BYTEA_P(result);
}

static Causality
compare_arguments(FunctionCallInfo fcinfo)
{
	return vector_compare(vector_argument(fcinfo, 0),
						  vector_argument(fcinfo, 1));
}

SQL_FUNCTION(vector_clock_compare);
Datum
vector_clock_compare(PG_FUNCTION_ARGS)
{
	static const char *const names[] = {[CAUSALITY_EQUAL] = "equal",
										[CAUSALITY_BEFORE] = "before",
										[CAUSALITY_AFTER] = "after",
										[CAUSALITY_CONCURRENT] = "concurrent"};

	return CStringGetTextDatum(names[compare_arguments(fcinfo)]);
}

SQL_FUNCTION(vector_clock_lt);
Datum
vector_clock_lt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_arguments(fcinfo) == CAUSALITY_BEFORE);
}

SQL_FUNCTION(vector_clock_le);
Datum
vector_clock_le(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL((compare_arguments(fcinfo) & CAUSALITY_AFTER) == 0);
}

SQL_FUNCTION(vector_clock_gt);
Datum
vector_clock_gt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_arguments(fcinfo) == CAUSALITY_AFTER);
}

SQL_FUNCTION(vector_clock_ge);
Datum
vector_clock_ge(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL((compare_arguments(fcinfo) & CAUSALITY_BEFORE) == 0);
}
