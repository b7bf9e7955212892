/*
 * status.c
 *	  The row of idgen_status: a dry run, put into words and columns.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xlog.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "snowflake/snowflake.h"
#include "status/status.h"
#include "util/clock.h"
#include "util/sql_function.h"

#define YEAR_MS (INT64CONST(366) * SECS_PER_DAY * 1000)

/* "Few" machine IDs are free when it is at most one in so many. */
#define FEW_FREE_ONE_IN 10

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

/* Is this a standby that can issue no IDs until it is promoted? */
static bool
status_is_for_promotion(const Forecast *forecast)
{
	return RecoveryInProgress() && !forecast->in_fleet;
}

static const char *
status_state(const Forecast *forecast)
{
	if (forecast->refusal != NULL || status_is_for_promotion(forecast))
		return "refusing";
	if (forecast->table_locked || forecast->awaits_lease ||
		forecast->step.verdict == VERDICT_WAIT)
		return "waiting";
	return "ready";
}

static const char *
status_mode(const Forecast *forecast)
{
	if (!forecast->in_fleet)
		return "embedded";
	return forecast->state.settings.coordinator_hash != 0 ? "coordinator"
														  : "leaving";
}

static void
describe_refusal(StringInfo text, const ErrorData *refusal)
{
	appendStringInfo(text, "%s.", refusal->message);
	if (refusal->detail != NULL)
		appendStringInfo(text, " %s", refusal->detail);
	if (refusal->hint != NULL)
		appendStringInfo(text, " %s", refusal->hint);
}

static void
describe_standby(StringInfo text, const Forecast *forecast)
{
	const Decision *decision = &forecast->assessment.decision;

	appendStringInfoString(text, "This is a standby; connect to the primary "
								 "for IDs. Once promoted, it would ");
	if (forecast->refusal != NULL)
	{
		appendStringInfoString(text, "be refused: ");
		describe_refusal(text, forecast->refusal);
	}
	else if (forecast->table_locked)
		appendStringInfoString(text, "check idgen_leases, which is locked.");
	else if (decision->outcome == OUTCOME_PICKED)
		appendStringInfoString(text, "take a machine ID of its own.");
	else
		appendStringInfo(text, "use machine ID %d.", decision->machine_id);
}

static void
describe_wait(StringInfo text, const Step *step)
{
	appendStringInfo(text, "The next ID is due in %.3f s, because ",
					 (double) step->wait_us / USECS_PER_SEC);
	if (step->cause == CAUSE_FULL_TICK)
		appendStringInfoString(text, "this tick is full. A layout with more "
									 "sequence bits allows more IDs.");
	else if (step->cause == CAUSE_WINDOW_FLOOR)
		appendStringInfoString(text, "the clock must pass the horizon after a "
									 "restart. No action is needed.");
	else
		appendStringInfoString(text, "the clock is behind earlier IDs. Check "
									 "the clock if this happens again.");
}

static void
add_warnings(StringInfo text, const Assessment *assessment)
{
	const Situation *situation = &assessment->situation;
	const Decision *decision = &assessment->decision;
	int64 last_tick_ms = layout_last_tick_ms(&situation->layout);
	int32 allowed = decision_allowed_count(decision);

	if (last_tick_ms - situation->now_ms < YEAR_MS)
		appendStringInfo(text,
						 " The layout runs out within a year, at %s; plan a "
						 "change of idgen.layout.",
						 unix_ms_to_cstring(last_tick_ms));
	if (situation->pin == NO_MACHINE_ID && !decision->in_fleet &&
		decision->free_count <= allowed / FEW_FREE_ONE_IN)
		appendStringInfo(text,
						 " Few machine IDs are free (%d of %d); a copy of this "
						 "server may need idgen_take_over(machine_id).",
						 decision->free_count, allowed);
}

static void
warn_of_failed_renewal(StringInfo text, const Forecast *forecast)
{
	const LeaseFailure *failure = &forecast->keeper.failure;
	const Assessment *assessment = &forecast->assessment;
	int64 until_ms = assessment->decision.until_ms;

	appendStringInfo(text, " The last renewal failed: %s.", failure->message);
	if (until_ms != FOREVER_MS && until_ms > assessment->situation.now_ms)
		appendStringInfo(text, " IDs stop in %.1f s unless one succeeds.",
						 (double) (until_ms - assessment->situation.now_ms) /
							 1000);
	appendStringInfo(text, " %s", lease_failure_hint(failure));
}

static const char *
status_detail(const Forecast *forecast)
{
	StringInfo text = makeStringInfo();

	if (status_is_for_promotion(forecast))
		describe_standby(text, forecast);
	else if (forecast->refusal != NULL)
	{
		appendStringInfoString(text, "Calls fail: ");
		describe_refusal(text, forecast->refusal);
	}
	else if (forecast->table_locked)
		appendStringInfoString(text, "Another transaction has locked "
									 "idgen_leases; a session's first ID waits "
									 "until it ends.");
	else if (forecast->awaits_lease)
		appendStringInfoString(text, "Calls wait while the keeper asks the "
									 "coordinator for a lease.");
	else if (forecast->step.verdict == VERDICT_WAIT)
		describe_wait(text, &forecast->step);
	else if (forecast->assessment.decision.outcome == OUTCOME_PICKED)
		appendStringInfoString(text, "IDs can be issued; the next one chooses "
									 "a machine ID.");
	else
		appendStringInfoString(text, "IDs can be issued.");

	if (forecast->refusal == NULL && forecast->keeper.failure.sqlstate != 0)
		warn_of_failed_renewal(text, forecast);
	if (forecast->refusal == NULL && forecast->have_assessment)
		add_warnings(text, &forecast->assessment);
	if (forecast->have_state && settings_lost() != NULL)
		appendStringInfo(
			text,
			" This session was given an invalid or misplaced value of %s, so "
			"the server's last known value applies; correct or remove it.",
			settings_lost());
	return text->data;
}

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
