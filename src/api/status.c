/*
 * status.c
 *	  The row of idgen_status: a forecast, put into columns.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/builtins.h"

#include "api/row_result.h"
#include "api/status_text.h"
#include "base/clock.h"
#include "base/layout_datum.h"

enum
{
	COLUMN_STATE,
	COLUMN_DETAIL,
	COLUMN_MACHINE_ID,
	COLUMN_LAYOUT,
	COLUMN_LAST_ID,
	COLUMN_HORIZON,
	COLUMN_LAYOUT_ENDS_AT,
	COLUMN_FREE_MACHINE_IDS,
	COLUMN_HOLDER,
	COLUMN_IDS_ISSUED,
	COLUMN_FULL_TICKS,
	COLUMN_CLOCK_STEPS_BACK,
	COLUMN_CLOCK_STEPS_FORWARD,
	COLUMN_TIME_WAITED,
	COLUMN_REFUSALS,
	COLUMN_MODE,
	COLUMN_LEASE_REMAINING,
	COLUMN_LAST_RENEWAL_AT,
	COLUMN_LAST_RENEWAL_DURATION,
	COLUMN_LAST_RENEWAL_ERROR,
	COLUMN_FAILED_RENEWALS,
	COLUMN_COUNT
};

typedef struct Row
{
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT];
} Row;

static void
set_column(Row *row, int column, Datum value)
{
	row->values[column] = value;
	row->nulls[column] = false;
}

static void
set_time_column(Row *row, int column, int64 unix_ms)
{
	set_column(row, column, unix_ms_to_datum(unix_ms));
}

static void
set_interval_column(Row *row, int column, int64 time_us)
{
	Interval *interval = palloc0(sizeof(Interval));

	interval->time = time_us;
	set_column(row, column, IntervalPGetDatum(interval));
}

static void
set_text_column(Row *row, int column, const char *text)
{
	set_column(row, column, CStringGetTextDatum(text));
}

static void
set_state_columns(Row *row, const ServerState *state)
{
	const Generator *generator = &state->generator;

	set_column(row, COLUMN_LAYOUT, layout_to_datum(&state->settings.layout));
	set_time_column(row, COLUMN_LAYOUT_ENDS_AT,
					layout_last_tick_ms(&state->settings.layout));
	if (generator->ids_issued > 0)
		set_column(row, COLUMN_LAST_ID, Int64GetDatum(generator->last_id));

	set_column(row, COLUMN_IDS_ISSUED, Int64GetDatum(generator->ids_issued));
	set_column(row, COLUMN_FULL_TICKS, Int64GetDatum(generator->full_ticks));
	set_column(row, COLUMN_CLOCK_STEPS_BACK,
			   Int64GetDatum(state->clock.steps_back));
	set_column(row, COLUMN_CLOCK_STEPS_FORWARD,
			   Int64GetDatum(state->clock.steps_forward));
	set_interval_column(row, COLUMN_TIME_WAITED,
						(int64) pg_atomic_read_u64(&idgen_shared->waited_us));
	set_column(row, COLUMN_REFUSALS,
			   UInt64GetDatum(pg_atomic_read_u64(&idgen_shared->refusals)));
}

static void
set_holder_columns(Row *row, const Forecast *forecast)
{
	const Assessment *assessment = &forecast->assessment;
	const Decision *decision = &assessment->decision;
	bool pick_pending = decision->outcome == OUTCOME_PICKED;
	char holder[HOLDER_TEXT_SIZE];

	holder_format(&assessment->situation.self, holder);
	if (!status_is_for_promotion(forecast))
		set_text_column(row, COLUMN_HOLDER, holder);
	if (decision->machine_id != NO_MACHINE_ID && !pick_pending)
		set_column(row, COLUMN_MACHINE_ID, Int32GetDatum(decision->machine_id));
	if (assessment->horizon_ms != 0)
		set_time_column(row, COLUMN_HORIZON, assessment->horizon_ms);
	if (assessment->situation.pin == NO_MACHINE_ID && !forecast->in_fleet &&
		(decision_granted(decision) || decision->outcome == OUTCOME_NONE_FREE))
		set_column(row, COLUMN_FREE_MACHINE_IDS,
				   Int32GetDatum(decision->free_count));
}

static void
set_fleet_columns(Row *row, const Forecast *forecast)
{
	const Assessment *assessment = &forecast->assessment;
	const KeeperReport *report = &forecast->keeper;
	int64 until_ms = decision_granted(&assessment->decision)
						 ? assessment->decision.until_ms
						 : 0;

	if (forecast->have_assessment && until_ms != FOREVER_MS)
		set_interval_column(row, COLUMN_LEASE_REMAINING,
							Max(until_ms - assessment->situation.now_ms, 0) *
								1000);
	set_column(row, COLUMN_FAILED_RENEWALS,
			   Int64GetDatum(report->failed_rounds));
	if (report->failure.sqlstate != 0)
		set_text_column(row, COLUMN_LAST_RENEWAL_ERROR,
						report->failure.message);
	if (report->rounds == 0)
		return;

	set_time_column(row, COLUMN_LAST_RENEWAL_AT, report->began_ms);
	set_interval_column(row, COLUMN_LAST_RENEWAL_DURATION, report->duration_us);
}

SQL_FUNCTION(idgen_status);
Datum
idgen_status(PG_FUNCTION_ARGS)
{
	const Forecast *forecast = forecast_make();
	Row row = {0};

	memset(row.nulls, true, sizeof(row.nulls));
	set_text_column(&row, COLUMN_STATE, status_state(forecast));
	set_text_column(&row, COLUMN_DETAIL, status_detail(forecast));
	if (forecast->have_state)
	{
		set_text_column(&row, COLUMN_MODE, status_mode(forecast));
		set_state_columns(&row, &forecast->state);
	}
	if (forecast->in_fleet)
		set_fleet_columns(&row, forecast);
	if (forecast->have_assessment)
		set_holder_columns(&row, forecast);

	return row_result(fcinfo, COLUMN_COUNT, row.values, row.nulls);
}
