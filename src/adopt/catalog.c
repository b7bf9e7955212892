/*
 * catalog.c
 *	  Puts scope.sql before a query, and gives its result as text.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/fmgrprotos.h"
#include "utils/snapmgr.h"

#include "adopt/catalog.h"
#include "base/sql.h"

#define DROPPED_HINT                                                           \
	"Nothing has been changed. Try again, in a new transaction."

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

/* A cancel or a timeout would quote pages of our SQL, as context or query. */
static void
run_quietly(const Target *target, const char *sql)
{
	MemoryContext context = CurrentMemoryContext;
	Oid types[] = {OIDOID, NAMEOID, OIDOID};
	Datum values[] = {
		ObjectIdGetDatum(target->table),
		DirectFunctionCall1(namein, CStringGetDatum(target->column)),
		ObjectIdGetDatum(target->generator)};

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
