/*
 * index_names.c
 *	  ALTER TABLE makes a partition's index anew from its parent's, and chooses
 *	  the name itself.  So these statements alone cannot be planned.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/partition.h"
#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "adopt/index_names.h"
#include "base/sql.h"
#include "base/user_table.h"

static Oid
find_successor(const PartitionIndex *old)
{
	Oid root = DatumGetObjectId(
		DirectFunctionCall1(regclassin, CStringGetDatum(old->root)));
	Relation partition = table_open(old->partition, NoLock);
	List *indexes = RelationGetIndexList(partition);
	ListCell *cell;

	table_close(partition, NoLock);
	foreach (cell, indexes)
	{
		if (list_member_oid(get_partition_ancestors(lfirst_oid(cell)), root))
			return lfirst_oid(cell);
	}
	elog(ERROR, "index \"%s\" was not rebuilt", old->name);
}

static char *
rename_index(Oid index, const char *name)
{
	char *statement = psprintf("ALTER INDEX %s RENAME TO %s",
							   user_table_name(index), quote_identifier(name));

	run_sql(statement);
	return statement;
}

List *
index_names_restore(const List *indexes)
{
	List *statements = NIL;
	ListCell *cell;

	foreach (cell, indexes)
	{
		const PartitionIndex *old = lfirst(cell);
		Oid index = find_successor(old);
		Oid schema = get_rel_namespace(index);
		Oid namesake = get_relname_relid(old->name, schema);

		if (namesake == index)
			continue;

		/* That is another new index, whose own turn is still to come. */
		if (OidIsValid(namesake))
			statements =
				lappend(statements,
						rename_index(namesake,
									 ChooseRelationName(old->name, NULL, "new",
														schema, true)));
		statements = lappend(statements, rename_index(index, old->name));
	}
	return statements;
}
