/*
 * machine_id_test.c
 *	  The choice of a machine ID, on model servers and databases.
 */
#include "check.h"
#include "snowflake/machine_id.h"

#define NOW_MS INT64_C(1800000000000)

static const Holder original = {1, 10, 100};
static const Holder new_timeline = {2, 10, 100};
static const Holder new_container = {3, 10, 300};
static const Holder reseeded_container = {4, 40, 300};
static const Holder copy = {5, 50, 500};
static const Holder second_copy = {6, 60, 600};

typedef struct Database
{
	ClaimRow rows[16];
	int count;
} Database;

typedef struct Server
{
	ServerFacts facts;
	StateFile file;
} Server;

static Server
new_server(Holder self, int32_t pin, const char *layout)
{
	Server server = {.facts = {.named_machine_id = NO_MACHINE_ID,
							   .pin = pin,
							   .region = ANY_REGION,
							   .layout = layout_of(layout),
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

static Server
copy_of(const Server *server, Holder self)
{
	Server result = *server;

	result.facts.self = self;
	return result;
}

static Choice
choose_once(Server *server, Database *database, Command command)
{
	ServerFacts facts = server->facts;
	StateFile file = reread(&server->file);
	Choice choice;

	facts.command = command;
	facts.rows = (ClaimRows){database->rows, database->count};
	choice = choose_machine_id(&facts, &file);
	if (choice.file_changed)
		server->file = file;
	for (int i = 0; i < choice.new_rows.count; i++)
		database->rows[database->count++] = (ClaimRow){
			choice.new_rows.items[i], facts.layout, choice.layout_term, NULL};
	return choice;
}

/*
 * Chooses as a backend does, and checks that choosing again changes nothing.
 */
static Choice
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

static Choice
check(Server *server, Database *database)
{
	return run(server, database, COMMAND_CHECK);
}

static void
issue_until(Server *server, int64_t until_ms)
{
	server->file = reread(&server->file);
	state_file_horizon(&server->file, server->file.machine_id)->until_ms =
		until_ms;
}

static void
each_holder_with_and_without_file_and_claims(int32_t pin)
{
	const struct
	{
		Holder self;
		bool has_file;
		bool has_table;
		ChoiceResult pinned;
	} cases[] = {{original, true, true, CHOICE_KEPT},
				 {original, true, false, CHOICE_KEPT},
				 {original, false, true, CHOICE_HORIZON_LOST},
				 {new_timeline, true, true, CHOICE_INHERITED},
				 {new_timeline, false, true, CHOICE_INHERITED},
				 {new_container, true, false, CHOICE_INHERITED},
				 {copy, true, true, CHOICE_HELD_BY_OTHER},
				 {copy, true, false, CHOICE_HELD_BY_OTHER},
				 {copy, false, true, CHOICE_HELD_BY_OTHER}};
	Server first = new_server(original, pin, "default");
	Database table = {0};
	Choice taken = check(&first, &table);

	CHECK_EQUAL(taken.result, pin < 0 ? CHOICE_PICKED : CHOICE_TAKEN);
	issue_until(&first, NOW_MS + 9000);

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		Server server = cases[i].has_file
							? copy_of(&first, cases[i].self)
							: new_server(cases[i].self, pin, "default");
		Database database = cases[i].has_table ? table : (Database){0};
		Choice choice = check(&server, &database);
		bool keeps = pin >= 0 || cases[i].pinned == CHOICE_KEPT;
		int64_t kept_from_ms = cases[i].has_file ? NOW_MS + 9000 : NOW_MS;

		CHECK_EQUAL(choice.result, keeps ? cases[i].pinned : CHOICE_PICKED);
		CHECK_EQUAL(choice.machine_id == taken.machine_id, keeps);
		if (choice_succeeded(&choice))
			CHECK_EQUAL(choice.floor_ms, keeps ? kept_from_ms : 0);
		else
			CHECK_EQUAL(run(&server, &database, COMMAND_TAKE_OVER).result,
						CHOICE_TAKEN_OVER);
	}
}

static void
a_take_over_covers_every_database_until_taken_back(void)
{
	Server primary = new_server(original, 7, "default");
	Database one = {0};
	Database two = {0};
	Database dump;
	Server promoted;

	check(&primary, &one);
	check(&primary, &two);
	promoted = copy_of(&primary, copy);
	run(&promoted, &one, COMMAND_TAKE_OVER);
	CHECK_EQUAL(one.count, 2);
	CHECK_EQUAL(check(&promoted, &two).result, CHOICE_KEPT);

	/* A claim that one database shows stops the server in all of them. */
	dump = one;
	CHECK_EQUAL(check(&primary, &dump).result, CHOICE_HELD_BY_OTHER);
	CHECK_EQUAL(check(&primary, &(Database){0}).result, CHOICE_HELD_BY_OTHER);

	run(&primary, &dump, COMMAND_TAKE_OVER);
	CHECK_EQUAL(check(&promoted, &dump).result, CHOICE_HELD_BY_OTHER);
}

static void
a_pin_follows_a_chain_of_changes(void)
{
	const Holder chain[] = {new_container, original, new_container,
							reseeded_container};
	Server server = new_server(original, 7, "default");
	Database database = {0};

	check(&server, &database);
	for (size_t i = 0; i < COUNT_OF(chain); i++)
	{
		server.facts.self = chain[i];
		CHECK_EQUAL(check(&server, &database).result, CHOICE_INHERITED);
	}
}

static void
a_claim_with_an_end_refuses_and_then_sets_a_floor(void)
{
	Server server = new_server(original, 7, "default");
	Database database = {
		{{{7, 0, copy, {0}, NOW_MS + 1}, server.facts.layout, 0, NULL}}, 1};

	CHECK_EQUAL(check(&server, &database).result, CHOICE_HELD_BY_OTHER);
	server.facts.now_ms++;
	CHECK_EQUAL(check(&server, &database).floor_ms, NOW_MS + 1);
}

static void
picks_are_free_and_in_the_region(void)
{
	for (uint32_t random = 0; random < 4; random++)
	{
		Server server =
			new_server(original, NO_MACHINE_ID, "machine=3 region=1");
		Database database = {
			{{{5, 0, copy, {0}, FOREVER_MS}, server.facts.layout, 0, NULL}}, 1};

		server.facts.random = random;
		server.facts.region = 1;
		CHECK_EQUAL(check(&server, &database).machine_id, random % 2 ? 6 : 4);
		server.facts.region = 0;
		CHECK_EQUAL(check(&server, &database).machine_id, random);
		server.facts.region = 2;
		CHECK_EQUAL(check(&server, &database).result,
					CHOICE_REGION_OUT_OF_RANGE);
	}
}

static void
only_its_own_directory_reuses_a_machine_id(void)
{
	Server server = new_server(original, NO_MACHINE_ID, "machine=2");
	Database database = {0};
	Server other;
	Choice choice;

	for (int i = 0; i < 3; i++)
	{
		CHECK_EQUAL(run(&server, &database, COMMAND_SWITCH).machine_id, i);
		issue_until(&server, NOW_MS + 50 - i);
	}

	other = copy_of(&server, second_copy);
	server.facts.self = new_container;
	choice = check(&server, &database);
	CHECK_EQUAL(choice.machine_id, 1);
	CHECK_EQUAL(choice.floor_ms, NOW_MS + 49);

	CHECK_EQUAL(check(&other, &database).result, CHOICE_NONE_FREE);
	other.facts.named_machine_id = 3;
	CHECK_EQUAL(run(&other, &database, COMMAND_TAKE_OVER).result,
				CHOICE_NAMED_OUT_OF_RANGE);
	other.facts.named_machine_id = 1;
	CHECK_EQUAL(run(&other, &database, COMMAND_TAKE_OVER).machine_id, 1);
}

static void
only_a_switch_goes_below_the_last_id(void)
{
	const int64_t leapt_ms = NOW_MS + 1000000;
	Server server = new_server(original, 7, "default");
	Database database = {0};

	check(&server, &database);
	issue_until(&server, leapt_ms);
	CHECK_EQUAL(run(&server, &database, COMMAND_SWITCH).result,
				CHOICE_PIN_UNCHANGED);

	server.facts.pin = 8;
	CHECK_EQUAL(check(&server, &database).floor_ms, leapt_ms);
	CHECK_EQUAL(run(&server, &database, COMMAND_SWITCH).floor_ms, NOW_MS + 1);

	server.facts.pin = 7;
	CHECK_EQUAL(run(&server, &database, COMMAND_SWITCH).floor_ms, leapt_ms);
}

static void
a_changed_server_keeps_the_order_if_that_is_cheap(void)
{
	Server server = new_server(original, NO_MACHINE_ID, "default");
	Server moved;

	server.facts.max_lead_ms = 10000;
	check(&server, &(Database){0});
	issue_until(&server, NOW_MS + 12000);
	moved = copy_of(&server, new_container);
	CHECK_EQUAL(check(&moved, &(Database){0}).floor_ms, NOW_MS + 12000);
	moved = copy_of(&server, copy);
	CHECK_EQUAL(check(&moved, &(Database){0}).floor_ms, 0);
}

static void
memory_stands_in_for_a_lost_file(void)
{
	Server server = new_server(original, 7, "default");
	Database database = {0};

	check(&server, &database);
	server.file = state_file_blank(&server.facts.layout);
	server.facts.used_machine_id = 7;
	server.facts.used_until_ms = NOW_MS + 5000;
	run(&server, &database, COMMAND_TAKE_OVER);

	server.facts.used_until_ms = 0;
	CHECK_EQUAL(run(&server, &database, COMMAND_SWITCH).result,
				CHOICE_PIN_UNCHANGED);
	CHECK_EQUAL(check(&server, &database).floor_ms, NOW_MS + 5000);
}

static void
an_unused_generator_still_remembers_its_floor(void)
{
	Server server = new_server(original, 7, "default");

	server.facts.generator_floor_ms = NOW_MS + 5000;
	CHECK_EQUAL(check(&server, &(Database){0}).floor_ms, NOW_MS + 5000);
}

static void
a_take_over_sets_a_floor_that_lasts(void)
{
	Server first = new_server(original, 7, "default");
	Server second = new_server(copy, 7, "default");
	Database database = {0};

	CHECK_EQUAL(check(&first, &database).floor_ms, 0);
	CHECK_EQUAL(run(&second, &database, COMMAND_TAKE_OVER).floor_ms, NOW_MS);

	second.facts.now_ms -= 3600000;
	CHECK_EQUAL(check(&second, &database).floor_ms, NOW_MS);
	CHECK_EQUAL(run(&second, &database, COMMAND_SWITCH).result,
				CHOICE_PIN_UNCHANGED);
}

static void
another_claim_at_the_highest_term_does_not_loop(void)
{
	Server server = new_server(original, 7, "default");
	Database database = {{{{7, INT32_MAX, new_timeline, original, FOREVER_MS},
						   server.facts.layout}},
						 1};

	CHECK(choose_once(&server, &database, COMMAND_CHECK).file_changed);
	CHECK(!choose_once(&server, &database, COMMAND_CHECK).file_changed);
}

static void
a_new_layout_must_be_accepted_once(void)
{
	Server server = new_server(original, 7, "default");
	Server restored = new_server(second_copy, 8, "default");
	Server standby;
	Database one = {0};
	Database two = {0};
	Database newer = {0};

	check(&server, &one);
	check(&server, &two);
	issue_until(&server, NOW_MS);
	server.facts.layout = layout_of("twitter");
	standby = copy_of(&server, copy);
	standby.facts.pin = 9;

	CHECK_EQUAL(check(&server, &(Database){0}).result, CHOICE_LAYOUT_CONFLICT);
	CHECK_EQUAL(check(&standby, &one).result, CHOICE_LAYOUT_CONFLICT);
	CHECK_EQUAL(run(&server, &one, COMMAND_ACCEPT_LAYOUT).floor_ms, NOW_MS);
	CHECK_EQUAL(check(&server, &two).result, CHOICE_KEPT);

	/* A database made since has no row of the layout in the standby's file. */
	check(&server, &newer);
	CHECK_EQUAL(check(&standby, &newer).result, CHOICE_TAKEN);
	CHECK_EQUAL(check(&standby, &one).result, CHOICE_KEPT);
	CHECK_EQUAL(check(&restored, &two).result, CHOICE_LAYOUT_CONFLICT);

	server.facts.layout = layout_of("default");
	CHECK_EQUAL(check(&server, &one).result, CHOICE_LAYOUT_CONFLICT);
}

void
test_machine_id(void)
{
	each_holder_with_and_without_file_and_claims(NO_MACHINE_ID);
	each_holder_with_and_without_file_and_claims(7);
	a_take_over_covers_every_database_until_taken_back();
	a_pin_follows_a_chain_of_changes();
	a_claim_with_an_end_refuses_and_then_sets_a_floor();
	picks_are_free_and_in_the_region();
	only_its_own_directory_reuses_a_machine_id();
	only_a_switch_goes_below_the_last_id();
	a_changed_server_keeps_the_order_if_that_is_cheap();
	memory_stands_in_for_a_lost_file();
	an_unused_generator_still_remembers_its_floor();
	a_take_over_sets_a_floor_that_lasts();
	another_claim_at_the_highest_term_does_not_loop();
	a_new_layout_must_be_accepted_once();
}
