/*
 * adopt_obstacles.c
 *	  Finds what would stop an adoption: in the catalogs, and in a table's
 *	  partitions, domains, checks and expressions.
 */
#include "postgres.h"

#include "compat.h"

#include "access/stratnum.h"
#include "access/table.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "lib/stringinfo.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "migrate/adopt.h"
#include "migrate/migrate.h"
#include "util/errors.h"

typedef struct DomainValue
{
	Oid domain;
	int64 id;
} DomainValue;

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

/* Would a row with the ID go to the table's default partition? */
static bool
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

/* Says, in a string for each cause, why the column would reject the ID. */
static List *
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

char *
obstacle_from_error(const char *object, const ErrorData *error)
{
	return psprintf("%s cannot be made again: %s", object, error->message);
}

void
raise_if_obstacles(const Target *target, const List *obstacles)
{
	StringInfo lines = makeStringInfo();
	ListCell *cell;

	if (obstacles == NIL)
		return;
	foreach (cell, obstacles)
		appendStringInfo(lines, "%s%s", lines->len > 0 ? "\n" : "",
						 (char *) lfirst(cell));
	ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("cannot adopt column \"%s\" of table \"%s\"", target->column,
				   get_rel_name(target->table)),
			errdetail_internal("%s", lines->data),
			errhint("Nothing has been changed. Drop or change what is listed, "
					"or call as a role that owns it all; then adopt the "
					"column, and put back what you dropped."));
}

/* Returns NULL if the table or the column was dropped before we had a lock. */
static Relation
try_open_with_column(Oid oid, AttrNumber column)
{
	Relation table = try_table_open(oid, AccessShareLock);

	if (table != NULL &&
		TupleDescAttr(RelationGetDescr(table), column - 1)->attisdropped)
	{
		table_close(table, AccessShareLock);
		return NULL;
	}
	return table;
}

/* Returns the obstacles.  Other tables may never be meant to see a new ID. */
static List *
check_bounds(const Target *target, int64 next_id, List **warnings)
{
	List *obstacles = NIL;
	ListCell *cell;

	foreach (cell, catalog_rows(target, BOUNDED_COLUMNS_SQL))
	{
		char **row = lfirst(cell);
		AttrNumber column = pg_strtoint16(row[1]);
		Relation table = try_open_with_column(atooid(row[0]), column);
		ListCell *cause;

		if (table == NULL)
			continue;
		foreach (cause, bounds_rejecting(table, column, next_id))
		{
			if (RelationGetRelid(table) == target->table)
				obstacles = lappend(obstacles, lfirst(cause));
			else
				*warnings =
					lappend(*warnings, psprintf("Inserts can fail: %s.",
												(char *) lfirst(cause)));
		}
		if (bounds_leave_to_default(table, column, next_id))
			*warnings = lappend(
				*warnings,
				psprintf("The new IDs go to the default partition of %s.",
						 user_table_name(RelationGetRelid(table))));
		table_close(table, NoLock);
	}
	return obstacles;
}

static void
parse(void *query)
{
	SPI_freeplan(SPI_prepare(query, 0, NULL));
}

/* Other errors come from the stand-in, which has no row type or tableoid. */
static List *
check_expressions(const Target *target)
{
	List *obstacles = NIL;
	ListCell *cell;

	foreach (cell, catalog_rows(target, EXPRESSIONS_SQL))
	{
		char **row = lfirst(cell);
		ErrorData *error = subtransaction_rehearse(parse, row[0]);

		if (error != NULL && error->sqlerrcode == ERRCODE_UNDEFINED_FUNCTION)
			obstacles = lappend(obstacles, obstacle_from_error(row[1], error));
	}
	return obstacles;
}

List *
obstacles_check(const Target *target, int64 next_id)
{
	List *obstacles = catalog_strings(target, OBSTACLES_SQL);
	List *warnings = NIL;

	obstacles = list_concat(obstacles, check_expressions(target));
	obstacles =
		list_concat(obstacles, check_bounds(target, next_id, &warnings));
	raise_if_obstacles(target, obstacles);
	return warnings;
}
