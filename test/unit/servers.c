/*
 * servers.c
 *	  Model servers that need no lease, and their databases.
 */
#include "servers.h"

const Holder original = {1, 10, 100};
const Holder new_timeline = {2, 10, 100};
const Holder new_container = {3, 10, 300};
const Holder reseeded_container = {4, 40, 300};
const Holder copy = {5, 50, 500};
const Holder second_copy = {6, 60, 600};

Server
new_server(Holder self, int32_t pin, const char *layout)
{
	Server server = {.facts = {.named_machine_id = NO_MACHINE_ID,
							   .pin = pin,
							   .region = ANY_REGION,
							   .layout = layout_of(layout),
							   .runs_ahead = true,
							   .self = self,
							   .now_ms = NOW_MS,
							   .allocate = test_allocate}};

	server.file = state_file_blank(&server.facts.layout);
	return server;
}

static StateFile
reread(const StateFile *file)
{
	uint8_t *bytes = test_allocate(state_file_size(file));
	StateFile result = {0};

	state_file_encode(file, bytes);
	CHECK_EQUAL(
		state_file_decode(bytes, state_file_size(file), &result, test_allocate),
		DECODE_OK);
	return result;
}

Server
copy_of(const Server *server, Holder self)
{
	Server result = *server;

	result.facts.self = self;
	return result;
}

Choice
choose_once(Server *server, Database *database, Command command)
{
	ServerFacts facts = server->facts;
	StateFile file = reread(&server->file);
	Choice choice;

	facts.command = command;
	facts.rows = (ClaimRows){database->rows, database->count};
	facts.record = database->record;
	choice = choose_machine_id(&facts, &file);
	if (choice.file_changed)
		server->file = file;
	for (int i = 0; i < choice.new_rows.count; i++)
		database->rows[database->count++] = (ClaimRow){
			choice.new_rows.items[i], facts.layout, choice.layout_term, NULL};
	return choice;
}

Choice
run(Server *server, Database *database, Command command)
{
	Choice choice = choose_once(server, database, command);
	Choice again;

	server->facts.named_machine_id = NO_MACHINE_ID;
	if (!choice_succeeded(&choice))
		return choice;

	again = choose_once(server, database, COMMAND_CHECK);
	CHECK_EQUAL(again.result, CHOICE_KEPT);
	CHECK_EQUAL(again.machine_id, choice.machine_id);
	CHECK_EQUAL(again.floor_ms, choice.floor_ms);
	CHECK_EQUAL(again.new_rows.count, 0);
	CHECK(!choose_once(server, database, COMMAND_CHECK).file_changed);
	return choice;
}

Choice
check(Server *server, Database *database)
{
	return run(server, database, COMMAND_CHECK);
}

void
issue_until(Server *server, int64_t until_ms)
{
	server->file = reread(&server->file);
	state_file_horizon(&server->file, server->file.machine_id)->until_ms =
		until_ms;
	clock_history_note(&server->file.clock, server->facts.now_ms);
}
