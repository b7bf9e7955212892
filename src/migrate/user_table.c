/*
 * user_table.c
 *	  Checks and names users' tables, for the statements that we build.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "parser/parse_relation.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "migrate/migrate.h"

static void
check_table(Oid table)
{
	char *name = get_rel_name(table);
	char kind = get_rel_relkind(table);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table with OID %u does not exist", table),
				errhint("Pass the table's name."));
	if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) ||
		IsCatalogRelationOid(table))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a user's table", name),
				errhint("Name an ordinary or a partitioned table."));
	if (!compat_owns_relation(table))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(kind), name);
}

/* Checked before the lock too, or anyone could queue for it. */
Relation
user_table_open(Oid table, LOCKMODE lock)
{
	check_table(table);
	LockRelationOid(table, lock);
	check_table(table);
	return table_open(table, NoLock);
}

Form_pg_attribute
user_table_column(Relation table, const char *name)
{
	int number = attnameAttNum(table, name, false);

	if (number == InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of relation \"%s\" does not exist", name,
					   RelationGetRelationName(table)),
				errhint("Give the name as it is stored, in its own letter case "
						"and without double quotes."));
	return TupleDescAttr(RelationGetDescr(table), number - 1);
}

char *
user_table_name(Oid table)
{
	char *name = get_rel_name(table);

	if (name == NULL)
		elog(ERROR, "cache lookup failed for relation %u", table);
	return quote_qualified_identifier(
		get_namespace_name_or_temp(get_rel_namespace(table)), name);
}

bool
type_is_bigint(Oid type)
{
	return IsBinaryCoercible(type, INT8OID);
}

bool
type_is_time(Oid type)
{
	Oid base = getBaseType(type);

	return base == TIMESTAMPTZOID || base == TIMESTAMPOID || base == DATEOID;
}

/* An older snapshot would miss IDs that were committed before our locks. */
void
require_read_committed(const char *function)
{
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("%s needs the isolation level READ COMMITTED", function),
				errdetail("It must see every row that has been committed."),
				errhint("Call it after BEGIN ISOLATION LEVEL READ COMMITTED."));
}
