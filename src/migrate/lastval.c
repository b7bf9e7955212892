/*
 * lastval.c
 *	  Refuses a client's SELECT lastval() straight after an INSERT whose key
 *	  came from snowflake_next().  Drivers send that to learn the new row's
 *	  key, and would get the key of a row in some other table.
 *
 * The server offers no way to clear lastval() alone, and no hook sees every use
 * of a sequence: an identity column calls no function, and PL/pgSQL announces a
 * call only once in a transaction.  So any other statement of the client's ends
 * the refusal, as it may have used a sequence.  We only read plans, and change
 * no sequence's state.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "tcop/pquery.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "migrate/lastval.h"

static ExecutorRun_hook_type previous_run_hook;
static ExecutorEnd_hook_type previous_end_hook;
static ProcessUtility_hook_type previous_utility_hook;

/* Did the client's last statement insert a row with a Snowflake key? */
static bool follows_snowflake_insert;

/* Triggers and the checks of foreign keys run their queries in no portal. */
static bool
is_portal_query(const QueryDesc *query)
{
	return ActivePortal != NULL &&
		   list_member_ptr(ActivePortal->stmts, query->plannedstmt);
}

/*
 * Only the client can use the portal that has no name.  We cannot count levels
 * of nesting instead, as the library may be loaded at any of them.
 */
static bool
is_client_query(const QueryDesc *query)
{
	return is_portal_query(query) && ActivePortal->name[0] == '\0';
}

/* Returns the function that an expression calls, under any casts, or 0. */
static Oid
called_function(const Node *node)
{
	for (;;)
	{
		if (IsA(node, RelabelType))
			node = (const Node *) ((const RelabelType *) node)->arg;
		else if (IsA(node, CoerceViaIO))
			node = (const Node *) ((const CoerceViaIO *) node)->arg;
		else if (IsA(node, CoerceToDomain))
			node = (const Node *) ((const CoerceToDomain *) node)->arg;
		else if (!IsA(node, FuncExpr))
			return InvalidOid;
		else if (((const FuncExpr *) node)->funcformat ==
					 COERCE_EXPLICIT_CAST ||
				 ((const FuncExpr *) node)->funcformat == COERCE_IMPLICIT_CAST)
			node = linitial(((const FuncExpr *) node)->args);
		else
			return ((const FuncExpr *) node)->funcid;
	}
}

static bool
is_snowflake_next(Oid function)
{
	const char *name =
		function >= FirstNormalObjectId ? get_func_name(function) : NULL;

	return name != NULL && strcmp(name, "snowflake_next") == 0;
}

static bool
uses_sequence(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, NextValueExpr) ||
		(IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == F_NEXTVAL))
		return true;
	return expression_tree_walker(node, uses_sequence, context);
}

static bool
is_in_primary_key(Relation table, AttrNumber column)
{
	return bms_is_member(
		column - FirstLowInvalidHeapAttributeNumber,
		RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_PRIMARY_KEY));
}

/*
 * The plan below an INSERT has an expression for each column of the table, with
 * the defaults filled in.  If one of them uses a sequence, then lastval() is a
 * value of the new row, which the client may well want.
 */
static bool
inserts_snowflake_key(const QueryDesc *query)
{
	const ModifyTableState *insert = (ModifyTableState *) query->planstate;
	List *columns;
	ListCell *cell;

	if (!IsA(insert, ModifyTableState) || outerPlanState(insert) == NULL)
		return false;

	columns = outerPlanState(insert)->plan->targetlist;
	foreach (cell, columns)
	{
		const TargetEntry *column = lfirst(cell);

		if (is_snowflake_next(called_function((Node *) column->expr)) &&
			is_in_primary_key(insert->rootResultRelInfo->ri_RelationDesc,
							  column->resno))
			return !uses_sequence((Node *) columns, NULL);
	}
	return false;
}

/* A query with anything more in it might use a sequence before lastval(). */
static bool
is_bare_lastval(const PlannedStmt *statement)
{
	const Plan *plan = statement->planTree;

	return IsA(plan, Result) && outerPlan(plan) == NULL &&
		   statement->subplans == NIL &&
		   ((const Result *) plan)->resconstantqual == NULL &&
		   list_length(plan->targetlist) == 1 &&
		   called_function(
			   (Node *) linitial_node(TargetEntry, plan->targetlist)->expr) ==
			   F_LASTVAL;
}

static void
on_run(COMPAT_RUN_HOOK_PARAMETERS)
{
	if (follows_snowflake_insert && is_portal_query(query))
	{
		if (is_client_query(query) && is_bare_lastval(query->plannedstmt))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("lastval cannot give a key from snowflake_next()"),
					errdetail("The last statement inserted into a table whose "
							  "key comes from no sequence."),
					errhint("Use INSERT ... RETURNING to get the new row's "
							"key, or currval() for a sequence's last value."));
		follows_snowflake_insert = false;
	}
	if (previous_run_hook != NULL)
		previous_run_hook(COMPAT_RUN_HOOK_ARGUMENTS);
	else
		standard_ExecutorRun(COMPAT_RUN_HOOK_ARGUMENTS);
}

/*
 * The INSERT's triggers have run by now.  A hook at its start would also miss
 * the statement that loads the library.
 */
static void
on_end(QueryDesc *query)
{
	if (query->operation == CMD_INSERT && is_client_query(query))
		follows_snowflake_insert = inserts_snowflake_key(query);

	if (previous_end_hook != NULL)
		previous_end_hook(query);
	else
		standard_ExecutorEnd(query);
}

/* Drivers commit, or drop their prepared statement, before they ask. */
static void
on_utility(PlannedStmt *statement, const char *text, bool is_read_only,
		   ProcessUtilityContext context, ParamListInfo parameters,
		   QueryEnvironment *environment, DestReceiver *receiver,
		   QueryCompletion *completion)
{
	if (!IsA(statement->utilityStmt, TransactionStmt) &&
		!IsA(statement->utilityStmt, DeallocateStmt))
		follows_snowflake_insert = false;

	if (previous_utility_hook != NULL)
		previous_utility_hook(statement, text, is_read_only, context,
							  parameters, environment, receiver, completion);
	else
		standard_ProcessUtility(statement, text, is_read_only, context,
								parameters, environment, receiver, completion);
}

void
lastval_init(void)
{
	previous_run_hook = ExecutorRun_hook;
	ExecutorRun_hook = on_run;
	previous_end_hook = ExecutorEnd_hook;
	ExecutorEnd_hook = on_end;
	previous_utility_hook = ProcessUtility_hook;
	ProcessUtility_hook = on_utility;
}
