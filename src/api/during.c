/*
 * during.c
 *	  snowflake_during(), and its rewriting into two comparisons of the ID,
 *	  which the planner can estimate, prune by, and match to any index.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/rangetypes.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "api/siblings.h"
#include "base/clock.h"

/* The last whole millisecond up to a time, or before it. */
static int64
last_ms_up_to(Datum bound, bool inclusive)
{
	TimestampTz time = DatumGetTimestampTz(bound);

	if (!inclusive && !TIMESTAMP_NOT_FINITE(time))
		time--;
	return timestamptz_to_unix_ms(time);
}

/* The range is the argument at "position", and any layout comes next. */
static IdRange
ids_argument(FunctionCallInfo fcinfo, int position)
{
	RangeType *range = PG_GETARG_RANGE_P(position);
	Layout layout = layout_argument(fcinfo, position + 1);
	RangeBound lower;
	RangeBound upper;
	bool empty;

	range_deserialize(range_get_typcache(fcinfo, TSTZRANGEOID), range, &lower,
					  &upper, &empty);
	if (empty)
		return NO_IDS;
	return layout_ids_between(
		&layout,
		lower.infinite ? PG_INT64_MIN
					   : last_ms_up_to(lower.val, !lower.inclusive),
		upper.infinite ? PG_INT64_MAX
					   : last_ms_up_to(upper.val, upper.inclusive));
}

SQL_FUNCTION(snowflake_first);
Datum
snowflake_first(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(ids_argument(fcinfo, 0).first);
}

SQL_FUNCTION(snowflake_last);
Datum
snowflake_last(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(ids_argument(fcinfo, 0).last);
}

SQL_FUNCTION(snowflake_during);
Datum
snowflake_during(PG_FUNCTION_ARGS)
{
	int64 id = PG_GETARG_INT64(0);
	IdRange ids = ids_argument(fcinfo, 1);

	PG_RETURN_BOOL(id >= ids.first && id <= ids.last);
}

/* A call of another of our functions, on all arguments but the ID. */
static Expr *
make_bound(const FuncExpr *during, const char *name)
{
	Oid *types;
	int count;
	Oid function;

	(void) get_func_signature(during->funcid, &types, &count);
	function = sibling_function(during->funcid, name, types + 1, count - 1);
	return (Expr *) makeFuncExpr(
		function, INT8OID, list_copy_tail(copyObjectImpl(during->args), 1),
		InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
}

static Expr *
make_comparison(const FuncExpr *during, Oid operator_id, const char *bound)
{
	return make_opclause(operator_id, BOOLOID, false,
						 copyObjectImpl(linitial(during->args)),
						 make_bound(during, bound), InvalidOid, InvalidOid);
}

SQL_FUNCTION(snowflake_during_support);
Datum
snowflake_during_support(PG_FUNCTION_ARGS)
{
	SupportRequestSimplify *request = (void *) PG_GETARG_POINTER(0);
	Oid at_least;
	List *comparisons;

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);

	/* Each argument is going to be evaluated twice. */
	if (contain_volatile_functions((Node *) request->fcall->args) ||
		expression_returns_set((Node *) request->fcall->args))
		PG_RETURN_POINTER(NULL);

	at_least = get_negator(Int8LessOperator);
	comparisons =
		list_make2(make_comparison(request->fcall, at_least, "snowflake_first"),
				   make_comparison(request->fcall, get_commutator(at_least),
								   "snowflake_last"));

	/* Our caller does not fold what we return. */
	PG_RETURN_POINTER(eval_const_expressions(
		request->root, (Node *) make_andclause(comparisons)));
}
