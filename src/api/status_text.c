/*
 * status_text.c
 *	  Puts a forecast into words, for idgen_status.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "lib/stringinfo.h"

#include "api/status_text.h"
#include "base/clock.h"

#define YEAR_MS (INT64CONST(366) * SECS_PER_DAY * 1000)

/* "Few" machine IDs are free when it is at most one in so many. */
#define FEW_FREE_ONE_IN 10

bool
status_is_for_promotion(const Forecast *forecast)
{
	return RecoveryInProgress() && !forecast->in_fleet;
}

const char *
status_state(const Forecast *forecast)
{
	if (forecast->refusal != NULL || status_is_for_promotion(forecast))
		return "refusing";
	if (forecast->table_locked || forecast->awaits_lease ||
		forecast->step.verdict == VERDICT_WAIT)
		return "waiting";
	return "ready";
}

const char *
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

const char *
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
