/*
 * adopt_plan.c
 *	  Checks an adoption, and collects its statements and warnings.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "migrate/adopt.h"
#include "migrate/migrate.h"
#include "snowflake/named_layouts.h"
#include "snowflake/snowflake.h"

#define DROPPED_HINT                                                           \
	"Nothing has been changed. Try again, in a new transaction."

/* A JavaScript number holds an integer of so many bits exactly. */
#define DOUBLE_BITS 53

int
catalog_settings_begin(void)
{
	static const char *const settings[][2] = {
		{"search_path", "pg_catalog, pg_temp"},
		{"datestyle", "ISO"},
		{"intervalstyle", "postgres"},
		{"extra_float_digits", "3"},
		{"standard_conforming_strings", "on"},
		{"quote_all_identifiers", "off"},
		{"array_nulls", "on"},
		{"transform_null_equals", "off"},
		{"xmloption", "content"},

		/* Recursive queries look costly, and compiling them takes seconds. */
		{"jit", "off"}};
	int level = NewGUCNestLevel();

	for (size_t i = 0; i < lengthof(settings); i++)
		set_for_nest_level(settings[i][0], settings[i][1]);
	return level;
}

void
catalog_settings_end(int level)
{
	AtEOXact_GUC(true, level);
}

/* The plain form of the generator stands for the default layout. */
static bool
needs_layout_named(void)
{
	Layout usual;
	LayoutError error;

	return layout_parse("default", &usual, &error) &&
		   !layout_equal(server_layout(), &usual);
}

static Oid
generator_for_default(const Target *target)
{
	return needs_layout_named() && OidIsValid(target->layout_generator)
			   ? target->layout_generator
			   : target->plain_generator;
}

/* A cancel or a timeout would quote pages of our SQL, as context or query. */
static void
run_quietly(const Target *target, const char *sql)
{
	MemoryContext context = CurrentMemoryContext;
	Oid types[] = {OIDOID, NAMEOID, OIDOID, OIDOID, OIDOID, TEXTOID};
	Datum values[] = {
		ObjectIdGetDatum(target->table),
		DirectFunctionCall1(namein, CStringGetDatum(target->column)),
		ObjectIdGetDatum(generator_for_default(target)),
		ObjectIdGetDatum(target->plain_generator),
		ObjectIdGetDatum(target->layout_generator),
		CStringGetTextDatum(layout_to_cstring(server_layout()))};

	PG_TRY();
	{
		/* As pg_get_viewdef() and its kin see them, at any isolation level. */
		PushActiveSnapshot(GetLatestSnapshot());
		if (SPI_execute_with_args(sql, lengthof(types), types, values, NULL,
								  true, 0) != SPI_OK_SELECT)
			elog(ERROR, "could not read the catalogs");
		PopActiveSnapshot();
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		error->context = pstrdup("while planning an adoption");
		error->internalquery = NULL;
		error->internalpos = 0;

		/* This is how those functions fail if their relation is dropped. */
		if (error->sqlerrcode == ERRCODE_INTERNAL_ERROR && error->hint == NULL)
			error->hint = pstrdup(DROPPED_HINT);
		ReThrowError(error);
	}
	PG_END_TRY();
}

/*
 * A query gives NULL only for an object that has just been dropped, or for a
 * constraint that is too new for the snapshot of pg_get_constraintdef().
 */
static char *
value_of(HeapTuple row, TupleDesc shape, int column)
{
	char *value = SPI_getvalue(row, shape, column + 1);

	if (value == NULL)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not plan the adoption"),
				errdetail("An object that it involves was dropped or created "
						  "by another session meanwhile."),
				errhint(DROPPED_HINT));
	return value;
}

List *
catalog_rows(const Target *target, const char *query)
{
	List *rows = NIL;
	TupleDesc shape;

	run_quietly(target,
				psprintf("%sSELECT * FROM (\n%s) result", SCOPE_SQL, query));
	shape = SPI_tuptable->tupdesc;
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		char **row = palloc(sizeof(char *) * (size_t) shape->natts);

		for (int column = 0; column < shape->natts; column++)
			row[column] = value_of(SPI_tuptable->vals[i], shape, column);
		rows = lappend(rows, row);
	}
	SPI_freetuptable(SPI_tuptable);
	return rows;
}

List *
catalog_strings(const Target *target, const char *query)
{
	List *rows = catalog_rows(target, query);
	ListCell *cell;

	foreach (cell, rows)
		lfirst(cell) = ((char **) lfirst(cell))[0];
	return rows;
}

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
add_statements(Adoption *adoption, Stage stage, const Target *target,
			   const char *query)
{
	adoption->statements[stage] = list_concat(adoption->statements[stage],
											  catalog_strings(target, query));
}

/* All that follows from widening a column or dropping an identity. */
static void
plan_repairs(Adoption *adoption, const Target *target)
{
	List **statements = adoption->statements;
	ListCell *cell;

	statements[STAGE_DROP] = list_concat(
		catalog_strings(target, DROP_DEPENDENTS_SQL), statements[STAGE_DROP]);
	plan_dependents(adoption, target);
	add_statements(adoption, STAGE_RESTORE, target, RESTORE_INDEXES_SQL);
	add_statements(adoption, STAGE_RESTORE, target, RESTORE_DEPENDENTS_SQL);
	add_statements(adoption, STAGE_ANALYZE, target, ANALYZE_SQL);

	foreach (cell, catalog_rows(target, LIFT_ROW_SECURITY_SQL))
	{
		char **row = lfirst(cell);

		statements[STAGE_DROP] = lappend(statements[STAGE_DROP], row[0]);
		statements[STAGE_RESTORE] = lappend(statements[STAGE_RESTORE], row[1]);
	}
	foreach (cell, catalog_rows(target, PARTITION_INDEXES_SQL))
	{
		char **row = lfirst(cell);
		PartitionIndex *index = palloc(sizeof(PartitionIndex));

		*index = (PartitionIndex){row[0], atooid(row[1]), row[2]};
		adoption->partition_indexes =
			lappend(adoption->partition_indexes, index);
	}
}

static void
plan_statements(Adoption *adoption, const Target *target)
{
	ListCell *cell;

	add_statements(adoption, STAGE_DROP, target, DROP_IDENTITIES_SQL);
	add_statements(adoption, STAGE_WIDEN, target, WIDEN_SQL);
	if (adoption->statements[STAGE_DROP] != NIL ||
		adoption->statements[STAGE_WIDEN] != NIL)
		plan_repairs(adoption, target);
	add_statements(adoption, STAGE_RESTORE, target, SET_DEFAULT_SQL);

	foreach (cell, catalog_strings(target, LOCKS_SQL))
		adoption->locks = lappend_oid(adoption->locks, atooid(lfirst(cell)));
}

/* Only the server's own types become JSON numbers. */
static bool
loses_digits_in_json(Oid type)
{
	return getBaseType(type) < FirstNormalObjectId &&
		   layout_bits(server_layout()) > DOUBLE_BITS;
}

static void
plan_warnings(Adoption *adoption, const Target *target, Oid type)
{
	List *warnings = catalog_strings(target, WARN_OF_REWRITES_SQL);

	warnings =
		list_concat(warnings, catalog_strings(target, WARN_OF_OLD_DEFAULT_SQL));
	warnings = list_concat(warnings, adoption->warnings);
	warnings =
		list_concat(warnings, catalog_strings(target, WARN_OF_LOOKALIKES_SQL));
	warnings =
		list_concat(warnings, catalog_strings(target, WARN_OF_FUNCTIONS_SQL));
	if (needs_layout_named() && !OidIsValid(target->layout_generator))
		warnings =
			lappend(warnings, "The default cannot name the layout yet, so a "
							  "dump of the schema loses it. Run ALTER "
							  "EXTENSION idgen UPDATE, and adopt again.");
	if (loses_digits_in_json(type))
		warnings =
			lappend(warnings, "JavaScript loses digits of JSON numbers above "
							  "2^53, as these IDs are. Send them as strings, "
							  "as the type snowflake does.");
	adoption->warnings = warnings;
}

Adoption *
adoption_plan(const Target *target, const Adoption *earlier)
{
	Relation table = user_table_open(target->table, AccessShareLock);
	Form_pg_attribute column = user_table_column(table, target->column);
	Adoption *adoption = palloc0(sizeof(Adoption));
	int settings = catalog_settings_begin();

	check_column(column);
	named_layouts_check_column(server_layout(), target->table, target->column);
	if (catalog_strings(target, IS_DONE_SQL) == NIL)
	{
		check_not_inherited(table, column);
		adoption->warnings =
			obstacles_check(target, headroom_check(table, target->column));
		plan_statements(adoption, target);

		if (earlier != NULL && equal(earlier->locks, adoption->locks))
			adoption->warnings = earlier->warnings;
		else
			plan_warnings(adoption, target, column->atttypid);
	}
	catalog_settings_end(settings);
	table_close(table, NoLock);
	return adoption;
}
