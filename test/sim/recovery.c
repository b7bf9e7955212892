/*
 * recovery.c
 *	  Starts every server as a member, and then only lets time pass.  Clocks
 *	  stay apart, but none stays a year ahead.
 *
 * Every server that has room must then get IDs.  Only one that ran a year ahead
 * without a lease gets an operator's help.  No wrong clock may have made a
 * machine ID unusable, and none may stay held for good by a server that could
 * give it back.
 *
 * Last, one member's clock steps back by up to an hour, and the member must go
 * on under load and through a restart.
 */
#include "recovery.h"

#include "fleet_config.h"
#include "disk.h"
#include "fleet_events.h"
#include "fleet_oracle.h"
#include "lease_oracle.h"
#include "keeper.h"
#include "ledger.h"
#include "server.h"

/* For the old leases, for a hold, and for the floor of the new lease. */
#define PATIENCE_IN_LEASES 4

#define ROUNDS_PER_TTL 4

/* For the first call, the horizon, and the start of a tick. */
#define ATTEMPTS_PER_DRAW 3

/* A step back of an hour is promised to a clock that was this near. */
#define GOOD_CLOCK_US (5 * MS_PER_MINUTE * 1000)

#define MAX_TICKS_PER_ROUND 16

static void
end_faults(Server *server)
{
	Settings settings = server->settings;
	StateFile file;

	if (is_a_year_ahead(server))
		server->clock_offset_us = 0;
	if (!disk_read(&server->disk.visible, layout_in_use(server), &file))
		start_afresh(server);
	if (!server->running)
		server_start(server);
	if (server->history.ran_ahead)
		server->history.barred_from |= server->history.embedded_on;
	server->is_frozen = false;
	settings.has_coordinator = true;
	server_reload(server, settings);
}

/* Only a clock that has leapt can have set such a time. */
static bool
is_after_a_leap(int64_t time_ms)
{
	return time_ms > world.now_us / 1000 + YEAR_US / 2000;
}

/* Only a server that needed no lease can have stamped so far ahead. */
static void
check_nothing_is_after_a_leap(void)
{
	const Table *table = &coordinator.table;

	if (is_after_a_leap(table->hold.expires_ms))
		fail(NULL, "a wrong clock has left a hold behind");
	for (int i = 0; i < MACHINE_ID_COUNT; i++)
	{
		const LeaseRow *row = &table->leases[i];

		if (row->claim.until_ms != FOREVER_MS &&
			(is_after_a_leap(row->expires_ms) ||
			 (is_after_a_leap(row->claim.until_ms) &&
			  !table->true_leases[i]->was_for_good)))
			fail(NULL, "a wrong clock has made a machine ID unusable");
	}
}

/*
 * Every server has joined again, and must have released each machine ID that it
 * reserved for good.  The exception is a lease that a late request acquired and
 * another reserved, of which the server cannot know.
 */
static void
check_nothing_is_leaked(const Server *server)
{
	const Table *table = &coordinator.table;
	Caller self = caller_of(server);

	if (fleet_config.has_restores || fleet_config.has_memory_clones ||
		server->history.ran_ahead)
		return;
	for (int i = 0; i < MACHINE_ID_COUNT; i++)
	{
		if (table->leases[i].claim.until_ms == FOREVER_MS &&
			!table->true_leases[i]->is_from_stray &&
			memcmp(&table->true_leases[i]->reserver, &self, sizeof(Caller)) ==
				0)
			fail(server, "a machine ID stays held for good in its name");
	}
}

static bool
has_token_of(const Server *server, const LeaseRow *row)
{
	StateFile file;

	return server->running && token_is_set(&row->token) &&
		   disk_read(&server->disk.visible, layout_in_use(server), &file) &&
		   file.lease.boot == server->boot &&
		   token_equal(&file.lease.token, &row->token);
}

static bool
is_open_to(const Server *server, int32_t machine_id)
{
	const LeaseRow *row = &coordinator.table.leases[machine_id];

	if ((server->history.barred_from & 1U << machine_id) ||
		is_after_a_leap(row->claim.until_ms))
		return false;
	for (int i = 0; i < SERVER_COUNT; i++)
	{
		if (server != &world.servers[i] && has_token_of(&world.servers[i], row))
			return false;
	}
	return true;
}

static bool
has_room(const Server *server)
{
	MachineRange range = allowed_range(server);

	for (int32_t machine_id = range.first; machine_id <= range.last;
		 machine_id++)
	{
		if (!is_open_to(server, machine_id))
			continue;
		trace(server, "has room on machine ID %d", machine_id);
		return true;
	}
	return false;
}

static bool
gets_an_id(Server *server)
{
	for (int i = 0; i < ATTEMPTS_PER_DRAW; i++)
	{
		Attempt attempt =
			session_draw(server, &server->memory.sessions[0], 1, NO_ID);

		server_finish_write(server);
		if (attempt.result == ATTEMPT_DONE)
			return true;
		if (attempt.result == ATTEMPT_WAIT &&
			attempt.wait_us <= layout_in_use(server)->tick_ms * INT64_C(1000))
			return true;

		/* Its own IDs are a year ahead, which does take an operator. */
		if (server->history.ran_ahead &&
			is_after_a_leap(server->memory.generator.floor_ms))
			switch_lease(server);
	}
	return false;
}

/* Returns a server that has room and gets no ID, or NULL. */
static const Server *
let_a_round_pass(void)
{
	const Server *waiting = NULL;

	world_pass_time(fleet_config.short_ttl_ms * 1000 / ROUNDS_PER_TTL);
	for (int i = 0; i < SERVER_COUNT; i++)
	{
		if (world.servers[i].running)
			keeper_do_round(&world.servers[i]);
	}
	for (int i = 0; i < SERVER_COUNT; i++)
	{
		Server *server = &world.servers[i];

		if (server->running && !gets_an_id(server) && has_room(server))
			waiting = server;
	}
	fleet_oracle_check_generators();
	return waiting;
}

static bool
gets_ids_after_renewal(Server *server)
{
	keeper_do_round(server);
	return session_gets_ids(server, &server->memory.sessions[0], INT32_MAX);
}

/*
 * Uses up the ticks of one round, or as many as a world can afford.  The wait
 * for a tick can outlast a short lease, so a call may need a second renewal.
 */
static void
load_for_a_round(Server *server)
{
	int64_t round_us = server->settings.lease_ttl_ms * 1000 / ROUNDS_PER_TTL;
	int64_t until_us = world.now_us + round_us;

	for (int i = 0; i < MAX_TICKS_PER_ROUND && world.now_us < until_us; i++)
	{
		if (gets_ids_after_renewal(server))
			continue;
		if (!gets_ids_after_renewal(server))
			fail(server, "a member gets no ID after a step back");
	}
	if (world.now_us < until_us)
		world_pass_time(until_us - world.now_us);
}

static void
restart(Server *server)
{
	if (dice_one_in(&world.dice, 2))
		keeper_shut_down(server);
	while (keeper_is_calling(server))
		keeper_step(server);
	server_crash(server, false);
	server_start(server);
}

/* The member must go on for two leases under load, and through a restart. */
static void
step_back(Server *server)
{
	int restart_round = dice_below(&world.dice, 3 * ROUNDS_PER_TTL);

	if (!server->running || !server->settings.runs_ahead ||
		coordinator.table.hold.expires_ms > coordinator_clock_ms() ||
		coordinator.clock_offset_us - server->clock_offset_us > GOOD_CLOCK_US ||
		!session_gets_ids(server, &server->memory.sessions[0], 1))
		return;
	trace(server, "has its clock stepped back");
	server->clock_offset_us -= dice_edgy(&world.dice, 0, MS_PER_HOUR) * 1000;
	for (int round = 0; round < 2 * ROUNDS_PER_TTL; round++)
	{
		if (round == restart_round)
			restart(server);
		load_for_a_round(server);
		fleet_oracle_check_generators();
	}
	tally->scenarios++;
}

void
recovery_await(void)
{
	int64_t deadline_us =
		world.now_us + PATIENCE_IN_LEASES * longest_lease_ms() * 1000;

	trace(NULL, "the faults are over");
	world.faults_are_over = true;
	coordinator.is_down = false;
	if (coordinator.clock_offset_us == YEAR_US)
		coordinator.clock_offset_us = 0;
	for (int i = 0; i < SERVER_COUNT; i++)
	{
		if (world.servers[i].role != ROLE_NONE)
			end_faults(&world.servers[i]);
	}

	/* Service must outlast a lease, to show that renewals work. */
	for (int good_rounds = 0; good_rounds <= ROUNDS_PER_TTL;)
	{
		const Server *waiting = let_a_round_pass();

		good_rounds = waiting == NULL ? good_rounds + 1 : 0;
		if (waiting != NULL && world.now_us > deadline_us)
			fail(waiting, "it gets no ID although there is room");
	}
	check_nothing_is_after_a_leap();
	for (int i = 0; i < SERVER_COUNT; i++)
		check_nothing_is_leaked(&world.servers[i]);
	step_back(random_server());
}
