/*
 * obstacles.c
 *	  Joins what the catalogs tell to what only the parser and the planner can.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/spi.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "adopt/bounds.h"
#include "adopt/obstacles.h"
#include "base/subtransaction.h"
#include "base/user_table.h"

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
