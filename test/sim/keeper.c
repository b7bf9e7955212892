/*
 * keeper.c
 *	  A step stands for what the keeper does under the file lock.  A round may
 *	  begin at any time, which covers whatever its timers would choose.
 */
#include "keeper.h"

#include "coordinator.h"
#include "disk.h"
#include "fleet_oracle.h"
#include "server.h"

static void
vet_lease(Server *server, bool vetted)
{
	if (server->memory.lease_vetted != vetted)
		server_advance_generation(server);
	server->memory.lease_vetted = vetted;
}

static void
end_round(Server *server, bool succeeded)
{
	Keeper *keeper = &server->memory.keeper;

	keeper->call = (Call){0};
	keeper->file_in_doubt &= !succeeded;
	if (keeper->farewell == FAREWELL_RENEWING && succeeded)
		keeper->farewell = FAREWELL_RELEASING;
	else if (keeper->farewell != FAREWELL_NONE)
		*keeper = (Keeper){0};
	else if (!keeper->file_in_doubt)
		vet_lease(server, true);
}

static void
end_round_in_error(Server *server)
{
	server->memory.keeper.file_in_doubt = true;
	end_round(server, false);
}

/* Returns false if the file is damaged. */
static bool
lock_and_read(Server *server, Situation *situation, Record *record)
{
	server_finish_write(server);
	*situation = server_situation(server);
	return disk_read(&server->disk.visible, &situation->layout, record);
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
begin_errand(Server *server)
{
	Keeper *keeper = &server->memory.keeper;
	Token token = random_token();
	Situation situation;
	Record record;
	ErrandKind kind;
	Testimony testimony;

	if (!lock_and_read(server, &situation, &record))
		return end_round_in_error(server);
	kind = keeper->farewell == FAREWELL_RELEASING
			   ? errand_last(&situation, &record)
			   : errand_next(&situation, &record);
	if (kind == ERRAND_NONE || keeper->errand_count++ == MAX_ERRANDS_PER_ROUND)
		return end_round(server, true);

	if (errand_shortens_lease(kind, &record))
	{
		server_close_window(server);
		window_describe(&server->memory.generator, &situation);
	}
	keeper->call =
		(Call){.errand = errand_prepare(kind, &situation, &token, &record),
			   .caller = caller_of(server)};
	trace(server, "prepares errand %d", kind);
	testimony = fleet_oracle_prepared(server, &keeper->call.errand);
	if (!server_write(server, &record, &testimony))
		end_round_in_error(server);
}

/* Returns false after an error. */
static bool
conclude(Server *server, const Call *call)
{
	Situation situation;
	Record record;
	Testimony testimony;
	bool only_grows;

	if (!lock_and_read(server, &situation, &record))
		return false;
	testimony = fleet_oracle_answered(server, &record, call);
	only_grows = errand_conclude(
		&call->errand, call->response == RESPONSE_TERMS ? &call->terms : NULL,
		&situation, &record);
	if (!only_grows)
	{
		vet_lease(server, false);
		server_close_window(server);
	}
	if (!server_write(server, &record, &testimony))
		return false;
	if (only_grows)
		window_extend(&server->memory.generator, &record.lease);
	vet_lease(server, true);
	return true;
}

static void
take_answer(Server *server)
{
	const Call *call = &server->memory.keeper.call;

	trace(server, "gets response %d", call->response);
	if (call->response == RESPONSE_ERROR)
		end_round(server, false);
	else if (!conclude(server, call))
		end_round_in_error(server);
	else if (call->response == RESPONSE_TERMS)
		end_round(server, true);
	else
		begin_errand(server);
}

static void
connect_and_begin(Server *server)
{
	server->memory.keeper.errand_count = 0;
	if (coordinator.is_down)
		end_round(server, false);
	else
		begin_errand(server);
}

static void
release_if_renewed(Server *server)
{
	if (server->running && !keeper_is_calling(server) &&
		server->memory.keeper.farewell == FAREWELL_RELEASING)
		connect_and_begin(server);
}

/* A new keeper needs the setting to know where the coordinator is. */
static void
attend(Server *server)
{
	Keeper *keeper = &server->memory.keeper;
	Situation situation = server_situation(server);
	Record record;

	keeper->is_running |= situation.has_coordinator;
	if (keeper->is_running &&
		!disk_read(&server->disk.visible, &situation.layout, &record))
		end_round_in_error(server);
	else if (keeper->is_running &&
			 errand_next(&situation, &record) != ERRAND_NONE)
		connect_and_begin(server);
	else
	{
		vet_lease(server, false);
		*keeper = (Keeper){0};
	}
}

void
keeper_step(Server *server)
{
	Call *call = &server->memory.keeper.call;

	if (!keeper_is_calling(server))
		attend(server);
	else if (call->response != RESPONSE_PENDING)
		take_answer(server);
	else if (coordinator.is_down)
		end_round(server, false);
	else
		coordinator_answer(call);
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
keeper_answer_slowly(Server *server)
{
	if (keeper_is_calling(server) &&
		server->memory.keeper.farewell == FAREWELL_NONE)
		vet_lease(server, true);
}

void
keeper_say_farewell(Server *server)
{
	Keeper *keeper = &server->memory.keeper;
	Situation situation;
	Record record;

	if (!keeper->is_running || keeper->farewell != FAREWELL_NONE)
		return;
	keeper->farewell = FAREWELL_RENEWING;
	if (lock_and_read(server, &situation, &record) &&
		errand_last(&situation, &record) != ERRAND_NONE)
		connect_and_begin(server);
	else
		end_round(server, false);
	release_if_renewed(server);
}

bool
keeper_give_up_lease(Server *server)
{
	Situation situation;
	Record record;

	if (coordinator.is_down || !lock_and_read(server, &situation, &record))
		return false;
	server_close_window(server);
	record.lease.given_up = true;
	return server_write(server, &record, &server->disk.visible.testimony);
}
