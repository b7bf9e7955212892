/*
 * pick_test.c
 *	  Which machine ID an automatic server takes when it cannot keep its own.
 */
#include "servers.h"

/* Machine IDs 0 to 6. */
#define SEVEN "machine=3"

/* Another holder has had each, and the lower ones longer ago. */
static Database
all_claimed(void)
{
	Database database = {.count = 7};

	for (int32_t i = 0; i < database.count; i++)
		database.rows[i] = (ClaimRow){.claim = {i, 0, copy, {0}, FOREVER_MS},
									  .layout = layout_of(SEVEN),
									  .from_ms = NOW_MS - 100 + i};
	return database;
}

/* The set of machine IDs that chance can give. */
static int
picks(Server server, const Database *database)
{
	int picked = 0;

	for (uint32_t random = 0; random < 7; random++)
	{
		Server trial = server;
		Database own = *database;
		Choice choice;

		trial.facts.random = random;
		choice = check(&trial, &own);
		if (choice_succeeded(&choice))
			picked |= 1 << choice.machine_id;
	}
	return picked;
}

static void
its_own_comes_first_once_the_clock_has_passed_it(void)
{
	Server server = new_server(original, NO_MACHINE_ID, SEVEN);
	Database database = {0};
	Server moved;

	CHECK_EQUAL(check(&server, &database).machine_id, 0);
	issue_until(&server, NOW_MS + 50);
	CHECK_EQUAL(run(&server, &database, COMMAND_SWITCH).machine_id, 1);
	issue_until(&server, NOW_MS + 60);
	CHECK_EQUAL(run(&server, &database, COMMAND_SWITCH).machine_id, 2);

	server.facts.now_ms += 50;
	moved = copy_of(&server, new_container);
	CHECK_EQUAL(picks(moved, &database), 0x78);
	CHECK_EQUAL(run(&server, &database, COMMAND_SWITCH).machine_id, 0);
}

static void
reuse_is_from_the_half_unused_longest(void)
{
	Server server = new_server(original, NO_MACHINE_ID, SEVEN);
	Database database = all_claimed();

	CHECK_EQUAL(picks(server, &database), 0x07);
	database.rows[1].from_ms = NOW_MS;
	CHECK_EQUAL(picks(server, &database), 0x0d);

	/* Whoever had it may have stopped only just now. */
	CHECK_EQUAL(check(&server, &database).floor_ms, NOW_MS);
}

static void
one_that_may_be_in_use_is_not_reused(void)
{
	Server server = new_server(original, NO_MACHINE_ID, SEVEN);
	Database database = all_claimed();

	database.record = (DatabaseRecord){.holder_digest = holder_digest(&copy),
									   .machine_id = 0};
	database.rows[1].kind = KIND_LEASE;
	database.rows[2].claim.holder = original;
	CHECK_EQUAL(picks(server, &database), 0x38);
}

static void
one_from_a_leap_is_the_last_resort(void)
{
	Server server = new_server(original, NO_MACHINE_ID, SEVEN);
	Database database = all_claimed();

	for (int i = 1; i < database.count; i++)
		database.rows[i].from_ms += YEAR_MS;
	CHECK_EQUAL(picks(server, &database), 0x01);
	database.rows[0].from_ms += YEAR_MS;
	CHECK_EQUAL(picks(server, &database), 0x07);
}

/* The original leaves 0 and 1 in a leap, and goes on with 2. */
static void
a_leap_does_not_lead_a_copy_to_its_original(void)
{
	Server server = new_server(original, NO_MACHINE_ID, "machine=2");
	Database database = {0};

	for (int32_t pin = 0; pin <= 2; pin++)
	{
		server.facts.pin = pin;
		server.facts.now_ms = NOW_MS;
		check(&server, &database);
		issue_until(&server, NOW_MS + 1);
		server.facts.now_ms += pin < 2 ? YEAR_MS : 0;
		issue_until(&server, server.facts.now_ms + 1);
	}
	server.facts.self = copy;
	server.facts.pin = NO_MACHINE_ID;
	CHECK_EQUAL(picks(server, &database), 0x01);
}

static void
failovers_never_run_out(void)
{
	Server server = new_server(original, NO_MACHINE_ID, "machine=2");
	int kept = 0;

	for (uint64_t i = 1; i <= 40; i++)
	{
		int32_t before = server.file.machine_id;
		Choice choice;

		server.facts.self = (Holder){1000 + i, 2000 + i, 3000 + i};
		server.facts.now_ms += 1000;
		choice = check(&server, &(Database){0});
		kept += !choice_succeeded(&choice) || choice.machine_id == before;
		issue_until(&server, server.facts.now_ms + 1);
	}
	CHECK_EQUAL(kept, 0);
}

static void
the_only_machine_id_needs_a_take_over(void)
{
	Server server = new_server(original, NO_MACHINE_ID, "machine=1");
	Database database = {0};

	check(&server, &database);
	server.facts.self = copy;
	CHECK_EQUAL(check(&server, &database).result, CHOICE_NONE_FREE);
	server.facts.named_machine_id = 1;
	CHECK_EQUAL(run(&server, &database, COMMAND_TAKE_OVER).result,
				CHOICE_NAMED_OUT_OF_RANGE);
	server.facts.named_machine_id = 0;
	CHECK_EQUAL(run(&server, &database, COMMAND_TAKE_OVER).machine_id, 0);
}

static void
a_pick_is_recorded_even_if_the_file_names_it(void)
{
	Server server = new_server(original, NO_MACHINE_ID, SEVEN);

	server.file.machine_id = 0;
	CHECK_EQUAL(check(&server, &(Database){0}).result, CHOICE_PICKED);
}

void
test_pick(void)
{
	its_own_comes_first_once_the_clock_has_passed_it();
	reuse_is_from_the_half_unused_longest();
	one_that_may_be_in_use_is_not_reused();
	one_from_a_leap_is_the_last_resort();
	a_leap_does_not_lead_a_copy_to_its_original();
	failovers_never_run_out();
	a_pick_is_recorded_even_if_the_file_names_it();
	the_only_machine_id_needs_a_take_over();
}
