/*
 * assessment.c
 *	  Runs the decision table on the state file and a copy of the shared state.
 *	  The result is only a forecast unless the window is closed and the file
 *	  lock is held.
 */
#include "postgres.h"

#include "base/clock.h"
#include "base/random.h"
#include "core/window.h"
#include "state/assessment.h"
#include "state/identity.h"
#include "state/state_file.h"

static Situation
situation_without_boot(const ServerState *state)
{
	const ServerSettings *settings = &state->settings;
	Situation situation = {.named_machine_id = NO_MACHINE_ID,
						   .pin = settings->machine_id,
						   .region = settings->region,
						   .layout = settings->layout,
						   .max_lead_ms = settings->max_clock_lead_us / 1000,
						   .has_coordinator = settings->coordinator_hash != 0,
						   .lease_ttl_ms = settings->lease_ttl_ms,
						   .self = identity_of_server(),
						   .lease_vetted = state->lease_vetted,
						   .now_ms = clock_wall_ms(),
						   .allocate = palloc0};

	window_describe(&state->generator, &situation);
	return situation;
}

Situation
situation_of(const ServerState *state)
{
	Situation situation = situation_without_boot(state);

	situation.boot = identity_of_boot(&situation.self);
	return situation;
}

Assessment
assess(const ServerState *state, LeaseRows rows, Command command,
	   int32 named_machine_id)
{
	Assessment result = {.situation = situation_without_boot(state),
						 .record = state_file_read(&state->settings.layout)};
	Situation *situation = &result.situation;
	Horizon *current = record_horizon(&result.record, result.record.machine_id);
	Horizon on_disk = current ? *current : (Horizon){0};

	/* It only tells whose a lease is, and each new session would pay for it. */
	if (result.record.lease.boot != 0)
		situation->boot = identity_of_boot(&situation->self);

	situation->command = command;
	situation->named_machine_id = named_machine_id;
	situation->rows = rows;
	random_fill(&situation->random, sizeof(situation->random));
	result.decision = decide(situation, &result.record);

	if (result.decision.machine_id == on_disk.machine_id)
		result.horizon_ms = on_disk.until_ms;
	return result;
}

bool
assessment_calls_for_change(const Assessment *assessment,
							const ServerState *state)
{
	return window_must_change(&state->generator, state->window_open,
							  &assessment->situation, &assessment->decision);
}
