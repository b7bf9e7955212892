/*
 * operator.c
 *	  The remedies of docs/reference.md, with the care that they ask for.
 *
 * At the end of an embedded world, following the hints must bring IDs back on
 * every primary whose layout has room for its clock and its IDs.
 */
#include "operator.h"

#include "disk.h"
#include "ledger.h"
#include "oracle.h"

/* Each attempt can meet a failed write or a crash, so this is generous. */
#define MAX_ATTEMPTS 100

static void
run_command(Server *server, Session *session, Command command,
			int32_t machine_id)
{
	if (!session->read_only)
		(void) session_check(server, session, command, machine_id);
}

/*
 * Stops the other holders for good.  Unless the database has all their IDs, it
 * also sets the clock past those.
 */
static void
take_over(Server *server, Session *session, int32_t machine_id)
{
	int64_t lag_us =
		(oracle_last_id_ms(machine_id) + 1) * 1000 - clock_us(server);

	for (Server *other = world.servers; other < world.servers + SERVER_COUNT;
		 other++)
	{
		if (other != server && other->role != ROLE_NONE &&
			oracle_may_return_to(other, machine_id))
		{
			trace(other, "is stopped for good");
			server_crash(other, false);
			other->role = ROLE_STOPPED_FOR_GOOD;
		}
	}
	oracle_others_stopped(server, machine_id);
	if (lag_us > 0 && oracle_database_has_all(server, session, machine_id))
		tally->early_take_overs++;
	else if (lag_us > 0)
		server->clock_offset_us += lag_us;
	run_command(server, session, COMMAND_TAKE_OVER, machine_id);
}

static void
pin_another(Server *server)
{
	Settings settings = server->settings;

	settings.pin = random_pin(layout_in_use(server));
	settings.region = ANY_REGION;
	server_reload(server, settings);
}

static void
remedy_refusal(Server *server, Session *session, const Choice *choice)
{
	ChoiceResult result = choice->result;

	if (result == CHOICE_LAYOUT_CONFLICT)
		run_command(server, session, COMMAND_ACCEPT_LAYOUT, NO_MACHINE_ID);
	else if (result == CHOICE_NONE_FREE && choice_allowed_count(choice) > 0)
		take_over(server, session,
				  (int32_t) dice_between(&world.dice, choice->allowed.first,
										 choice->allowed.last));
	else if ((result == CHOICE_HELD_BY_OTHER ||
			  result == CHOICE_HORIZON_LOST) &&
			 !dice_one_in(&world.dice, 3))
		take_over(server, session, choice->machine_id);
	else
		pin_another(server);
}

static void
remedy_clock_behind(Server *server, Session *session, int64_t wait_us)
{
	if (dice_one_in(&world.dice, 2))
	{
		server->clock_offset_us += wait_us;
		return;
	}
	if (server->settings.pin != NO_MACHINE_ID)
		pin_another(server);
	run_command(server, session, COMMAND_SWITCH, NO_MACHINE_ID);
}

void
operator_follow_hint(Server *server, Session *session, const Attempt *attempt)
{
	if (attempt->result == ATTEMPT_BUSY)
		server_finish_write(server);
	else if (attempt->result == ATTEMPT_WAIT)
		world_pass_time(attempt->wait_us);
	else if (attempt->result == ATTEMPT_CLOCK_BEHIND)
		remedy_clock_behind(server, session, attempt->wait_us);
	else if (attempt->result == ATTEMPT_OUTSIDE_LAYOUT)
		server->clock_offset_us = 0;
	else if (attempt->result == ATTEMPT_DAMAGED)
		disk_remove_file(&server->disk);
	else if (attempt->result == ATTEMPT_REFUSED)
		remedy_refusal(server, session, &attempt->choice);
}

static void
restore_service(Server *server, Session *session)
{
	for (int i = 0; i < MAX_ATTEMPTS; i++)
	{
		Attempt attempt;

		if (!server->running)
			server_start(server);
		server_finish_write(server);
		session_end_transaction(server, session, true);
		attempt = session_draw(server, session, 1, NO_ID);
		oracle_check_generators();

		/* Outside the layout, the remedy is one that this world lacks. */
		if (attempt.result == ATTEMPT_DONE ||
			attempt.result == ATTEMPT_OUTSIDE_LAYOUT)
			return;
		operator_follow_hint(server, session, &attempt);
	}
	fail(server, "following the hints does not bring IDs back");
}

void
operator_restore_service(void)
{
	for (int i = 0; i < SERVER_COUNT; i++)
	{
		Server *server = &world.servers[i];

		trace(server, "is to be put back in service");
		for (int j = 0; j < DATABASE_COUNT && server->role == ROLE_PRIMARY; j++)
			restore_service(server, &server->memory.sessions[j]);
	}
}
