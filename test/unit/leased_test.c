/*
 * leased_test.c
 *	  The decision table and the window of a server in a fleet.
 */
#include "fleet.h"
#include "snowflake/first_call.h"

static Outcome
outcome_of(Situation member, Record record)
{
	return decide(&member, &record).outcome;
}

static void
a_lease_must_be_ours_vetted_and_fitting(void)
{
	const Situation member = new_member();
	const Record record = record_with_lease(&member, HELD);
	Situation *others = test_allocate(5 * sizeof(Situation));
	Record spoilt[] = {record, record, record_blank(&member.layout)};

	CHECK_EQUAL(outcome_of(member, record), OUTCOME_KEPT);

	for (int i = 0; i < 5; i++)
		others[i] = member;
	others[0].boot++;
	others[1].lease_vetted = false;
	others[2].pin = HELD + 1;
	others[3].region = 1;
	others[4].layout = layout_of("twitter");
	others[4].command = COMMAND_ACCEPT_LAYOUT;
	for (int i = 0; i < 5; i++)
		CHECK_EQUAL(outcome_of(others[i], record), OUTCOME_NO_LEASE);

	spoilt[0].lease.token = TOKEN(0);
	spoilt[1].lease.given_up = true;
	for (size_t i = 0; i < COUNT_OF(spoilt); i++)
		CHECK_EQUAL(outcome_of(member, spoilt[i]), OUTCOME_NO_LEASE);
}

static void
a_lease_follows_a_promotion(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);
	Decision decision;

	member.self.server++;
	decision = decide(&member, &record);
	CHECK_EQUAL(decision.outcome, OUTCOME_LEASED);
	CHECK_EQUAL(decision.floor_ms, NOW_MS);
	CHECK_EQUAL(decision.until_ms, NOW_MS + TTL_MS);
	CHECK(decision.new_rows.count == 1 && decision.new_rows.items[0].leased);
	CHECK(!decide(&member, &record).record_changed);
}

static void
only_an_embedded_holder_stands_against_a_lease(void)
{
	Situation member = new_member();
	Record record;
	LeaseRow row = embedded_row("other", HELD);

	member.pin = HELD;
	record = record_with_lease(&member, HELD);
	member.rows = (LeaseRows){&row, 1};
	CHECK_EQUAL(outcome_of(member, record), OUTCOME_HELD_BY_STRANGER);

	row.claim.leased = true;
	CHECK_EQUAL(outcome_of(member, record), OUTCOME_LEASED);
	row.kind = KIND_LEASE;
	CHECK_EQUAL(outcome_of(member, record), OUTCOME_KEPT);

	row = embedded_row("other", HELD);
	member.command = COMMAND_TAKE_OVER;
	CHECK_EQUAL(decide(&member, &record).outcome, OUTCOME_TAKEN_OVER);
	member.command = COMMAND_CHECK;
	CHECK_EQUAL(outcome_of(member, record), OUTCOME_KEPT);

	member.pin = NO_MACHINE_ID;
	member.named_machine_id = HELD;
	CHECK_EQUAL(outcome_of(member, record), OUTCOME_NAMED_IN_FLEET);
}

static void
leaving_takes_the_coordinator_or_an_operator(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);
	Record left = record_with_lease(&member, HELD);
	Decision decision;

	member.has_coordinator = false;
	CHECK_EQUAL(decide(&member, &record).until_ms, NOW_MS + TTL_MS);

	member.boot++;
	member.lease_vetted = false;
	CHECK_EQUAL(outcome_of(member, record), OUTCOME_NO_LEASE);

	left.lease.until_ms = FOREVER_MS;
	decision = decide(&member, &left);
	CHECK(decision_granted(&decision) && !decision.in_fleet);
	CHECK_EQUAL(decision.machine_id, HELD);
	CHECK(!claims_show_leased(left.claims, &member.self));

	member.command = COMMAND_TAKE_OVER;
	decision = decide(&member, &record);
	CHECK_EQUAL(decision.outcome, OUTCOME_TAKEN_OVER);
	CHECK_EQUAL(decision.machine_id, HELD);
	CHECK_EQUAL(decision.until_ms, FOREVER_MS);
	CHECK(!is_fleet_member(&member, &record.lease));
}

static void
a_wrong_clock_at_leaving_leaves_no_floor(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);

	record.lease.until_ms = FOREVER_MS;
	member.has_coordinator = false;
	member.now_ms = NOW_MS + YEAR_MS;
	CHECK_EQUAL(decide(&member, &record).outcome, OUTCOME_LEASED);

	member.now_ms = NOW_MS;
	CHECK_EQUAL(decide(&member, &record).floor_ms, NOW_MS);
}

/* It left with a lease that it never used, and the settings now forbid. */
static void
an_earlier_machine_id_is_taken_anew_after_leaving(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);
	Decision decision;

	record.lease.machine_id = HELD + 1;
	record.lease.until_ms = FOREVER_MS;
	member.has_coordinator = false;
	member.pin = HELD;
	member.now_ms += TTL_MS;

	decision = decide(&member, &record);
	CHECK_EQUAL(decision.outcome, OUTCOME_TAKEN);
	CHECK(decision.record_changed);
	CHECK(decision.floor_ms >= member.now_ms);
	CHECK(!claims_show_leased(record.claims, &member.self));
	CHECK_EQUAL(decide(&member, &record).outcome, OUTCOME_KEPT);
}

static Verdict
verdict_at(Generator generator, int64_t now_ms, int64_t max_lead_ms)
{
	return rule_step(&generator, &(Request){.count = 1,
											.after_id = NO_ID,
											.now_us = now_ms * 1000,
											.max_lead_us = max_lead_ms * 1000,
											.flushed_tick = NO_TICK})
		.verdict;
}

static void
a_lease_covers_the_ticks_that_start_in_it(void)
{
	Layout layout = layout_of("epoch=0 tick=10ms time=20 machine=4 sequence=4");
	Generator generator = {0};

	rule_open(&generator, &layout, HELD, 1000);
	generator.ceiling_tick = 500;
	rule_end_at(&generator, 2000);
	CHECK_EQUAL(verdict_at(generator, 1999, 0), VERDICT_ISSUE);
	CHECK_EQUAL(verdict_at(generator, 2000, 0), VERDICT_LEASE_ENDED);
	CHECK_EQUAL(verdict_at(generator, 9000, 0), VERDICT_LEASE_ENDED);

	rule_end_at(&generator, 2001);
	CHECK_EQUAL(verdict_at(generator, 2009, 0), VERDICT_ISSUE);
	CHECK_EQUAL(verdict_at(generator, 2010, 0), VERDICT_LEASE_ENDED);

	/* The bound is on the ID's time, not the clock's. */
	rule_end_at(&generator, 1000);
	CHECK_EQUAL(verdict_at(generator, 900, 100), VERDICT_LEASE_ENDED);

	rule_end_at(&generator, FOREVER_MS);
	CHECK_EQUAL(generator.end_tick, layout_last_tick(&layout) + 1);
	rule_end_at(&generator, INT64_MIN);
	CHECK_EQUAL(generator.end_tick, 0);
}

static void
a_window_grows_only_with_its_own_lease(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);
	Decision decision = decide(&member, &record);
	Generator generator = {0};
	Lease other = record.lease;

	window_open(&generator, &member, &decision);
	other.machine_id++;
	other.until_ms = ++record.lease.until_ms;
	decision = decide(&member, &record);

	window_extend(&generator, &other);
	CHECK(window_must_change(&generator, true, &member, &decision));
	window_extend(&generator, &record.lease);
	CHECK(!window_must_change(&generator, true, &member, &decision));
}

static void
a_leap_does_not_outlast_the_lease(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);

	member.self.server++;
	member.now_ms += YEAR_MS;
	CHECK_EQUAL(decide(&member, &record).outcome, OUTCOME_LEASED);
	member.now_ms = NOW_MS;
	CHECK_EQUAL(decide(&member, &record).floor_ms, NOW_MS + TTL_MS);
}

static void
a_switch_keeps_a_lease_that_only_the_order_holds_up(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);

	record.order_floor_ms = NOW_MS + YEAR_MS;
	record.lease.given_up = true;
	CHECK_EQUAL(errand_next(&member, &record), ERRAND_RENEW);
	member.command = COMMAND_SWITCH;
	CHECK_EQUAL(decide(&member, &record).floor_ms, NOW_MS + 1);
	CHECK_EQUAL(errand_next(&member, &record), ERRAND_RENEW);

	record.lease.given_up = true;
	CHECK_EQUAL(errand_next(&member, &record), ERRAND_RELEASE);
	record.order_floor_ms = record_horizon(&record, HELD)->until_ms =
		NOW_MS + YEAR_MS;
	CHECK_EQUAL(errand_next(&member, &record), ERRAND_RELEASE);
}

void
test_leased(void)
{
	a_lease_must_be_ours_vetted_and_fitting();
	a_lease_follows_a_promotion();
	only_an_embedded_holder_stands_against_a_lease();
	leaving_takes_the_coordinator_or_an_operator();
	a_wrong_clock_at_leaving_leaves_no_floor();
	an_earlier_machine_id_is_taken_anew_after_leaving();
	a_lease_covers_the_ticks_that_start_in_it();
	a_window_grows_only_with_its_own_lease();
	a_leap_does_not_outlast_the_lease();
	a_switch_keeps_a_lease_that_only_the_order_holds_up();
}
