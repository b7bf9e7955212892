/*
 * adopt.c
 *	  What the checks of an adoption, in sql/extension/adopt_checks.sql, cannot
 *	  find out in SQL.  Nothing here issues an ID.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "snowflake/named_layouts.h"
#include "snowflake/snowflake.h"
#include "status/status.h"
#include "util/clock.h"

/* Checked before the lock, or anyone could queue for it. */
static Relation
own_table_open(Oid table)
{
	if (!compat_owns_relation(table))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(table));
	return table_open(table, AccessShareLock);
}

SQL_FUNCTION(idgen_key_layout);
Datum
idgen_key_layout(PG_FUNCTION_ARGS)
{
	Oid oid = PG_GETARG_OID(0);
	const char *column = NameStr(*PG_GETARG_NAME(1));
	Relation table = own_table_open(oid);

	if (get_attnum(oid, column) > 0)
		named_layouts_check_column(server_layout(), oid, column);
	table_close(table, NoLock);
	return layout_to_datum(server_layout());
}

/* As in the check of a foreign key, no policy may hide a row from the owner. */
static void
select_as_owner(const char *query)
{
	Oid user;
	int context;

	GetUserIdAndSecContext(&user, &context);
	SetUserIdAndSecContext(user, context | SECURITY_NOFORCE_RLS);
	if (SPI_execute(query, false, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not run \"%s\"", query);
	SetUserIdAndSecContext(user, context);
}

SQL_FUNCTION(idgen_largest_id);
Datum
idgen_largest_id(PG_FUNCTION_ARGS)
{
	Relation table = own_table_open(PG_GETARG_OID(0));
	const char *column = NameStr(*PG_GETARG_NAME(1));
	const char *name = RelationGetRelationName(table);
	const char *schema =
		get_namespace_name_or_temp(RelationGetNamespace(table));
	Datum id;
	int64 largest;

	/* A view could run any code, for which policies must stay in force. */
	if (table->rd_rel->relkind == RELKIND_VIEW)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a user's table", name),
				errhint("Name an ordinary or a partitioned table."));

	SPI_connect();
	select_as_owner(psprintf("SELECT max(%s)::bigint FROM %s",
							 quote_identifier(column),
							 quote_qualified_identifier(schema, name)));
	id = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1,
					   &fcinfo->isnull);
	largest = fcinfo->isnull ? NO_ID : DatumGetInt64(id);
	SPI_finish();
	table_close(table, NoLock);
	PG_RETURN_INT64(largest);
}

/* If the server would refuse to issue it, so would every INSERT. */
static int64
lowest_next_id(const Layout *layout)
{
	DryRun *run = dry_run_call();
	const Generator *generator = &run->state.generator;
	int64 tick = run->step.tick;

	if (run->refusal != NULL)
		ReThrowError(run->refusal);

	/* The dry run may not have got as far as a step. */
	if (run->table_locked || run->awaits_lease)
		tick = Max(tick, layout_tick_at(layout, clock_wall_ms()));
	if (generator->ids_issued > 0 &&
		layout_split(layout, generator->last_id).tick == tick)
		return generator->last_id + 1;
	return layout_floor(layout, layout_tick_start_ms(layout, tick));
}

SQL_FUNCTION(idgen_lowest_next_id);
Datum
idgen_lowest_next_id(PG_FUNCTION_ARGS)
{
	Layout layout = *server_layout();

	PG_RETURN_INT64(lowest_next_id(&layout));
}
