/*
 * order.c
 *	  The order of IDs may be given up only by a switch, or by the day's rule.
 *	  This file has its own idea of a day and of a leap, so that a fault in
 *	  clock_history.c cannot excuse itself.
 *
 * Otherwise an ID must be above those in its database, whoever drew them.  Load
 * must never take IDs further ahead of the clock.
 */
#include "order.h"

#include "disk.h"
#include "ledger.h"

#define YEAR_2025_MS INT64_C(1735689600000)

FileHistory
order_note_clock(const Server *server)
{
	FileHistory history = server->disk.visible.history;
	ClockReadings *clock = &history.clock;
	int64_t now_ms = clock_ms(server);

	if (now_ms < YEAR_2025_MS)
		return history;
	if (clock->last_ms == 0 || now_ms < clock->lowest_ms)
		clock->lowest_ms = now_ms;
	clock->has_leapt |= now_ms - clock->lowest_ms > MS_PER_DAY;
	raise_to(&clock->highest_ms, now_ms);
	clock->last_ms = now_ms;
	return history;
}

/* Could the clock be back from a leap, for all that the server has seen? */
static bool
may_be_back(const Server *server)
{
	const ClockReadings *clock = &server->disk.visible.history.clock;

	return clock->has_leapt &&
		   clock_ms(server) + MS_PER_MINUTE >= clock->lowest_ms;
}

/* Where the server's IDs would go on, before the choice. */
static int64_t
position_ms(const Server *server, const FirstCall *call)
{
	StateFile file;
	int64_t time_ms = call->facts.used_until_ms;

	(void) disk_read(&server->disk.visible, layout_in_use(server), &file);
	raise_to(&time_ms, call->facts.generator_floor_ms);
	raise_to(&time_ms, state_file_position_ms(&file));
	raise_to(&time_ms, state_file_used_until_ms(&file, file.machine_id));
	return time_ms;
}

void
order_check_choice(Server *server, const Session *session,
				   const FirstCall *call)
{
	const Choice *choice = &call->choice;
	ServerHistory *history = &server->history;
	int64_t until_ms;

	if (!choice_succeeded(choice) || !choice->gives_up_order)
		return;
	until_ms = position_ms(server, call);
	if (call->command != COMMAND_SWITCH &&
		!(server->settings.runs_ahead &&
		  until_ms - clock_ms(server) > MS_PER_DAY &&
		  (choice->in_fleet || is_pinned(server) || may_be_back(server))))
		fail(server, "it gives up the order of its IDs for no reason");

	world.oracle->commanded(server, COMMAND_SWITCH);
	if (!holder_equal(&history->gave_up_order, &server->holder))
		history->given_up_ms = 0;
	history->gave_up_order = server->holder;
	raise_to(&until_ms, database_of(server, session)->record.horizon_ms);
	raise_to(&history->given_up_ms,
			 until_ms + HORIZON_DISTANCE_MS + layout_in_use(server)->tick_ms);
}

/* By its reading the database does not exist yet, and it never read less. */
static bool
clock_is_plainly_wrong(const Server *server, const Record *record)
{
	const ClockReadings *clock = &server->disk.visible.history.clock;
	int64_t now_ms = clock_ms(server);

	return now_ms + MS_PER_MINUTE < record->created_ms &&
		   !may_be_back(server) &&
		   (clock->last_ms == 0 || now_ms - clock->lowest_ms <= MS_PER_DAY);
}

void
order_note_check(Server *server, const Session *session, const Choice *choice)
{
	Record *record = &database_of(server, session)->record;
	const ServerHistory *history = &server->history;

	if (server->role == ROLE_STANDBY)
		return;
	if ((holder_equal(&history->gave_up_order, &server->holder) &&
		 record->last_ms < history->given_up_ms) ||
		(record->horizon_ms - clock_ms(server) > MS_PER_DAY &&
		 (choice->until_ms != FOREVER_MS ||
		  !clock_is_plainly_wrong(server, record))))
		record->last_ms = 0;
}

static void
check_above_database(const Server *server, Record *record, const Run *run)
{
	const Layout *layout = layout_in_use(server);
	int64_t time_ms = id_time_ms(layout, run->first_id);

	if (record->last_ms != 0 && (record->last_layout == server->settings.layout
									 ? run->first_id <= record->last_id
									 : time_ms <= record->last_ms))
		fail(server, "an ID is not above those in its database");
	record->last_id = last_of_run(run);
	record->last_ms = time_ms;
	record->last_layout = server->settings.layout;
}

/*
 * A tick ahead of the clock is the generator's first, or else no further ahead
 * of the true time than the one before it was.
 */
static void
check_pace(Server *server, int64_t tick, int64_t clock_read_us,
		   int64_t after_id)
{
	Pace *pace = &server->memory.pace;
	int64_t start_us = layout_tick_start_ms(layout_in_use(server), tick) * 1000;
	int64_t lead_us = start_us - world.now_us;
	bool runs_ahead = start_us > clock_read_us + server->settings.max_lead_us ||
					  !is_within_layout(server, clock_read_us);
	int64_t first_tick =
		floor_tick_of(&server->memory.generator) + (after_id != NO_ID);

	if (runs_ahead && !server->settings.runs_ahead)
		fail(server, "an ID is too far ahead of the clock");
	if (pace->has_begun && tick == pace->tick)
		return;
	if (runs_ahead &&
		(pace->has_begun ? lead_us > pace->lead_us : tick > first_tick))
		fail(server, "load widens the gap to the clock");
	*pace = (Pace){true, tick, lead_us};
	tally->early_ticks += runs_ahead;
}

void
order_check_run(Server *server, const Session *session, const Run *run,
				int64_t clock_read_us, int64_t after_id)
{
	check_pace(server, layout_split(layout_in_use(server), run->first_id).tick,
			   clock_read_us, after_id);
	if (server->role != ROLE_STANDBY)
		check_above_database(server, &database_of(server, session)->record,
							 run);
}
