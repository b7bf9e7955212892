/*
 * adopt.c
 *	  What an adoption asks of the generator: whether it can feed a column, and
 *	  whether its next ID is above the column's.  This issues no ID, as that
 *	  would commit the server to a layout that we may advise against.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "parser/parse_relation.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "lease/request.h"
#include "migrate/layout_guess.h"
#include "snowflake/named_layouts.h"
#include "snowflake/snowflake.h"
#include "status/status.h"
#include "util/clock.h"
#include "util/errors.h"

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
static Relation
user_table_open(Oid table)
{
	check_table(table);
	LockRelationOid(table, AccessShareLock);
	check_table(table);
	return table_open(table, NoLock);
}

static Form_pg_attribute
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

static char *
user_table_name(Oid table)
{
	char *name = get_rel_name(table);

	if (name == NULL)
		elog(ERROR, "cache lookup failed for relation %u", table);
	return quote_qualified_identifier(
		get_namespace_name_or_temp(get_rel_namespace(table)), name);
}

static bool
type_is_time(Oid type)
{
	Oid base = getBaseType(type);

	return base == TIMESTAMPTZOID || base == TIMESTAMPOID || base == DATEOID;
}

/* The first column of a row of the last result. */
static Datum
result_value(uint64 row, bool *is_null)
{
	return SPI_getbinval(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, 1,
						 is_null);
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

static int64
largest_id(Relation table, const char *column)
{
	bool is_null;
	Datum id;

	select_as_owner(psprintf("SELECT max(%s)::bigint FROM %s",
							 quote_identifier(column),
							 user_table_name(RelationGetRelid(table))));
	id = result_value(0, &is_null);
	return is_null ? NO_ID : DatumGetInt64(id);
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

static Clues
gather_clues(Relation table, const char *column, int64 id)
{
	TupleDesc shape = RelationGetDescr(table);
	int64_t *times_ms = palloc(sizeof(int64_t) * (size_t) shape->natts);
	StringInfo times = makeStringInfo();

	for (int i = 0; i < shape->natts; i++)
	{
		Form_pg_attribute other = TupleDescAttr(shape, i);

		if (!other->attisdropped && type_is_time(other->atttypid))
			appendStringInfo(times, "%s::timestamptz, ",
							 quote_identifier(NameStr(other->attname)));
	}
	select_as_owner(
		psprintf("SELECT at FROM (SELECT ARRAY[%sNULL::timestamptz] FROM %s "
				 "WHERE %s = %lld LIMIT 1) r(times), unnest(times) at "
				 "WHERE isfinite(at)",
				 times->data, user_table_name(RelationGetRelid(table)),
				 quote_identifier(column), (long long) id));

	for (uint64 i = 0; i < SPI_processed; i++)
	{
		bool is_null;

		times_ms[i] = timestamptz_to_unix_ms(
			DatumGetTimestampTz(result_value(i, &is_null)));
	}
	return (Clues){id, clock_wall_ms(), times_ms, (int) SPI_processed};
}

static char *
advise_layout(const Guess *guesses, int count)
{
	StringInfo hint = makeStringInfo();

	appendStringInfo(
		hint,
		"The ID looks like one of layout \"%s\", made at %s. Switch to that "
		"(LOAD 'idgen'; ALTER SYSTEM SET idgen.layout = '%s'; SELECT "
		"pg_reload_conf()), and call idgen_accept_layout() if this server has "
		"issued IDs.",
		guesses[0].layout, unix_ms_to_cstring(guesses[0].made_ms),
		guesses[0].layout);
	for (int i = 1; i < count; i++)
		appendStringInfo(
			hint, "%s \"%s\" (%s)%s", i == 1 ? " It could also be" : " or",
			guesses[i].layout, unix_ms_to_cstring(guesses[i].made_ms),
			i == count - 1 ? "." : "");
	return hint->data;
}

static const char *
advise(const Layout *layout, const Clues *clues)
{
	int64 tick = layout_split(layout, clues->id).tick;
	Guess guesses[MAX_GUESSES];
	int count;

	/* Another server of the fleet may be that far ahead. */
	if (tick <= layout_last_tick(layout) &&
		(layout_tick_start_ms(layout, tick) <
			 clues->now_ms + MAX_CLOCK_SKEW_MS ||
		 layout_fits_row(layout, clues)))
		return psprintf(
			"The ID has this server's layout and a time in the future. Try "
			"again after %s, or give the row another ID.",
			unix_ms_to_cstring(layout_tick_start_ms(layout, tick + 1)));

	count = layout_guess(clues, guesses);
	if (count > 0)
		return advise_layout(guesses, count);
	return "No preset has room above this ID. Set idgen.layout to that of its "
		   "generator, or fill a new column with idgen_backfill().";
}

static int64
headroom_check(Relation table, const char *column)
{
	int64 largest = largest_id(table, column);
	Layout layout = *server_layout();
	int64 next = lowest_next_id(&layout);
	Clues clues;
	const char *hint;

	if (largest < next)
		return next;

	clues = gather_clues(table, column, largest);
	hint = advise(&layout, &clues);
	ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
			errmsg("the largest ID in column \"%s\" of table \"%s\" is not "
				   "below the next Snowflake",
				   column, RelationGetRelationName(table)),
			errdetail("It is %lld, and new IDs begin at %lld, so they could "
					  "repeat old ones.",
					  (long long) largest, (long long) next),
			errhint("%s", hint));
}

static void
check_column(Form_pg_attribute column)
{
	const char *name = NameStr(column->attname);
	Oid base = getBaseType(column->atttypid);

	if (base != INT2OID && base != INT4OID && !IsBinaryCoercible(base, INT8OID))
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

static Relation
open_with_key(Oid oid, const char *column)
{
	Relation table = user_table_open(oid);

	check_column(user_table_column(table, column));
	return table;
}

SQL_FUNCTION(idgen_key_layout);
Datum
idgen_key_layout(PG_FUNCTION_ARGS)
{
	const char *column = NameStr(*PG_GETARG_NAME(1));
	Relation table = open_with_key(PG_GETARG_OID(0), column);

	named_layouts_check_column(server_layout(), PG_GETARG_OID(0), column);
	table_close(table, NoLock);
	return layout_to_datum(server_layout());
}

SQL_FUNCTION(idgen_next_id_above);
Datum
idgen_next_id_above(PG_FUNCTION_ARGS)
{
	const char *column = NameStr(*PG_GETARG_NAME(1));
	Relation table = open_with_key(PG_GETARG_OID(0), column);
	int64 next;

	SPI_connect();
	next = headroom_check(table, column);
	SPI_finish();
	table_close(table, NoLock);
	PG_RETURN_INT64(next);
}
