/*
 * dry_run.c
 *	  A dry run of the generator on copies of its state.  It meets the very
 *	  errors that a call would, and catches them in a subtransaction.
 */
#include "postgres.h"

#include "access/xlog.h"

#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"
#include "status/status.h"
#include "util/errors.h"

static void
note_fleet(Forecast *forecast)
{
	keeper_vet_if_slow();
	forecast->in_fleet = true;
	forecast->keeper = keeper_last_report();
}

/* This starts the keeper, or a health check could wait for a lease for ever. */
static void
await_lease(Forecast *forecast, const Generator *ended_or_null)
{
	forecast->awaits_lease = true;
	keeper_raise_if_stuck(ended_or_null);
}

static bool
assess_without_waiting(Forecast *forecast)
{
	uint64 generation;

	do
	{
		LeaseTable table;

		generation = shared_snapshot(&forecast->state);
		forecast->have_state = true;
		if (forecast->state.settings.coordinator_hash != 0)
			note_fleet(forecast);
		if (!lease_table_try_read(&table))
			return false;
		forecast->assessment =
			assess(&forecast->state, table.rows, COMMAND_CHECK, NO_MACHINE_ID);
	} while (shared_generation() != generation);
	return true;
}

static void
dry_run(void *argument)
{
	Forecast *forecast = argument;
	const ServerState *state = &forecast->state;
	const Situation *situation = &forecast->assessment.situation;
	const Decision *decision = &forecast->assessment.decision;
	Generator generator;
	Request request;

	forecast->have_assessment = assess_without_waiting(forecast);
	forecast->table_locked = !forecast->have_assessment;
	if (forecast->table_locked)
		return;
	if (decision->in_fleet)
		note_fleet(forecast);
	if (decision->outcome == OUTCOME_NO_LEASE)
	{
		await_lease(forecast, NULL);
		return;
	}
	raise_if_decision_refused(situation, decision);

	generator = state->generator;
	if (assessment_calls_for_change(&forecast->assessment, state))
		window_open(&generator, situation, decision);
	request = generator_request(&state->settings);
	forecast->step = rule_step(&generator, &request);
	raise_if_step_refused(&situation->layout, situation->pin != NO_MACHINE_ID,
						  &request, &forecast->step);
	if (forecast->step.verdict == VERDICT_LEASE_ENDED)
		await_lease(forecast, &generator);

	if (forecast->step.verdict != VERDICT_ISSUE || forecast->step.horizon_due)
		state_file_check_writable(state);
}

Forecast *
forecast_make(void)
{
	Forecast *forecast = palloc0(sizeof(Forecast));

	forecast->refusal = subtransaction_rehearse(dry_run, forecast);
	return forecast;
}

void
forecast_warn_at_login(void)
{
	ErrorData *refusal;

	/* An embedded standby always refuses, and its users know. */
	if ((RecoveryInProgress() && coordinator_conninfo[0] == '\0') ||
		!lease_table_exists())
		return;

	refusal = forecast_make()->refusal;
	if (refusal != NULL)
		ereport(WARNING, errcode(refusal->sqlerrcode),
				errmsg("idgen is refusing to issue IDs: %s", refusal->message),
				refusal->detail ? errdetail_internal("%s", refusal->detail) : 0,
				refusal->hint ? errhint("%s", refusal->hint) : 0);
}
