/*
 * record_test.c
 *	  What a choice of machine ID makes of a database's record.
 */
#include "servers.h"
#include "snowflake/first_call.h"

/* It has no rows, as when all its IDs came from read-only transactions. */
static Database
left_by(Holder holder, int32_t machine_id, int64_t horizon_ms)
{
	return (Database){.record = {.horizon = {horizon_ms, NOW_MS},
								 .holder_digest = holder_digest(&holder),
								 .machine_id = machine_id}};
}

static void
a_successor_starts_above_the_horizon(void)
{
	Server server = new_server(copy, NO_MACHINE_ID, "default");
	Server standby = server;
	Database database = left_by(original, 0, NOW_MS + MS_PER_HOUR);
	Database leapt = left_by(original, 0, NOW_MS + YEAR_MS);
	Choice choice = check(&server, &database);

	CHECK_EQUAL(choice.machine_id, 1);
	CHECK_EQUAL(choice.floor_ms, NOW_MS + MS_PER_HOUR);
	CHECK_EQUAL(server.file.previous_machine_id, 0);
	CHECK_EQUAL(check(&server, &leapt).inherited_ms, 0);

	standby.facts.is_standby = true;
	CHECK_EQUAL(choose_once(&standby, &database, COMMAND_CHECK).floor_ms, 0);
}

static void
a_running_generator_is_moved_above_a_restored_dump(void)
{
	Server server = new_server(copy, 8, "default");
	Database dump = left_by(original, 7, NOW_MS + 5);
	Choice choice = check(&server, &(Database){0});
	Generator generator = {0};

	generator_start_chosen(&generator, &server.facts, &choice);
	check(&server, &dump);
	choice = check(&server, &dump);
	CHECK(choice_needs_change(&generator, true, &server.facts, &choice));
	generator_start_chosen(&generator, &server.facts, &choice);
	CHECK(!choice_needs_change(&generator, true, &server.facts, &choice));
}

static void
a_switch_is_not_undone_by_a_horizon(void)
{
	Server server = new_server(copy, NO_MACHINE_ID, "default");
	Database database = left_by(original, 9, NOW_MS + MS_PER_HOUR);

	check(&server, &database);
	CHECK_EQUAL(run(&server, &database, COMMAND_SWITCH).floor_ms, NOW_MS + 1);
	database.record.horizon.until_ms += MS_PER_HOUR;
	CHECK_EQUAL(check(&server, &database).floor_ms, NOW_MS + 2 * MS_PER_HOUR);
}

static void
the_order_can_be_given_up_from_any_time(void)
{
	Server server = new_server(original, NO_MACHINE_ID, "default");

	check(&server, &(Database){0});
	issue_until(&server, INT64_MAX);
	CHECK_EQUAL(run(&server, &(Database){0}, COMMAND_SWITCH).floor_ms,
				NOW_MS + 1);
}

static void
the_record_alone_holds_a_pin(void)
{
	Server other = new_server(copy, 7, "default");
	Server heir = new_server(new_timeline, 7, "default");
	Database database = left_by(original, 7, NOW_MS + YEAR_MS);

	CHECK_EQUAL(check(&other, &database).result, CHOICE_HELD_BY_OTHER);
	CHECK_EQUAL(other.file.claims.count, 0);
	CHECK_EQUAL(check(&heir, &database).floor_ms, NOW_MS + YEAR_MS);
}

/* Also if another machine ID has drawn there since, above the old holder. */
static void
a_take_over_stays_above_any_horizon(int32_t last_machine_id)
{
	Server first = new_server(original, 7, "default");
	Server server = new_server(copy, 7, "default");
	Database database = {0};

	check(&first, &database);
	database.record =
		left_by(original, last_machine_id, NOW_MS + YEAR_MS).record;
	CHECK_EQUAL(run(&server, &database, COMMAND_TAKE_OVER).floor_ms,
				NOW_MS + YEAR_MS);
	CHECK_EQUAL(check(&server, &(Database){0}).floor_ms, NOW_MS + YEAR_MS);
}

/* The old primary is seeded again from the new one, and then promoted. */
static void
a_server_knows_its_own_stand_in(void)
{
	Server promoted = new_server(copy, 8, "default");
	Database database = left_by(original, 7, NOW_MS);
	Server back;
	Server stranger;

	check(&promoted, &database);
	back = copy_of(&promoted, new_timeline);
	stranger = copy_of(&promoted, second_copy);
	back.facts.pin = stranger.facts.pin = 7;
	CHECK_EQUAL(check(&back, &(Database){0}).result, CHOICE_INHERITED);
	CHECK_EQUAL(check(&stranger, &(Database){0}).result, CHOICE_HELD_BY_OTHER);
}

void
test_record(void)
{
	a_successor_starts_above_the_horizon();
	a_running_generator_is_moved_above_a_restored_dump();
	a_switch_is_not_undone_by_a_horizon();
	the_order_can_be_given_up_from_any_time();
	the_record_alone_holds_a_pin();
	a_take_over_stays_above_any_horizon(7);
	a_take_over_stays_above_any_horizon(8);
	a_server_knows_its_own_stand_in();
}
