/*
 * min_max.c
 *	  min() and max() of the type snowflake, and the planner hook that lets them
 *	  use bigint's indexes.
 *
 * The planner tries max(id) as "ORDER BY id USING op LIMIT 1", where op is the
 * aggregate's sort operator.  CREATE AGGREGATE takes only an operator on the
 * very type, but a snowflake's indexes are sorted by the operators of bigint.
 * So the aggregates name ~<~ and ~>~, and the hook puts bigint's in their
 * place.  Without the hook the result is the same, and the table is scanned.
 *
 * The hook must be set by then, even for a session's first query.  Before that
 * point the planner runs only one piece of an aggregate's code: the input
 * function for its initial state.  That is why the state is a snowflake[] with
 * the best ID so far.  Reading '{}' looks up snowflake_in(), which loads this
 * library.
 */
#include "postgres.h"

#include "compat.h"

#include "access/transam.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "optimizer/paths.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "snowflake/min_max.h"

static CompatRelationHook previous_relation_hook;

SQL_FUNCTION(snowflake_lt);
Datum
snowflake_lt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(PG_GETARG_INT64(0) < PG_GETARG_INT64(1));
}

SQL_FUNCTION(snowflake_gt);
Datum
snowflake_gt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(PG_GETARG_INT64(0) > PG_GETARG_INT64(1));
}

/* Returns InvalidOid unless the operator is one of the two above. */
static Oid
bigint_operator_for(Oid sortop)
{
	FmgrInfo function;

	if (sortop < FirstNormalObjectId)
		return InvalidOid;
	fmgr_info(get_opcode(sortop), &function);
	if (function.fn_addr == snowflake_lt)
		return Int8LessOperator;
	if (function.fn_addr == snowflake_gt)
		return get_commutator(Int8LessOperator);
	return InvalidOid;
}

/* The planner's trial is a copy of the query, one level below the aggregate. */
static void
sort_as_bigint(PlannerInfo *root)
{
	SortGroupClause *order;
	Oid sortop;

	if (root->parent_root == NULL || !root->parent_root->parse->hasAggs ||
		root->parse->distinctClause != NIL ||
		list_length(root->parse->sortClause) != 1)
		return;
	order = linitial(root->parse->sortClause);
	sortop = bigint_operator_for(order->sortop);
	if (!OidIsValid(sortop))
		return;

	order->sortop = sortop;
	order->eqop = get_equality_op_for_ordering_op(sortop, NULL);

	/*
	 * The tables of a UNION ALL may come after the order has been worked out.
	 */
	if (root->sort_pathkeys != NIL &&
		root->query_pathkeys == root->sort_pathkeys)
		root->query_pathkeys = root->sort_pathkeys =
			make_pathkeys_for_sortclauses(root, root->parse->sortClause,
										  root->parse->targetList);
}

static void
on_relation(COMPAT_RELATION_HOOK_PARAMETERS)
{
	if (previous_relation_hook != NULL)
		previous_relation_hook(COMPAT_RELATION_HOOK_ARGUMENTS);
	sort_as_bigint(root);
}

void
min_max_init(void)
{
	previous_relation_hook = compat_relation_hook;
	compat_relation_hook = on_relation;
}

/* Returns NULL for the initial state. */
static inline int64 *
best_in(ArrayType *state)
{
	if (ARR_NDIM(state) == 0)
		return NULL;
	if (unlikely(ARR_NDIM(state) != 1 || ARR_DIMS(state)[0] != 1 ||
				 ARR_HASNULL(state)))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid state for min() or max() of snowflake"),
			errhint("Call the aggregate, and not the functions behind it."));
	return (int64 *) ((char *) state + ARR_OVERHEAD_NONULLS(1));
}

/* An aggregate may change its state in place, and other callers get a copy. */
static inline Datum
consider(FunctionCallInfo fcinfo, const int64 *id, bool wants_max)
{
	ArrayType *state = PG_GETARG_ARRAYTYPE_P(0);
	int64 *best = best_in(state);
	Datum element;

	if (id == NULL ||
		(best != NULL && (wants_max ? *id <= *best : *id >= *best)))
		PG_RETURN_ARRAYTYPE_P(state);
	if (best != NULL && AggCheckCallContext(fcinfo, NULL))
	{
		*best = *id;
		PG_RETURN_ARRAYTYPE_P(state);
	}
	element = Int64GetDatum(*id);
	PG_RETURN_ARRAYTYPE_P(construct_array(&element, 1, ARR_ELEMTYPE(state),
										  sizeof(int64), FLOAT8PASSBYVAL,
										  TYPALIGN_DOUBLE));
}

SQL_FUNCTION(snowflake_min_step);
Datum
snowflake_min_step(PG_FUNCTION_ARGS)
{
	return consider(fcinfo, &(int64){PG_GETARG_INT64(1)}, false);
}

SQL_FUNCTION(snowflake_max_step);
Datum
snowflake_max_step(PG_FUNCTION_ARGS)
{
	return consider(fcinfo, &(int64){PG_GETARG_INT64(1)}, true);
}

SQL_FUNCTION(snowflake_min_combine);
Datum
snowflake_min_combine(PG_FUNCTION_ARGS)
{
	return consider(fcinfo, best_in(PG_GETARG_ARRAYTYPE_P(1)), false);
}

SQL_FUNCTION(snowflake_max_combine);
Datum
snowflake_max_combine(PG_FUNCTION_ARGS)
{
	return consider(fcinfo, best_in(PG_GETARG_ARRAYTYPE_P(1)), true);
}

SQL_FUNCTION(snowflake_min_max_final);
Datum
snowflake_min_max_final(PG_FUNCTION_ARGS)
{
	const int64 *best = best_in(PG_GETARG_ARRAYTYPE_P(0));

	if (best == NULL)
		PG_RETURN_NULL();
	PG_RETURN_INT64(*best);
}
