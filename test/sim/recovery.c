/*
 * recovery.c
 *	  Starts every server as a member, and then only lets time pass.  Clocks
 *	  stay apart, but none stays a year ahead.
 */
#include "recovery.h"

#include "fleet_config.h"
#include "disk.h"
#include "fleet_events.h"
#include "fleet_oracle.h"
#include "lease_oracle.h"
#include "keeper.h"
#include "server.h"

/* For the old leases, for a hold, and for the floor of the new lease. */
#define PATIENCE_IN_LEASES 4

#define ROUNDS_PER_TTL 4

/* For the first call, the horizon, and the start of a tick. */
#define ATTEMPTS_PER_DRAW 3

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
is_far_ahead(int64_t time_ms)
{
	return time_ms > world.now_us / 1000 + YEAR_US / 2000;
}

/* Only a server that needed no lease can have stamped so far ahead. */
static void
check_nothing_is_far_ahead(void)
{
	const Table *table = &coordinator.table;

	if (is_far_ahead(table->hold.expires_ms))
		fail(NULL, "a wrong clock has left a hold behind");
	for (int i = 0; i < MACHINE_ID_COUNT; i++)
	{
		const ClaimRow *row = &table->leases[i];

		if (row->claim.until_ms != FOREVER_MS &&
			(is_far_ahead(row->expires_ms) ||
			 (is_far_ahead(row->claim.until_ms) &&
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
has_token_of(const Server *server, const ClaimRow *row)
{
	StateFile file;

	return server->running && token_is_set(&row->token_hash) &&
		   disk_read(&server->disk.visible, layout_in_use(server), &file) &&
		   file.lease.boot == server->boot &&
		   token_equal(&file.lease.token, &row->token_hash);
}

static bool
is_open_to(const Server *server, int32_t machine_id)
{
	const ClaimRow *row = &coordinator.table.leases[machine_id];

	if ((server->history.barred_from & 1U << machine_id) ||
		is_far_ahead(row->claim.until_ms))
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
		if (server->history.ran_ahead && attempt.wait_us > YEAR_US / 2)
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
	check_nothing_is_far_ahead();
	for (int i = 0; i < SERVER_COUNT; i++)
		check_nothing_is_leaked(&world.servers[i]);
}
