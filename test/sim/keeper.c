/*
 * keeper.c
 *	  A step stands for what the keeper does under the file lock.  A round may
 *	  begin at any time, which covers whatever its timers would choose.
 */
#include "keeper.h"

#include "coordinator.h"
#include "fleet_oracle.h"
#include "server.h"

static void
set_lease_usable(Server *server, bool is_usable)
{
	if (server->memory.lease_is_usable != is_usable)
		server_advance_generation(server);
	server->memory.lease_is_usable = is_usable;
}

static void
end_round(Server *server, bool succeeded)
{
	Keeper *keeper = &server->memory.keeper;

	keeper->call = (Call){0};
	keeper->file_in_doubt &= !succeeded;
	if (keeper->shutdown == SHUTDOWN_RENEWING && succeeded)
		keeper->shutdown = SHUTDOWN_RELEASING;
	else if (keeper->shutdown != SHUTDOWN_NONE)
		*keeper = (Keeper){0};
	else if (!keeper->file_in_doubt)
		set_lease_usable(server, true);
}

static void
end_round_in_error(Server *server)
{
	server->memory.keeper.file_in_doubt = true;
	end_round(server, false);
}

/* Returns false if the file is damaged. */
static bool
lock_and_read(Server *server, ServerFacts *facts, StateFile *file)
{
	server_finish_write(server);
	*facts = server_facts(server);
	return server_read(server, file);
}

static Token
random_token(void)
{
	uint64_t bits = dice_bits(&world.dice);
	Token token = {.bytes[TOKEN_SIZE - 1] = 1};

	for (int i = 0; i < 8; i++)
		token.bytes[i] = (uint8_t) (bits >> 8 * i);
	return token;
}

static void
begin_request(Server *server)
{
	Keeper *keeper = &server->memory.keeper;
	Token token = random_token();
	ServerFacts facts;
	StateFile file;
	LeaseRequestKind kind;
	FileHistory history;

	if (!lock_and_read(server, &facts, &file))
		return end_round_in_error(server);
	kind = keeper->shutdown == SHUTDOWN_RELEASING
			   ? lease_request_at_shutdown(&facts, &file)
			   : lease_request_next(&facts, &file);
	if (kind == REQUEST_NONE ||
		keeper->request_count++ == MAX_REQUESTS_PER_ROUND)
		return end_round(server, true);

	if (lease_request_shortens_lease(kind, &file))
	{
		server_stop_generator(server);
		facts_note_generator(&server->memory.generator, &facts);
	}
	keeper->call =
		(Call){.request = lease_request_prepare(kind, &facts, &token, &file),
			   .caller = caller_of(server)};
	trace(server, "prepares request %d", kind);
	history = fleet_oracle_prepared(server, &keeper->call.request);
	if (!server_write(server, &file, &history))
		end_round_in_error(server);
}

/* Returns false after an error. */
static bool
conclude(Server *server, const Call *call)
{
	ServerFacts facts;
	StateFile file;
	FileHistory history;
	bool only_grows;

	if (!lock_and_read(server, &facts, &file))
		return false;
	history = fleet_oracle_replied(server, &file, call);
	only_grows = lease_request_conclude(
		&call->request, call->result == CALL_LEASED ? &call->reply : NULL,
		&facts, &file);
	if (!only_grows)
	{
		set_lease_usable(server, false);
		server_stop_generator(server);
	}
	if (!server_write(server, &file, &history))
		return false;
	if (only_grows)
		generator_follow_lease(&server->memory.generator, &file.lease);
	set_lease_usable(server, true);
	return true;
}

static void
take_reply(Server *server)
{
	const Call *call = &server->memory.keeper.call;

	trace(server, "gets result %d", call->result);
	if (call->result == CALL_ERROR)
		end_round(server, false);
	else if (!conclude(server, call))
		end_round_in_error(server);
	else if (call->result == CALL_LEASED)
		end_round(server, true);
	else
		begin_request(server);
}

static void
connect_and_begin(Server *server)
{
	server->memory.keeper.request_count = 0;
	if (coordinator.is_down)
		end_round(server, false);
	else
		begin_request(server);
}

static void
release_if_renewed(Server *server)
{
	if (server->running && !keeper_is_calling(server) &&
		server->memory.keeper.shutdown == SHUTDOWN_RELEASING)
		connect_and_begin(server);
}

/* A new keeper needs the setting to know where the coordinator is. */
static void
begin_round(Server *server)
{
	Keeper *keeper = &server->memory.keeper;
	ServerFacts facts = server_facts(server);
	StateFile file;

	keeper->is_running |= facts.has_coordinator;
	if (keeper->is_running && !server_read(server, &file))
		end_round_in_error(server);
	else if (keeper->is_running &&
			 lease_request_next(&facts, &file) != REQUEST_NONE)
		connect_and_begin(server);
	else
	{
		set_lease_usable(server, false);
		*keeper = (Keeper){0};
	}
}

void
keeper_step(Server *server)
{
	Call *call = &server->memory.keeper.call;

	if (!keeper_is_calling(server))
		begin_round(server);
	else if (call->result != CALL_PENDING)
		take_reply(server);
	else if (coordinator.is_down)
		end_round(server, false);
	else
		coordinator_reply(call);
	release_if_renewed(server);
}

void
keeper_do_round(Server *server)
{
	do
		keeper_step(server);
	while (keeper_is_calling(server));
}

void
keeper_time_out(Server *server)
{
	if (keeper_is_calling(server))
		end_round(server, false);
}

void
keeper_take_too_long(Server *server)
{
	if (keeper_is_calling(server) &&
		server->memory.keeper.shutdown == SHUTDOWN_NONE)
		set_lease_usable(server, true);
}

void
keeper_shut_down(Server *server)
{
	Keeper *keeper = &server->memory.keeper;
	ServerFacts facts;
	StateFile file;

	if (!keeper->is_running || keeper->shutdown != SHUTDOWN_NONE)
		return;
	keeper->shutdown = SHUTDOWN_RENEWING;
	if (lock_and_read(server, &facts, &file) &&
		lease_request_at_shutdown(&facts, &file) != REQUEST_NONE)
		connect_and_begin(server);
	else
		end_round(server, false);
	release_if_renewed(server);
}

bool
keeper_give_up_lease(Server *server)
{
	ServerFacts facts;
	StateFile file;

	if (coordinator.is_down || !lock_and_read(server, &facts, &file))
		return false;
	server_stop_generator(server);
	file.lease.given_up = true;
	return server_write(server, &file, &server->disk.visible.history);
}
