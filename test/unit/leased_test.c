/*
 * leased_test.c
 *	  How a server in a fleet chooses its machine ID, and where its generator
 *	  stops.
 */
#include "fleet.h"
#include "snowflake/first_call.h"

static ChoiceResult
result_of(ServerFacts member, StateFile file)
{
	return choose_machine_id(&member, &file).result;
}

static void
a_lease_must_be_ours_trusted_and_fitting(void)
{
	const ServerFacts member = new_member();
	const StateFile file = file_with_lease(&member, HELD);
	ServerFacts *others = test_allocate(5 * sizeof(ServerFacts));
	StateFile spoilt[] = {file, file, state_file_blank(&member.layout)};

	CHECK_EQUAL(result_of(member, file), CHOICE_KEPT);

	for (int i = 0; i < 5; i++)
		others[i] = member;
	others[0].boot++;
	others[1].lease_is_usable = false;
	others[2].pin = HELD + 1;
	others[3].region = 1;
	others[4].layout = layout_of("twitter");
	others[4].command = COMMAND_ACCEPT_LAYOUT;
	for (int i = 0; i < 5; i++)
		CHECK_EQUAL(result_of(others[i], file), CHOICE_NO_LEASE);

	spoilt[0].lease.token = TOKEN(0);
	spoilt[1].lease.given_up = true;
	for (size_t i = 0; i < COUNT_OF(spoilt); i++)
		CHECK_EQUAL(result_of(member, spoilt[i]), CHOICE_NO_LEASE);
}

static void
a_lease_follows_a_promotion(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);
	Choice choice;

	member.self.server++;
	choice = choose_machine_id(&member, &file);
	CHECK_EQUAL(choice.result, CHOICE_LEASED);
	CHECK_EQUAL(choice.floor_ms, NOW_MS);
	CHECK_EQUAL(choice.until_ms, NOW_MS + TTL_MS);
	CHECK(choice.new_rows.count == 1 && choice.new_rows.items[0].leased);
	CHECK(!choose_machine_id(&member, &file).file_changed);
}

static void
only_an_embedded_holder_blocks_a_lease(void)
{
	ServerFacts member = new_member();
	StateFile file;
	ClaimRow row = embedded_row("other", HELD);

	member.pin = HELD;
	file = file_with_lease(&member, HELD);
	member.rows = (ClaimRows){&row, 1};
	CHECK_EQUAL(result_of(member, file), CHOICE_HELD_BY_OTHER);

	row.claim.leased = true;
	CHECK_EQUAL(result_of(member, file), CHOICE_LEASED);
	row.kind = KIND_LEASE;
	CHECK_EQUAL(result_of(member, file), CHOICE_KEPT);

	row = embedded_row("other", HELD);
	member.command = COMMAND_TAKE_OVER;
	CHECK_EQUAL(choose_machine_id(&member, &file).result, CHOICE_TAKEN_OVER);
	member.command = COMMAND_CHECK;
	CHECK_EQUAL(result_of(member, file), CHOICE_KEPT);

	member.pin = NO_MACHINE_ID;
	member.named_machine_id = HELD;
	CHECK_EQUAL(result_of(member, file), CHOICE_NAMED_IN_FLEET);
}

static void
leaving_takes_the_coordinator_or_an_operator(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);
	StateFile left = file_with_lease(&member, HELD);
	Choice choice;

	member.has_coordinator = false;
	CHECK_EQUAL(choose_machine_id(&member, &file).until_ms, NOW_MS + TTL_MS);

	member.boot++;
	member.lease_is_usable = false;
	CHECK_EQUAL(result_of(member, file), CHOICE_NO_LEASE);

	left.lease.until_ms = FOREVER_MS;
	choice = choose_machine_id(&member, &left);
	CHECK(choice_succeeded(&choice) && !choice.in_fleet);
	CHECK_EQUAL(choice.machine_id, HELD);
	CHECK(!claims_show_leased(left.claims, &member.self));

	member.command = COMMAND_TAKE_OVER;
	choice = choose_machine_id(&member, &file);
	CHECK_EQUAL(choice.result, CHOICE_TAKEN_OVER);
	CHECK_EQUAL(choice.machine_id, HELD);
	CHECK_EQUAL(choice.until_ms, FOREVER_MS);
	CHECK(!is_fleet_member(&member, &file.lease));
}

/* Its other databases see only the file, and may check at any moment. */
static void
a_coordinator_that_leaves_records_what_it_has_lent(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);
	ClaimRow lent = lease_row("other", HELD);
	Choice choice;

	member.has_coordinator = false;
	member.command = COMMAND_TAKE_OVER;
	member.rows = (ClaimRows){&lent, 1};
	CHECK_EQUAL(choose_machine_id(&member, &file).result, CHOICE_TAKEN_OVER);

	member.command = COMMAND_CHECK;
	member.rows = (ClaimRows){0};
	choice = choose_machine_id(&member, &file);
	CHECK(choice_succeeded(&choice) && choice.machine_id != HELD);
}

static void
a_wrong_clock_at_leaving_leaves_no_floor(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);

	file.lease.until_ms = FOREVER_MS;
	member.has_coordinator = false;
	member.now_ms = NOW_MS + YEAR_MS;
	CHECK_EQUAL(choose_machine_id(&member, &file).result, CHOICE_LEASED);

	member.now_ms = NOW_MS;
	CHECK_EQUAL(choose_machine_id(&member, &file).floor_ms, NOW_MS);
}

/* It left with a lease that it never used, and the settings now forbid. */
static void
an_earlier_machine_id_is_taken_anew_after_leaving(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);
	Choice choice;

	file.lease.machine_id = HELD + 1;
	file.lease.until_ms = FOREVER_MS;
	member.has_coordinator = false;
	member.pin = HELD;
	member.now_ms += TTL_MS;

	choice = choose_machine_id(&member, &file);
	CHECK_EQUAL(choice.result, CHOICE_TAKEN);
	CHECK(choice.file_changed);
	CHECK(choice.floor_ms >= member.now_ms);
	CHECK(!claims_show_leased(file.claims, &member.self));
	CHECK_EQUAL(choose_machine_id(&member, &file).result, CHOICE_KEPT);
}

static StepResult
result_at(Generator generator, int64_t now_ms, int64_t max_lead_ms)
{
	return generator_step(&generator,
						  &(IdRequest){.count = 1,
									   .after_id = NO_ID,
									   .now_us = now_ms * 1000,
									   .max_lead_us = max_lead_ms * 1000,
									   .flushed_tick = NO_TICK})
		.result;
}

static void
a_lease_covers_the_ticks_that_start_in_it(void)
{
	Layout layout = layout_of("epoch=0 tick=10ms time=20 machine=4 sequence=4");
	Generator generator = {0};

	generator_start(&generator, &layout, HELD, 1000);
	generator.horizon_tick = 500;
	generator_end_at(&generator, 2000);
	CHECK_EQUAL(result_at(generator, 1999, 0), STEP_ISSUE);
	CHECK_EQUAL(result_at(generator, 2000, 0), STEP_LEASE_ENDED);
	CHECK_EQUAL(result_at(generator, 9000, 0), STEP_LEASE_ENDED);

	generator_end_at(&generator, 2001);
	CHECK_EQUAL(result_at(generator, 2009, 0), STEP_ISSUE);
	CHECK_EQUAL(result_at(generator, 2010, 0), STEP_LEASE_ENDED);

	/* The bound is on the ID's time, not the clock's. */
	generator_end_at(&generator, 1000);
	CHECK_EQUAL(result_at(generator, 900, 100), STEP_LEASE_ENDED);

	generator_end_at(&generator, FOREVER_MS);
	CHECK_EQUAL(generator.end_tick, layout_last_tick(&layout) + 1);
	generator_end_at(&generator, INT64_MIN);
	CHECK_EQUAL(generator.end_tick, 0);
}

static void
a_generator_follows_only_its_own_lease(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);
	Choice choice = choose_machine_id(&member, &file);
	Generator generator = {0};
	Lease other = file.lease;

	generator_start_chosen(&generator, &member, &choice);
	other.machine_id++;
	other.until_ms = ++file.lease.until_ms;
	choice = choose_machine_id(&member, &file);

	generator_follow_lease(&generator, &other);
	CHECK(choice_needs_change(&generator, true, &member, &choice));
	generator_follow_lease(&generator, &file.lease);
	CHECK(!choice_needs_change(&generator, true, &member, &choice));
}

static void
a_leap_does_not_outlast_the_lease(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);

	member.self.server++;
	member.now_ms += YEAR_MS;
	CHECK_EQUAL(choose_machine_id(&member, &file).result, CHOICE_LEASED);
	member.now_ms = NOW_MS;
	CHECK_EQUAL(choose_machine_id(&member, &file).floor_ms, NOW_MS + TTL_MS);
}

static void
a_switch_keeps_a_lease_that_only_the_order_holds_up(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);

	file.order_floor_ms = NOW_MS + YEAR_MS;
	file.lease.given_up = true;
	CHECK_EQUAL(lease_request_next(&member, &file), REQUEST_RENEW);
	member.command = COMMAND_SWITCH;
	CHECK_EQUAL(choose_machine_id(&member, &file).floor_ms, NOW_MS + 1);
	CHECK_EQUAL(lease_request_next(&member, &file), REQUEST_RENEW);

	file.lease.given_up = true;
	CHECK_EQUAL(lease_request_next(&member, &file), REQUEST_RELEASE);
	file.order_floor_ms = state_file_horizon(&file, HELD)->until_ms =
		NOW_MS + YEAR_MS;
	CHECK_EQUAL(lease_request_next(&member, &file), REQUEST_RELEASE);
}

void
test_leased(void)
{
	a_lease_must_be_ours_trusted_and_fitting();
	a_lease_follows_a_promotion();
	only_an_embedded_holder_blocks_a_lease();
	leaving_takes_the_coordinator_or_an_operator();
	a_coordinator_that_leaves_records_what_it_has_lent();
	a_wrong_clock_at_leaving_leaves_no_floor();
	an_earlier_machine_id_is_taken_anew_after_leaving();
	a_lease_covers_the_ticks_that_start_in_it();
	a_generator_follows_only_its_own_lease();
	a_leap_does_not_outlast_the_lease();
	a_switch_keeps_a_lease_that_only_the_order_holds_up();
}
