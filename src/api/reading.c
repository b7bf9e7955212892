/*
 * reading.c
 *	  The SQL functions that take IDs apart and put them together.  Each serves
 *	  two signatures: with a layout as its last argument, and without.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/timestamp.h"

#include "api/arguments.h"
#include "api/row_result.h"
#include "base/clock.h"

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
