/*
 * leap.c
 *	  The oracles excuse a server that stays ahead, so this checks the return.
 *
 * An automatic server must return from a leap by itself, with one change of
 * machine ID.
 */
#include "leap.h"

#include "ledger.h"
#include "server.h"
#include "sightings.h"

int64_t
random_leap_us(void)
{
	int64_t days = dice_one_in(&world.dice, 2) ? 3 : 1000;

	return dice_edgy(&world.dice, MS_PER_DAY + MS_PER_HOUR, days * MS_PER_DAY) *
		   1000;
}

/* Sessions check before any of them draws, as they do under load. */
static bool
all_draw_near_the_clock(Server *server)
{
	Memory *memory = &server->memory;

	for (int i = 0; i < SESSION_COUNT; i++)
	{
		session_end_transaction(server, &memory->sessions[i], true);
		(void) session_check(server, &memory->sessions[i], COMMAND_CHECK,
							 NO_MACHINE_ID);
	}
	for (int i = 0; i < SESSION_COUNT; i++)
	{
		if (!session_gets_ids(server, &memory->sessions[i], 1) ||
			id_time_ms(layout_in_use(server), memory->last_handed_out) >
				clock_ms(server) + 10 * MS_PER_MINUTE)
			return false;
	}
	return true;
}

static bool
should_return(Server *server, int64_t leap_us)
{
	server_finish_write(server);
	return !is_pinned(server) && server->settings.runs_ahead &&
		   clock_ms(server) >= CLOCK_SET_FROM_MS &&
		   is_within_layout(server, clock_us(server)) &&
		   is_within_layout(server, clock_us(server) + leap_us) &&
		   all_draw_near_the_clock(server) &&
		   clock_ms(server) >= server->disk.visible.history.clock.highest_ms &&
		   has_unclaimed_id(server->disk.visible.history.sightings, server);
}

static void
leap(Server *server, int64_t leap_us)
{
	int64_t taken = tally->machine_ids_taken;

	server->clock_offset_us += leap_us;
	if (!all_draw_near_the_clock(server))
		fail(server, "it gets no ID after a leap");
	server->clock_offset_us -= leap_us;
	if (dice_one_in(&world.dice, 2))
	{
		server_crash(server, false);
		server_start(server);
	}
	else if (!session_gets_ids(server, random_session(server), 1) ||
			 tally->machine_ids_taken == taken)
		fail(server, "a session that has checked does not return from a leap");

	if (!all_draw_near_the_clock(server))
		fail(server, "it does not return from a leap");
	if (tally->machine_ids_taken != taken + 1)
		fail(server, "the return from a leap takes more than one machine ID");
	server->disk.visible.history.clock.highest_ms = clock_ms(server);
	tally->scenarios++;
}

void
leap_and_return(Server *server)
{
	int64_t leap_us = random_leap_us();

	world.faults_are_over = true;
	if (should_return(server, leap_us))
		leap(server, leap_us);
	world.faults_are_over = false;
}
