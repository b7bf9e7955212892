/*
 * reading.c
 *	  The SQL functions that take IDs apart and put them together.  Each serves
 *	  two signatures: with a layout as its last argument, and without.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/timestamp.h"

#include "snowflake/check_mark.h"
#include "snowflake/claim_table.h"
#include "snowflake/layout_history.h"
#include "snowflake/named_layouts.h"
#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"
#include "util/clock.h"
#include "util/sql_function.h"

/* What check_layout() last found in order. */
static struct
{
	Layout layout;
	uint64 generation;
	uint64 table_version;
	uint64 defaults_version;
} checked;

/*
 * If the server has issued IDs under its own layout, the hint does not advise
 * going back to the earlier one, as that would stop its other databases.
 */
void
raise_layout_conflict(const Layout *layout, const Layout *earlier,
					  bool layout_in_use)
{
	ereport(
		ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
		errmsg("idgen.layout differs from the layout of earlier IDs"),
		errdetail("IDs were issued under \"%s\", and idgen.layout is "
				  "\"%s\", which can repeat and misread them.",
				  layout_to_cstring(earlier), layout_to_cstring(layout)),
		layout_in_use
			? errhint("This server has issued IDs under its own layout. "
					  "Restore this database on a server with the earlier one, "
					  "or call idgen_accept_layout() in it on the primary.")
			: errhint("Set idgen.layout to the earlier layout (LOAD "
					  "'idgen' before ALTER SYSTEM) and reload, or call "
					  "idgen_accept_layout() in this database on the "
					  "primary to keep the new one."));
}

static pg_noinline void
check_defaults(const Layout *layout)
{
	uint64 version = named_layouts_version;

	named_layouts_check_database(layout);
	checked.defaults_version = version;
}

static pg_noinline void
check_layout(void)
{
	SharedState state;
	const Layout *layout = &state.settings.layout;
	uint64 table_version = claim_table_watch();
	uint64 generation = shared_snapshot(&state);

	/* A check for a machine ID includes that of the layout. */
	while (!check_mark_is_set(generation))
	{
		Holder self = identity_of_server();
		ClaimRows rows = claim_table_read();
		StateFile file = state_file_peek(layout);
		const Layout *earlier =
			layout_history_conflict(&file, rows, &self, layout);

		if (earlier == NULL)
			break;
		if (shared_generation() == generation)
			raise_layout_conflict(layout, earlier,
								  layout_history_in_use(&file, &self, layout));

		/* Another session may have accepted a new layout meanwhile. */
		generation = shared_snapshot(&state);
	}

	check_defaults(layout);
	checked.layout = *layout;
	checked.generation = generation;
	checked.table_version = table_version;
}

const Layout *
server_layout(void)
{
	if (unlikely(!shared_knows_our_settings() ||
				 checked.generation != shared_generation() ||
				 checked.table_version != claim_table_version))
		check_layout();
	else if (unlikely(checked.defaults_version != named_layouts_version))
		check_defaults(&checked.layout);
	return &checked.layout;
}

static TimestampTz
time_of_id(const Layout *layout, int64 id)
{
	int64 tick;

	check_id(layout, id);
	tick = layout_split(layout, id).tick;
	if (tick > layout_last_tick(layout))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("the time in ID %lld is out of range", (long long) id),
				errdetail("Times run up to %s.",
						  unix_ms_to_cstring(layout_last_tick_ms(layout))),
				errhint("Check that the layout is the right one."));
	return timestamptz_from_unix_ms(layout_tick_start_ms(layout, tick));
}

SQL_FUNCTION(snowflake_decode);
Datum
snowflake_decode(PG_FUNCTION_ARGS)
{
	int64 id = PG_GETARG_INT64(0);
	Layout layout = layout_argument(fcinfo, 1);
	TimestampTz created_at = time_of_id(&layout, id);
	IdFields fields = layout_split(&layout, id);
	int worker_bits = layout_worker_bits(&layout);
	Datum values[] = {
		TimestampTzGetDatum(created_at), Int32GetDatum(fields.machine_id),
		Int32GetDatum(fields.machine_id >> worker_bits),
		Int32GetDatum(fields.machine_id & (int32) max_of_bits(worker_bits)),
		Int32GetDatum(fields.sequence)};
	bool nulls[lengthof(values)] = {false};

	return row_result(fcinfo, lengthof(values), values, nulls);
}

SQL_FUNCTION(snowflake_time);
Datum
snowflake_time(PG_FUNCTION_ARGS)
{
	Layout layout = layout_argument(fcinfo, 1);

	PG_RETURN_TIMESTAMPTZ(time_of_id(&layout, PG_GETARG_INT64(0)));
}

SQL_FUNCTION(snowflake_floor);
Datum
snowflake_floor(PG_FUNCTION_ARGS)
{
	int64 at_ms = timestamptz_to_unix_ms(PG_GETARG_TIMESTAMPTZ(0));
	Layout layout = layout_argument(fcinfo, 1);

	PG_RETURN_INT64(layout_floor(&layout, at_ms));
}

SQL_FUNCTION(snowflake_compose);
Datum
snowflake_compose(PG_FUNCTION_ARGS)
{
	TimestampTz at = PG_GETARG_TIMESTAMPTZ(0);
	Layout layout = layout_argument(fcinfo, 3);
	IdFields fields = {.tick =
						   layout_tick_at(&layout, timestamptz_to_unix_ms(at)),
					   .machine_id = PG_GETARG_INT32(1),
					   .sequence = PG_GETARG_INT32(2)};

	if (fields.tick < 0 || fields.tick > layout_last_tick(&layout))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("time \"%s\" is out of range for the layout",
					   timestamptz_to_str(at)),
				errdetail("Valid times run from %s to %s.",
						  unix_ms_to_cstring(layout.epoch_ms),
						  unix_ms_to_cstring(layout_last_tick_ms(&layout))),
				errhint("For a range bound, use snowflake_floor(), which takes "
						"any time."));
	check_range("machine ID", fields.machine_id,
				max_of_bits(layout.machine_bits));
	check_range("sequence", fields.sequence, max_of_bits(layout.sequence_bits));

	PG_RETURN_INT64(layout_compose(&layout, fields));
}
