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

Assessment
assess(const ServerState *state, LeaseRows rows, Command command,
	   int32 named_machine_id)
{
	const ServerSettings *settings = &state->settings;
	Assessment result = {
		.situation = {.command = command,
					  .named_machine_id = named_machine_id,
					  .pin = settings->machine_id,
					  .region = settings->region,
					  .layout = settings->layout,
					  .self = identity_of_server(),
					  .rows = rows,
					  .max_lead_ms = settings->max_clock_lead_us / 1000,
					  .now_ms = clock_wall_us() / 1000,
					  .allocate = palloc0},
		.record = state_file_read(&settings->layout)};
	Situation *situation = &result.situation;
	Horizon *current = record_horizon(&result.record, result.record.machine_id);
	Horizon on_disk = current ? *current : (Horizon){0};

	window_describe(&state->generator, situation);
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
