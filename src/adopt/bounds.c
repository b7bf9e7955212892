/*
 * bounds.c
 *	  Tests an ID against a table's partitions, domains and checks.
 */
#include "postgres.h"

#include "compat.h"

#include "access/stratnum.h"
#include "catalog/pg_opfamily.h"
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
#include "base/subtransaction.h"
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

/* "column = id" as a list of clauses, or NIL for a type that is no integer. */
static List *
make_equality(AttrNumber column, Oid type, int64 id)
{
	Oid base = type_is_bigint(type) ? INT8OID : getBaseType(type);
	Oid equals = get_opfamily_member(INTEGER_BTREE_FAM_OID, base, INT8OID,
									 BTEqualStrategyNumber);
	Expr *value = (Expr *) makeVar(1, column, type, -1, InvalidOid, 0);

	if (!OidIsValid(equals))
		return NIL;
	if (base != type)
		value = (Expr *) makeRelabelType(value, base, -1, InvalidOid,
										 COERCE_IMPLICIT_CAST);
	return list_make1(make_opclause(
		equals, BOOLOID, false, value,
		(Expr *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
						   Int64GetDatum(id), false, FLOAT8PASSBYVAL),
		InvalidOid, InvalidOid));
}

typedef struct DomainValue
{
	Oid domain;
	int64 id;
} DomainValue;

static void
check_domain(void *argument)
{
	const DomainValue *value = argument;

	domain_check(Int64GetDatum(value->id), false, value->domain, NULL, NULL);
}

static bool
domain_rejects(Oid type, int64 id)
{
	DomainValue value = {type, id};
	ErrorData *error;

	if (get_typtype(type) != TYPTYPE_DOMAIN || !type_is_bigint(type))
		return false;
	error = subtransaction_rehearse(check_domain, &value);
	return error != NULL && error->sqlerrcode == ERRCODE_CHECK_VIOLATION;
}

List *
bounds_rejecting(Relation table, AttrNumber column, int64 id)
{
	const TupleConstr *constraints = RelationGetDescr(table)->constr;
	const char *name = user_table_name(RelationGetRelid(table));
	PartitionBoundInfo bounds = bounds_without(table, column, id);
	Oid type = get_atttype(RelationGetRelid(table), column);
	List *equality = make_equality(column, type, id);
	List *causes = NIL;

	if (bounds != NULL && !partition_bound_has_default(bounds))
		causes = list_make1(
			psprintf("table %s has no partition for the new IDs", name));

	if (domain_rejects(type, id))
		causes = lappend(causes,
						 psprintf("domain %s in table %s rejects the new IDs",
								  format_type_be(type), name));

	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
	{
		const ConstrCheck *check = &constraints->check[i];
		Node *condition =
			eval_const_expressions(NULL, stringToNode(check->ccbin));

		if (compat_check_is_enforced(check) &&
			predicate_refuted_by(list_make1(condition), equality, false))
			causes = lappend(
				causes,
				psprintf("constraint %s on table %s rejects the new IDs",
						 quote_identifier(check->ccname), name));
	}
	return causes;
}
