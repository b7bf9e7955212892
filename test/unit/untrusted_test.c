/*
 * untrusted_test.c
 *	  What a choice of machine ID makes of rows that an owner may have written.
 */
#include "servers.h"
#include "snowflake/untrusted.h"

static void
add_row(Database *database, const Server *server, Claim claim)
{
	database->rows[database->count++] =
		(ClaimRow){.claim = claim,
				   .layout = server->facts.layout,
				   .from_ms = NOW_MS - MS_PER_DAY,
				   .is_untrusted = true};
}

static Database
dump_of(const Server *server, Holder holder, int32_t machine_id)
{
	Database database = {0};

	add_row(&database, server,
			(Claim){machine_id, 0, holder, {0}, FOREVER_MS, false});
	return database;
}

static void
a_pin_is_refused_there_until_a_take_over(void)
{
	Server server = new_server(copy, 7, "default");
	Database dump = dump_of(&server, original, 7);
	Database upgraded = dump_of(&server, second_copy, 7);
	Server successor = new_server(new_timeline, 7, "default");

	CHECK_EQUAL(check(&server, &dump).result, CHOICE_HELD_BY_OTHER);
	CHECK_EQUAL(check(&server, &(Database){0}).result, CHOICE_TAKEN);
	CHECK_EQUAL(run(&server, &dump, COMMAND_TAKE_OVER).result,
				CHOICE_TAKEN_OVER);
	CHECK_EQUAL(check(&server, &upgraded).result, CHOICE_HELD_BY_OTHER);

	dump = dump_of(&server, original, 7);
	CHECK_EQUAL(check(&successor, &dump).result, CHOICE_TAKEN);
}

static void
a_pick_avoids_a_few_holders_for_certain(void)
{
	for (uint32_t random = 0; random < 40; random++)
	{
		Server server = new_server(copy, NO_MACHINE_ID, "js53");
		Database dump = {0};

		for (int32_t machine_id = 0; machine_id < 7; machine_id++)
			add_row(
				&dump, &server,
				(Claim){machine_id * 2, 0, original, {0}, FOREVER_MS, false});
		server.facts.random = random;
		CHECK_EQUAL(untrusted_last_seen_ms(
						&(ServerFacts){.rows = {dump.rows, dump.count}},
						check(&server, &dump).machine_id),
					0);
	}
}

static void
a_pick_displaces_the_longest_gone_if_all_are_named(void)
{
	Server server = new_server(copy, NO_MACHINE_ID, "default machine=2");
	Database dump = {0};

	for (int32_t machine_id = 0; machine_id < 3; machine_id++)
		add_row(&dump, &server,
				(Claim){machine_id, 4, original, {0}, FOREVER_MS, false});
	dump.rows[1].from_ms--;
	CHECK_EQUAL(check(&server, &dump).machine_id, 1);
}

static void
a_lease_is_never_displaced(void)
{
	Server server = new_server(copy, 7, "default");
	Database coordinator = dump_of(&server, original, 7);

	coordinator.rows[0].kind = KIND_LEASE;
	coordinator.rows[0].claim.until_ms = NOW_MS + 1000;
	choose_once(&server, &coordinator, COMMAND_TAKE_OVER);
	CHECK_EQUAL(check(&server, &coordinator).result, CHOICE_HELD_BY_OTHER);
	server.facts.now_ms += 1000;
	CHECK_EQUAL(check(&server, &coordinator).result, CHOICE_KEPT);
}

static Database
forge(Dice *dice, const Server *server)
{
	const Holder holders[] = {{0}, original, new_timeline, copy, second_copy};
	const int64_t times[] = {0, NOW_MS + MS_PER_HOUR, NOW_MS + YEAR_MS,
							 FOREVER_MS, FOREVER_MS};
	Database database = {0};

	while (database.count < 10)
	{
		ClaimRow *row = &database.rows[database.count];
		Claim claim = {.machine_id = (int32_t) dice_below(dice, 4)};

		claim.term =
			dice_one_in(dice, 4) ? INT32_MAX : (int32_t) dice_below(dice, 4);
		claim.holder = holders[1 + dice_below(dice, 4)];
		claim.displaces = holders[dice_below(dice, 5)];
		claim.until_ms = times[dice_below(dice, 5)];
		add_row(&database, server, claim);
		row->kind = (RowKind) dice_below(dice, KIND_HOLD);
		row->claim.leased = row->kind != KIND_EMBEDDED;
		row->from_ms = times[dice_below(dice, 5)];
	}
	return database;
}

static void
no_forgery_disturbs_another_database(void)
{
	Dice dice = {1};

	for (int seed = 0; seed < 200; seed++)
	{
		bool is_pinned = seed % 2 == 0;
		Server server = new_server(original, is_pinned ? 1 : NO_MACHINE_ID,
								   "default machine=2");
		Database other = {0};
		int32_t machine_id = check(&server, &other).machine_id;
		int moves = 0;

		for (int round = 0; round < 10; round++)
		{
			Database forged = forge(&dice, &server);
			Choice choice;

			server.facts.random = (uint32_t) dice_below(&dice, 1000);
			choose_once(&server, &forged, COMMAND_CHECK);
			choice = check(&server, &other);
			CHECK_EQUAL(choice.result, CHOICE_KEPT);
			CHECK(choice.floor_ms <= NOW_MS + 1);
			moves += choice.machine_id != machine_id;
			machine_id = choice.machine_id;
		}
		CHECK(moves <= !is_pinned);
		CHECK(server.file.claims.count <= 12);
	}
}

void
test_untrusted(void)
{
	a_pin_is_refused_there_until_a_take_over();
	a_pick_avoids_a_few_holders_for_certain();
	a_pick_displaces_the_longest_gone_if_all_are_named();
	a_lease_is_never_displaced();
	no_forgery_disturbs_another_database();
}
