/*
 * refusals.c
 *	  Each refusal must have a cause that the oracle can see for itself.
 *
 * The functions below give the causes that allow each kind of refusal, and any
 * other refusal fails the run.  A server that runs ahead may wait for at most a
 * tick, unless it was given an ID from the future.  The run prints how often
 * each kind came up.
 */
#include "refusals.h"

#include <stdio.h>

#include "ledger.h"
#include "sightings.h"

const char *const refusal_names[REFUSAL_COUNT] = {
	[REFUSAL_PIN_HELD] = "another server holds the pin",
	[REFUSAL_LAYOUT_CHANGED] = "the layout has changed",
	[REFUSAL_NO_LEASE] = "there is no lease",
	[REFUSAL_LEASE_ENDED] = "the lease has ended",
	[REFUSAL_WRITE_FAILED] = "the state file cannot be written",
	[REFUSAL_STANDBY] = "the server is an embedded standby",
	[REFUSAL_SETTINGS] = "the settings are invalid",
	[REFUSAL_FILE_LOST] = "a pinned server's state file is lost",
	[REFUSAL_FILE_DAMAGED] = "a pinned server's state file is damaged",
	[REFUSAL_CLOCK_OUTSIDE] = "the clock is outside the layout",
	[REFUSAL_TICKS_USED_UP] = "the layout's ticks are used up",
	[REFUSAL_GIVEN_ID] = "the given ID is from the future",
	[REFUSAL_NONE_FREE] = "every machine ID may be in use",
	[REFUSAL_CLOCK_BEHIND] = "the clock is behind a server set to refuse"};

static void
count(const Server *server, Refusal refusal, bool is_allowed)
{
	char problem[100];

	tally->refusals[refusal]++;
	if (is_allowed)
		return;
	(void) snprintf(problem, sizeof(problem), "it wrongly refuses because %s",
					refusal_names[refusal]);
	fail(server, problem);
}

void
count_failed_write(void)
{
	tally->refusals[REFUSAL_WRITE_FAILED]++;
}

void
judge_damage(const Server *server)
{
	count(server, REFUSAL_FILE_DAMAGED,
		  is_pinned(server) && server->disk.visible.is_torn);
}

static bool
settings_are_invalid(const Server *server)
{
	const Layout *layout = layout_in_use(server);

	return is_pinned(server)
			   ? server->settings.pin > max_of_bits(layout->machine_bits)
			   : server->settings.region > max_of_bits(layout->region_bits);
}

static bool
has_met_another_layout(Server *server, const Session *session)
{
	const ClaimRows tables[] = {database_of(server, session)->rows,
								session->uncommitted_rows};

	for (size_t t = 0; t < COUNT_OF(tables); t++)
	{
		for (int i = 0; i < tables[t].count; i++)
		{
			if (!layout_equal(&tables[t].items[i].layout,
							  layout_in_use(server)))
				return true;
		}
	}
	return server->disk.visible.history.layouts &
		   ~(1U << server->settings.layout);
}

/* Has the server claimed it, while the file's last user of it is no closer? */
static bool
horizon_is_lost(const Sighting *seen, const Server *server, int32_t machine_id,
				HolderMatch close_enough)
{
	const Sighting *last = last_choice(seen, machine_id);

	return is_sighted(seen, server, machine_id, HOLDER_SELF) &&
		   (last == NULL ||
			holder_match(&server->holder, &last->holder) > close_enough);
}

static bool
all_may_be_in_use(Server *server, const Session *session, const Sighting *seen)
{
	MachineRange range = allowed_range(server);

	if (is_pinned(server) || has_unclaimed_id(seen, server))
		return false;
	for (int32_t machine_id = range.first; machine_id <= range.last;
		 machine_id++)
	{
		if (range.first != range.last &&
			!was_last_in_use(server, session, machine_id) &&
			!horizon_is_lost(seen, server, machine_id, HOLDER_SELF))
			return false;
	}
	return true;
}

static bool
may_need_lease(const Server *server)
{
	return server->settings.has_coordinator ||
		   server->disk.visible.history.has_called;
}

void
judge_choice(Server *server, const Session *session, const Choice *choice)
{
	ChoiceResult result = choice->result;
	int32_t pin = server->settings.pin;

	if (result == CHOICE_STANDBY)
		count(server, REFUSAL_STANDBY,
			  server->role == ROLE_STANDBY &&
				  !server->settings.has_coordinator);
	else if (result == CHOICE_LAYOUT_CONFLICT)
		count(server, REFUSAL_LAYOUT_CHANGED,
			  has_met_another_layout(server, session));
	else if (result == CHOICE_NO_LEASE)
		count(server, REFUSAL_NO_LEASE, may_need_lease(server));
	else if (result == CHOICE_HELD_BY_OTHER)
		count(server, REFUSAL_PIN_HELD,
			  is_sighted(sightings_of(server, session), server, pin,
						 HOLDER_OTHER));
	else if (result == CHOICE_HORIZON_LOST)
		count(server, REFUSAL_FILE_LOST,
			  horizon_is_lost(sightings_of(server, session), server, pin,
							  HOLDER_PREDECESSOR));
	else if (result == CHOICE_NONE_FREE)
		count(
			server, REFUSAL_NONE_FREE,
			all_may_be_in_use(server, session, sightings_of(server, session)));
	else
		count(server, REFUSAL_SETTINGS, settings_are_invalid(server));
}

/* Would an ID after the given one need a tick that has not come yet? */
static bool
given_id_is_ahead(const Server *server, const IdRequest *request)
{
	const Layout *layout = layout_in_use(server);
	int64_t now_us = request->now_us;

	return request->after_id > world.oracle->last_id(server) &&
		   (!is_within_layout(server, now_us) ||
			id_time_ms(layout, request->after_id) + layout->tick_ms >
				(now_us + request->max_lead_us) / 1000);
}

void
judge_step(const Server *server, const IdRequest *request, const Step *step)
{
	const Layout *layout = layout_in_use(server);
	bool runs_ahead = server->settings.runs_ahead;
	bool is_outside = !is_within_layout(server, request->now_us);

	if (step->result == STEP_WAIT && runs_ahead &&
		step->wait_us > layout->tick_ms * INT64_C(1000) &&
		!given_id_is_ahead(server, request))
		fail(server, "a call waits for more than a tick");

	if (step->result == STEP_LEASE_ENDED)
		count(server, REFUSAL_LEASE_ENDED, may_need_lease(server));
	else if (step->result == STEP_WAIT_TOO_LONG &&
			 step->cause == CAUSE_GIVEN_ID)
		count(server, REFUSAL_GIVEN_ID, given_id_is_ahead(server, request));
	else if (step->result == STEP_WAIT_TOO_LONG)
		count(server, REFUSAL_CLOCK_BEHIND,
			  !runs_ahead && step->ahead_us > request->max_wait_us);
	else if (step->result == STEP_LAYOUT_ENDED && step->position != 0)
		count(server, REFUSAL_TICKS_USED_UP,
			  world.furthest_ms >= layout_last_tick_ms(layout));
	else if (step->result == STEP_BEFORE_EPOCH ||
			 step->result == STEP_LAYOUT_ENDED)
		count(server, REFUSAL_CLOCK_OUTSIDE,
			  is_outside &&
				  (!runs_ahead || world.oracle->last_id(server) == NO_ID));
}
