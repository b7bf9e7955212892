/*
 * machine_id_test.c
 *	  The choice of a machine ID, on model servers and databases.
 */
#include "servers.h"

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
		int64_t without_file_ms = keeps ? NOW_MS : 0;

		CHECK_EQUAL(choice.result, keeps ? cases[i].pinned : CHOICE_PICKED);
		CHECK_EQUAL(choice.machine_id == taken.machine_id, keeps);
		if (choice_succeeded(&choice))
			CHECK_EQUAL(choice.floor_ms,
						cases[i].has_file ? NOW_MS + 9000 : without_file_ms);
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

	/* A dump stops only its own database, but a promotion stops them all. */
	dump = one;
	CHECK_EQUAL(check(&primary, &dump).result, CHOICE_HELD_BY_OTHER);
	CHECK_EQUAL(check(&primary, &(Database){0}).result, CHOICE_KEPT);
	dump.record.is_from_earlier_timeline = true;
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
a_changed_server_keeps_the_order_for_a_day(void)
{
	const Holder successors[] = {new_container, copy};

	for (size_t i = 0; i < COUNT_OF(successors); i++)
	{
		Server server = new_server(original, NO_MACHINE_ID, "default");
		Server moved;

		check(&server, &(Database){0});
		issue_until(&server, NOW_MS + MS_PER_DAY);
		moved = copy_of(&server, successors[i]);
		CHECK_EQUAL(check(&moved, &(Database){0}).floor_ms,
					NOW_MS + MS_PER_DAY);
		issue_until(&server, NOW_MS + MS_PER_DAY + 1);
		moved = copy_of(&server, successors[i]);
		CHECK_EQUAL(check(&moved, &(Database){0}).floor_ms, 0);
	}
}

static Server
back_from_a_leap(int32_t pin, const char *layout)
{
	Server server = new_server(original, pin, layout);

	check(&server, &(Database){0});
	issue_until(&server, NOW_MS);
	server.facts.now_ms += YEAR_MS;
	issue_until(&server, NOW_MS + YEAR_MS);
	server.facts.now_ms = NOW_MS + 5;
	return server;
}

static void
an_automatic_server_returns_from_a_leap_once(void)
{
	Server server = back_from_a_leap(NO_MACHINE_ID, "default");
	Server refusing = server;
	Server only_one = back_from_a_leap(NO_MACHINE_ID, "machine=1");
	Database database = {.record.horizon.until_ms = NOW_MS + YEAR_MS};
	Choice choice = check(&server, &database);

	CHECK(choice.result == CHOICE_PICKED && choice.gives_up_order);
	CHECK_EQUAL(choice.floor_ms, NOW_MS + 6);
	CHECK_EQUAL(server.file.previous_machine_id, refusing.file.machine_id);
	CHECK_EQUAL(server.file.changed_at_ms, NOW_MS + 5);

	refusing.facts.runs_ahead = false;
	CHECK_EQUAL(check(&refusing, &(Database){0}).floor_ms, NOW_MS + YEAR_MS);
	CHECK_EQUAL(check(&only_one, &(Database){0}).floor_ms, NOW_MS + YEAR_MS);
}

static void
a_pinned_server_returns_with_a_new_pin(void)
{
	Server server = back_from_a_leap(7, "default");
	Database database = {0};

	CHECK_EQUAL(check(&server, &database).floor_ms, NOW_MS + YEAR_MS);
	server.facts.pin = 8;
	CHECK_EQUAL(check(&server, &database).floor_ms, NOW_MS + 6);
	server.facts.pin = 7;
	CHECK_EQUAL(check(&server, &database).floor_ms, NOW_MS + YEAR_MS);
}

static void
a_step_back_of_any_size_keeps_the_order(void)
{
	const int64_t readings_ms[] = {NOW_MS - MS_PER_HOUR, NOW_MS - YEAR_MS, 0,
								   -1};
	Server server = new_server(original, NO_MACHINE_ID, "default");
	Database database = {0};

	check(&server, &database);
	issue_until(&server, NOW_MS);
	for (size_t i = 0; i < COUNT_OF(readings_ms); i++)
	{
		Choice choice;

		server.facts.now_ms = readings_ms[i];
		choice = check(&server, &database);
		CHECK(choice.result == CHOICE_KEPT && choice.floor_ms == NOW_MS);
	}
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
	only_a_switch_goes_below_the_last_id();
	a_changed_server_keeps_the_order_for_a_day();
	an_automatic_server_returns_from_a_leap_once();
	a_pinned_server_returns_with_a_new_pin();
	a_step_back_of_any_size_keeps_the_order();
	memory_stands_in_for_a_lost_file();
	an_unused_generator_still_remembers_its_floor();
	a_take_over_sets_a_floor_that_lasts();
	another_claim_at_the_highest_term_does_not_loop();
	a_new_layout_must_be_accepted_once();
}
