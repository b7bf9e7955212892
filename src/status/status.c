/*
 * status.c
 *	  The row of idgen_status: a dry run, put into words and columns.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xlog.h"
#include "executor/spi.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "snowflake/named_layouts.h"
#include "snowflake/snowflake.h"
#include "status/status.h"
#include "util/clock.h"
#include "util/sql_function.h"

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
	COLUMN_AHEAD_BY,
	COLUMN_PREVIOUS_MACHINE_ID,
	COLUMN_MACHINE_ID_CHANGED_AT,
	COLUMN_WATERMARK_LAG,
	COLUMN_WATERMARK_PID,
	COLUMN_WATERMARK_GID,
	COLUMN_COUNT
};

typedef struct Row
{
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT];
} Row;

/* Is this a standby that can issue no IDs until it is promoted? */
static bool
status_is_for_promotion(const DryRun *run)
{
	return RecoveryInProgress() && !run->in_fleet;
}

static const char *
status_state(const DryRun *run)
{
	if (run->refusal != NULL || status_is_for_promotion(run))
		return "refusing";
	if (run->table_locked || run->awaits_lease || run->step.result == STEP_WAIT)
		return "waiting";
	return "ready";
}

static const char *
status_mode(const DryRun *run)
{
	if (!run->in_fleet)
		return "embedded";
	return run->state.settings.coordinator_hash != 0 ? "coordinator"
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
describe_standby(StringInfo text, const DryRun *run)
{
	const Choice *choice = &run->first.choice;

	appendStringInfoString(text, "This is a standby; connect to the primary "
								 "for IDs. Once promoted, it would ");
	if (run->refusal != NULL)
	{
		appendStringInfoString(text, "be refused: ");
		describe_refusal(text, run->refusal);
	}
	else if (run->table_locked)
		appendStringInfoString(text, "check idgen's tables, which are locked.");
	else if (choice->result == CHOICE_PICKED)
		appendStringInfoString(text, "take a machine ID of its own.");
	else
		appendStringInfo(text, "use machine ID %d.", choice->machine_id);
}

static void
describe_wait(StringInfo text, const Step *step)
{
	appendStringInfo(text, "The next ID is due in %.3f s, because ",
					 (double) step->wait_us / USECS_PER_SEC);
	if (step->cause == CAUSE_FULL_TICK || step->runs_ahead)
		appendStringInfoString(text, "this tick is full. A layout with more "
									 "sequence bits allows more IDs.");
	else if (step->cause == CAUSE_FLOOR)
		appendStringInfoString(text, "the clock must pass the horizon after a "
									 "restart. No action is needed.");
	else
		appendStringInfoString(text, "the clock is behind earlier IDs. Check "
									 "the clock if this happens again.");
}

static void
add_warnings(StringInfo text, const DryRun *run)
{
	const ServerFacts *facts = &run->first.facts;
	const Step *step = &run->step;
	const char *about_defaults =
		run->have_claims ? named_layouts_advice(&facts->layout,
												&run->first.file, facts->rows)
						 : NULL;

	if (about_defaults != NULL)
		appendStringInfo(text, " %s", about_defaults);
	if (step->cause == CAUSE_CLOCK_OUTSIDE)
		appendStringInfoString(text,
							   " The clock is outside the layout, so new IDs "
							   "go on from the last one; correct it.");
	else if (step->cause == CAUSE_CLOCK_BEHIND && step->runs_ahead)
		appendStringInfo(
			text,
			" New IDs are %.3f s ahead of the clock, until it catches "
			"up; check that it is right.",
			(double) step->ahead_us / USECS_PER_SEC);
	if (step->runs_ahead && step_is_far_ahead(step))
		appendStringInfo(text, " If it is, %s to return to it.",
						 facts->pin != NO_MACHINE_ID
							 ? "pin another machine ID"
							 : "call idgen_switch_machine_id()");
	if (layout_ends_within_a_year(&facts->layout, facts->now_ms))
		appendStringInfo(
			text,
			" The layout runs out within a year, at %s; plan a "
			"change of idgen.layout.",
			unix_ms_to_cstring(layout_last_tick_ms(&facts->layout)));
}

/* At full speed, IDs that are ahead of the clock stay ahead. */
static int64
lease_remaining_ms(const DryRun *run)
{
	const FirstCall *first = &run->first;
	int64 position_ms = first->facts.now_ms + Max(run->step.ahead_us, 0) / 1000;

	if (!choice_succeeded(&first->choice))
		return 0;
	return Max(first->choice.until_ms - position_ms, 0);
}

static void
warn_of_failed_renewal(StringInfo text, const DryRun *run)
{
	const LeaseFailure *failure = &run->keeper.failure;
	int64 remaining_ms = lease_remaining_ms(run);

	appendStringInfo(text, " The last renewal failed: %s.", failure->message);
	if (run->first.choice.until_ms != FOREVER_MS && remaining_ms > 0)
		appendStringInfo(text, " IDs stop in %.1f s unless one succeeds.",
						 (double) remaining_ms / 1000);
	appendStringInfo(text, " %s", lease_failure_hint(failure));
}

static const char *
status_detail(const DryRun *run)
{
	StringInfo text = makeStringInfo();

	if (status_is_for_promotion(run))
		describe_standby(text, run);
	else if (run->refusal != NULL)
	{
		appendStringInfoString(text, "Calls fail: ");
		describe_refusal(text, run->refusal);
	}
	else if (run->table_locked)
		appendStringInfoString(text, "Another transaction has locked "
									 "idgen's tables; the next ID waits "
									 "until it ends.");
	else if (run->awaits_lease)
		appendStringInfoString(text, "Calls wait while the keeper asks the "
									 "coordinator for a lease.");
	else if (run->step.result == STEP_WAIT)
		describe_wait(text, &run->step);
	else if (run->first.choice.result == CHOICE_PICKED)
		appendStringInfoString(text, "IDs can be issued; the next one chooses "
									 "a machine ID.");
	else
		appendStringInfoString(text, "IDs can be issued.");

	if (run->refusal == NULL && run->keeper.failure.sqlstate != 0)
		warn_of_failed_renewal(text, run);
	if (run->refusal == NULL && run->have_choice)
		add_warnings(text, run);
	if (run->have_state && settings_lost() != NULL)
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
set_state_columns(Row *row, const SharedState *state)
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
set_holder_columns(Row *row, const DryRun *run)
{
	const FirstCall *first = &run->first;
	const Choice *choice = &first->choice;
	bool pick_pending = choice->result == CHOICE_PICKED;
	char holder[HOLDER_TEXT_SIZE];

	holder_format(&first->facts.self, holder);
	if (!status_is_for_promotion(run))
		set_text_column(row, COLUMN_HOLDER, holder);
	if (choice->machine_id != NO_MACHINE_ID && !pick_pending)
		set_column(row, COLUMN_MACHINE_ID, Int32GetDatum(choice->machine_id));
	if (first->saved_horizon_ms != 0)
		set_time_column(row, COLUMN_HORIZON, first->saved_horizon_ms);
	if (first->facts.pin == NO_MACHINE_ID && !run->in_fleet &&
		(choice_succeeded(choice) || choice->result == CHOICE_NONE_FREE))
		set_column(row, COLUMN_FREE_MACHINE_IDS,
				   Int32GetDatum(choice->free_count));
	if (choice_succeeded(choice))
		set_interval_column(row, COLUMN_AHEAD_BY, Max(run->step.ahead_us, 0));

	/* The dry run's file has any change that the next call would make. */
	if (first->file.changed_at_ms != 0 && !status_is_for_promotion(run))
	{
		set_column(row, COLUMN_PREVIOUS_MACHINE_ID,
				   Int32GetDatum(first->file.previous_machine_id));
		set_time_column(row, COLUMN_MACHINE_ID_CHANGED_AT,
						first->file.changed_at_ms);
	}
}

static void
set_fleet_columns(Row *row, const DryRun *run)
{
	const FirstCall *first = &run->first;
	const KeeperReport *report = &run->keeper;

	if (run->have_choice && (first->choice.until_ms != FOREVER_MS ||
							 !choice_succeeded(&first->choice)))
		set_interval_column(row, COLUMN_LEASE_REMAINING,
							lease_remaining_ms(run) * 1000);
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

/* The server gives the name of a prepared transaction only through SQL. */
static void
set_gid_column(Row *row, TransactionId xid)
{
	const char *query =
		psprintf("SELECT gid FROM pg_catalog.pg_prepared_xact() "
				 "WHERE transaction OPERATOR(pg_catalog.=) '%u'",
				 xid);
	bool is_null;

	if (!compat_may_execute(F_PG_PREPARED_XACT))
		return;

	SPI_connect();
	if (SPI_execute(query, true, 1) == SPI_OK_SELECT && SPI_processed == 1)
	{
		Datum gid = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc,
								  1, &is_null);

		set_column(row, COLUMN_WATERMARK_GID,
				   SPI_datumTransfer(gid, false, -1));
	}
	SPI_finish();
}

/* While IDs are ahead of the clock, we count from the last one. */
static int64
age_of_bound_ms(int64 bound, const Generator *generator, const Layout *layout)
{
	int64 tick =
		Min(layout_split(layout, Max(bound, 0)).tick, layout_last_tick(layout));
	int64 now_ms = clock_wall_ms();

	if (generator->ids_issued > 0)
		now_ms = Max(now_ms, generator->tick_start_us / 1000);
	return Max(now_ms - layout_tick_start_ms(layout, tick), 0);
}

static void
set_watermark_columns(Row *row, const Bound *bound, const SharedState *state)
{
	TransactionId prepared = bound_prepared_xid(bound);
	int64 lag_ms = 0;

	if (bound->id != NO_BOUND)
		lag_ms = age_of_bound_ms(bound->id, &state->generator,
								 &state->settings.layout);
	set_interval_column(row, COLUMN_WATERMARK_LAG, lag_ms * 1000);
	if (bound->pid != 0)
		set_column(row, COLUMN_WATERMARK_PID, Int32GetDatum(bound->pid));
	if (TransactionIdIsValid(prepared))
		set_gid_column(row, prepared);
}

/* Until the extension is updated, the SQL function lacks the newer columns. */
static int
count_columns(FunctionCallInfo fcinfo)
{
	TupleDesc descriptor;

	(void) get_call_result_type(fcinfo, NULL, &descriptor);
	return descriptor != NULL && descriptor->natts == COLUMN_AHEAD_BY
			   ? COLUMN_AHEAD_BY
			   : COLUMN_COUNT;
}

SQL_FUNCTION(idgen_status);
Datum
idgen_status(PG_FUNCTION_ARGS)
{
	const DryRun *run = dry_run_call();
	Row row = {0};

	memset(row.nulls, true, sizeof(row.nulls));
	set_text_column(&row, COLUMN_STATE, status_state(run));
	set_text_column(&row, COLUMN_DETAIL, status_detail(run));
	if (run->have_state)
	{
		set_text_column(&row, COLUMN_MODE, status_mode(run));
		set_state_columns(&row, &run->state);
	}
	if (run->have_bound)
		set_watermark_columns(&row, &run->bound, &run->state);
	if (run->in_fleet)
		set_fleet_columns(&row, run);
	if (run->have_choice)
		set_holder_columns(&row, run);

	return row_result(fcinfo, count_columns(fcinfo), row.values, row.nulls);
}
