/*
 * bounds.c
 *	  Tests an ID against a table's checks and partitions, without a row.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "adopt/bounds.h"
#include "base/user_table.h"

/* Returns the bounds, if they begin with the column and none takes the ID. */
static PartitionBoundInfo
bounds_without(Relation table, AttrNumber column, int64 id)
{
	PartitionKey key = RelationGetPartitionKey(table);
	Datum value = Int64GetDatum(id);
	PartitionBoundInfo bounds;
	bool is_equal;
	int below;

	if (key == NULL || key->partattrs[0] != column ||
		key->strategy == PARTITION_STRATEGY_HASH ||
		key->partopcintype[0] != INT8OID)
		return NULL;

	/* No list of values keeps up with Snowflakes. */
	bounds = RelationGetPartitionDesc(table, true)->boundinfo;
	if (bounds == NULL || key->strategy == PARTITION_STRATEGY_LIST)
		return bounds;

	below = partition_range_datum_bsearch(key->partsupfunc, key->partcollation,
										  bounds, 1, &value, &is_equal);
	return bounds->indexes[below + 1] < 0 ? bounds : NULL;
}

bool
bounds_leave_to_default(Relation table, AttrNumber column, int64 id)
{
	PartitionBoundInfo bounds = bounds_without(table, column, id);

	return bounds != NULL && partition_bound_has_default(bounds);
}

/* "column = id", as a list of clauses; NIL if there is no such operator. */
static List *
make_equality(Relation table, AttrNumber column, int64 id)
{
	Oid type = get_atttype(RelationGetRelid(table), column);
	Oid equals = OpernameGetOprid(
		list_make2(makeString("pg_catalog"), makeString("=")), type, INT8OID);

	if (!OidIsValid(equals))
		return NIL;
	return list_make1(make_opclause(
		equals, BOOLOID, false,
		(Expr *) makeVar(1, column, type, -1, InvalidOid, 0),
		(Expr *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
						   Int64GetDatum(id), false, FLOAT8PASSBYVAL),
		InvalidOid, InvalidOid));
}

List *
bounds_rejecting(Relation table, AttrNumber column, int64 id)
{
	const TupleConstr *constraints = RelationGetDescr(table)->constr;
	const char *name = user_table_name(RelationGetRelid(table));
	PartitionBoundInfo bounds = bounds_without(table, column, id);
	List *equality = make_equality(table, column, id);
	List *causes = NIL;

	if (bounds != NULL && !partition_bound_has_default(bounds))
		causes = list_make1(
			psprintf("table %s has no partition for the new IDs", name));

	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
	{
		const ConstrCheck *check = &constraints->check[i];
		Node *condition =
			eval_const_expressions(NULL, stringToNode(check->ccbin));

		if (predicate_refuted_by(list_make1(condition), equality, false))
			causes = lappend(
				causes,
				psprintf("constraint %s on table %s rejects the new IDs",
						 quote_identifier(check->ccname), name));
	}
	return causes;
}
