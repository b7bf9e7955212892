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
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/rangetypes.h"
#include "utils/timestamp.h"

#include "snowflake/snowflake.h"
#include "util/clock.h"
#include "util/sql_function.h"

/* The largest arguments that are copied.  See is_small(). */
#define MAX_COPIED_NODES	  256
#define MAX_COPIED_SUBQUERIES 4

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
	List *arguments = list_copy_tail(copyObjectImpl(during->args), 1);
	Oid *types;
	int count;
	Oid function;
	Node *call;

	(void) get_func_signature(during->funcid, &types, &count);
	function = sibling_function(during->funcid, name, types + 1, count - 1);
	call = (Node *) makeFuncExpr(function, INT8OID, arguments, InvalidOid,
								 InvalidOid, COERCE_EXPLICIT_CALL);

	/* Our caller has folded the arguments, but does not fold what we return. */
	if (IsA(linitial(arguments), Const) && IsA(llast(arguments), Const))
		call = eval_const_expressions(NULL, call);
	return (Expr *) call;
}

static Expr *
make_comparison(const FuncExpr *during, Oid operator_id, const char *bound)
{
	return make_opclause(operator_id, BOOLOID, false,
						 copyObjectImpl(linitial(during->args)),
						 make_bound(during, bound), InvalidOid, InvalidOid);
}

/* Is there a subquery that may choose other rows the next time? */
static bool
picks_rows_freely(Node *node, void *unused)
{
	Query *query = (Query *) node;

	if (node == NULL)
		return false;
	if (IsA(node, TableSampleClause))
		return true;
	if (!IsA(node, Query))
		return expression_tree_walker(node, picks_rows_freely, NULL);
	return query->rowMarks != NIL ||
		   (query->limitCount != NULL && query->sortClause == NIL) ||
		   query_tree_walker(query, picks_rows_freely, NULL, 0);
}

static bool
can_evaluate_twice(Node *arguments)
{
	return !contain_volatile_functions(arguments) &&
		   !expression_returns_set(arguments) &&
		   !picks_rows_freely(arguments, NULL);
}

/* Does not look inside subqueries. */
static bool
has_too_many_nodes(Node *node, void *count)
{
	if (node == NULL)
		return false;
	return ++*(int *) count > MAX_COPIED_NODES ||
		   expression_tree_walker(node, has_too_many_nodes, count);
}

/* Counts those in expressions, at any depth, but not those in FROM. */
static bool
has_too_many_subqueries(Node *node, void *count)
{
	if (node == NULL)
		return false;
	if (IsA(node, SubLink) && ++*(int *) count > MAX_COPIED_SUBQUERIES)
		return true;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, has_too_many_subqueries, count,
								 0);
	return expression_tree_walker(node, has_too_many_subqueries, count);
}

/*
 * Rewriting copies the arguments, so nested calls would double the plan at each
 * level.  We cannot look for such calls: an inner one may have become plain
 * comparisons already, or may hide in an SQL function that has yet to be
 * inlined.  So we limit what is copied.  Calls in an expression are rewritten
 * before we see it, and show in its size.  Those in a subquery are rewritten
 * later, once in each copy, so we limit the number of subqueries too.
 */
static bool
is_small(Node *arguments)
{
	int nodes = 0;
	int subqueries = 0;

	return !has_too_many_nodes(arguments, &nodes) &&
		   !has_too_many_subqueries(arguments, &subqueries);
}

static bool
calls(Node *node, void *function)
{
	if (node == NULL)
		return false;
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == *(Oid *) function)
		return true;
	return expression_tree_walker(node, calls, function);
}

/* Once an AND is split or negated, it no longer matches its grouping set. */
static bool
is_in_grouping_sets(const PlannerInfo *root, Oid function)
{
	return root != NULL && root->parse != NULL &&
		   root->parse->groupingSets != NIL &&
		   calls((Node *) get_sortgrouplist_exprs(root->parse->groupClause,
												  root->parse->targetList),
				 &function);
}

SQL_FUNCTION(snowflake_during_support);
Datum
snowflake_during_support(PG_FUNCTION_ARGS)
{
	SupportRequestSimplify *request = (void *) PG_GETARG_POINTER(0);
	Oid at_least;

	if (!IsA(request, SupportRequestSimplify) ||
		!is_small((Node *) request->fcall->args) ||
		!can_evaluate_twice((Node *) request->fcall->args) ||
		is_in_grouping_sets(request->root, request->fcall->funcid))
		PG_RETURN_POINTER(NULL);

	at_least = get_negator(Int8LessOperator);
	PG_RETURN_POINTER(make_andclause(
		list_make2(make_comparison(request->fcall, at_least, "snowflake_first"),
				   make_comparison(request->fcall, get_commutator(at_least),
								   "snowflake_last"))));
}
