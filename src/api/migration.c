/*
 * migration.c
 *	  The SQL functions that bring an existing table to Snowflake IDs.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "adopt/adopt.h"
#include "api/row_result.h"
#include "api/siblings.h"
#include "backfill/backfill.h"

#define ADOPT_COLUMNS 2

/* An older snapshot would miss IDs that were committed before our locks. */
static void
require_read_committed(const char *function)
{
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("%s needs the isolation level READ COMMITTED", function),
				errdetail("It must see every row that has been committed."),
				errhint("Call it after BEGIN ISOLATION LEVEL READ COMMITTED."));
}

static void
return_row(FunctionCallInfo fcinfo, const char *kind, const char *message)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum values[ADOPT_COLUMNS] = {CStringGetTextDatum(kind),
								   CStringGetTextDatum(message)};
	bool nulls[ADOPT_COLUMNS] = {false};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

SQL_FUNCTION(idgen_adopt);
Datum
idgen_adopt(PG_FUNCTION_ARGS)
{
	Target target = {
		PG_GETARG_OID(0), NameStr(*PG_GETARG_NAME(1)),
		sibling_function(fcinfo->flinfo->fn_oid, "snowflake_next", NULL, 0)};
	bool dry_run = PG_GETARG_BOOL(2);
	Adoption *adoption;
	ListCell *cell;

	if (!dry_run)
	{
		PreventCommandIfReadOnly("idgen_adopt()");
		require_read_committed("idgen_adopt()");
	}
	InitMaterializedSRF(fcinfo, 0);
	require_result_columns(
		fcinfo, ((ReturnSetInfo *) fcinfo->resultinfo)->setDesc, ADOPT_COLUMNS);
	SPI_connect();

	adoption = dry_run ? adopt_dry_run(&target) : adopt(&target);
	if (adoption->locks == NIL)
		ereport(NOTICE, errmsg("column \"%s\" of table \"%s\" is already "
							   "adopted, so there is nothing to do",
							   target.column, get_rel_name(target.table)));

	for (int stage = 0; stage < STAGE_COUNT; stage++)
	{
		foreach (cell, adoption->statements[stage])
			return_row(fcinfo, "statement",
					   psprintf("%s;", (char *) lfirst(cell)));
	}
	foreach (cell, adoption->warnings)
		return_row(fcinfo, "warning", lfirst(cell));

	SPI_finish();
	return (Datum) 0;
}

SQL_FUNCTION(idgen_backfill);
Datum
idgen_backfill(PG_FUNCTION_ARGS)
{
	int64 filled;

	PreventCommandIfReadOnly("idgen_backfill()");
	require_read_committed("idgen_backfill()");

	SPI_connect();
	filled = backfill(PG_GETARG_OID(0), NameStr(*PG_GETARG_NAME(1)),
					  NameStr(*PG_GETARG_NAME(2)));
	SPI_finish();
	PG_RETURN_INT64(filled);
}
