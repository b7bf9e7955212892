/*
 * plan.c
 *	  Checks an adoption, and collects its statements and warnings.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "adopt/bounds.h"
#include "adopt/headroom.h"
#include "adopt/index_names.h"
#include "adopt/plan.h"
#include "base/user_table.h"
#include "state/server_layout.h"

/* A JavaScript number holds an integer of so many bits exactly. */
#define DOUBLE_BITS 53

static void
check_column(Form_pg_attribute column)
{
	const char *name = NameStr(column->attname);
	Oid base = getBaseType(column->atttypid);

	if (base != INT2OID && base != INT4OID && !type_is_bigint(base))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" is not an integer column", name),
				errdetail("Its type is %s.", format_type_be(column->atttypid)),
				errhint("Add a bigint column, fill it with idgen_backfill(), "
						"and adopt that."));
	if (column->attgenerated)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot adopt generated column \"%s\"", name),
				errhint("Use ALTER TABLE ... DROP EXPRESSION first."));
}

/* A partition takes its default from its parent, and cannot be widened. */
static void
check_not_inherited(Relation table, Form_pg_attribute column)
{
	if (column->attinhcount > 0)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot adopt inherited column \"%s\"",
					   NameStr(column->attname)),
				errdetail("Table \"%s\" has it from a parent.",
						  RelationGetRelationName(table)),
				errhint("Adopt it in the topmost table, which covers all "
						"partitions and children."));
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

/* Returns the obstacles.  Other tables may never be meant to see a new ID. */
static List *
check_bounds(Adoption *adoption, const Target *target, int64 next_id)
{
	List *obstacles = NIL;
	ListCell *cell;

	foreach (cell, catalog_rows(target, BOUNDED_COLUMNS_SQL))
	{
		char **row = lfirst(cell);
		Relation table = table_open(atooid(row[0]), AccessShareLock);
		AttrNumber column = pg_strtoint16(row[1]);
		ListCell *cause;

		foreach (cause, bounds_rejecting(table, column, next_id))
		{
			if (RelationGetRelid(table) == target->table)
				obstacles = lappend(obstacles, lfirst(cause));
			else
				adoption->warnings = lappend(
					adoption->warnings,
					psprintf("Inserts can fail: %s.", (char *) lfirst(cause)));
		}
		if (bounds_leave_to_default(table, column, next_id))
			adoption->warnings = lappend(
				adoption->warnings,
				psprintf("The new IDs go to the default partition of %s.",
						 user_table_name(RelationGetRelid(table))));
		table_close(table, NoLock);
	}
	return obstacles;
}

static void
plan_dependents(Adoption *adoption, const Target *target)
{
	ListCell *cell;

	foreach (cell, catalog_rows(target, CREATE_DEPENDENTS_SQL))
	{
		char **row = lfirst(cell);

		adoption->statements[STAGE_CREATE] =
			lappend(adoption->statements[STAGE_CREATE], row[0]);
		adoption->created = lappend(adoption->created, row[1]);
		if (strcmp(row[2], "t") == 0)
			adoption->warnings = lappend(
				adoption->warnings,
				psprintf("Check %s: it casts to a narrow integer, or calls a "
						 "function that takes one. No ID may go there.",
						 row[1]));
	}
}

static void
plan_statements(Adoption *adoption, const Target *target)
{
	static const struct
	{
		Stage stage;
		const char *query;
	} sources[] = {{STAGE_DROP, DROP_DEPENDENTS_SQL},
				   {STAGE_DROP, DROP_IDENTITIES_SQL},
				   {STAGE_WIDEN, WIDEN_SQL},
				   {STAGE_RESTORE, RESTORE_INDEXES_SQL},
				   {STAGE_RESTORE, RESTORE_DEPENDENTS_SQL},
				   {STAGE_RESTORE, SET_DEFAULT_SQL},
				   {STAGE_ANALYZE, ANALYZE_SQL}};
	ListCell *cell;

	for (size_t i = 0; i < lengthof(sources); i++)
	{
		List **stage = &adoption->statements[sources[i].stage];

		*stage = list_concat(*stage, catalog_strings(target, sources[i].query));
	}
	plan_dependents(adoption, target);

	foreach (cell, catalog_rows(target, PARTITION_INDEXES_SQL))
	{
		char **row = lfirst(cell);
		PartitionIndex *index = palloc(sizeof(PartitionIndex));

		*index = (PartitionIndex){row[0], atooid(row[1]), row[2]};
		adoption->partition_indexes =
			lappend(adoption->partition_indexes, index);
	}
	foreach (cell, catalog_strings(target, LOCKS_SQL))
		adoption->locks = lappend_oid(adoption->locks, atooid(lfirst(cell)));
}

static void
plan_warnings(Adoption *adoption, const Target *target)
{
	List *warnings = catalog_strings(target, WARN_OF_REWRITES_SQL);

	warnings =
		list_concat(warnings, catalog_strings(target, WARN_OF_OLD_DEFAULT_SQL));
	warnings = list_concat(warnings, adoption->warnings);
	warnings =
		list_concat(warnings, catalog_strings(target, WARN_OF_LOOKALIKES_SQL));
	warnings =
		list_concat(warnings, catalog_strings(target, WARN_OF_FUNCTIONS_SQL));
	if (layout_bits(server_layout()) > DOUBLE_BITS)
		warnings =
			lappend(warnings, "JavaScript loses digits of JSON numbers above "
							  "2^53, as these IDs are. Send them as strings.");
	adoption->warnings = warnings;
}

Adoption *
adoption_plan(const Target *target)
{
	Relation table = user_table_open(target->table, AccessShareLock);
	Form_pg_attribute column = user_table_column(table, target->column);
	Adoption *adoption = palloc0(sizeof(Adoption));
	int settings = catalog_settings_begin();

	check_column(column);
	if (catalog_strings(target, IS_DONE_SQL) == NIL)
	{
		List *obstacles;
		int64 next_id;

		check_not_inherited(table, column);
		next_id = headroom_check(table, target->column);
		obstacles = catalog_strings(target, OBSTACLES_SQL);
		raise_if_obstacles(
			target,
			list_concat(obstacles, check_bounds(adoption, target, next_id)));
		plan_statements(adoption, target);
		plan_warnings(adoption, target);
	}
	catalog_settings_end(settings);
	table_close(table, NoLock);
	return adoption;
}
