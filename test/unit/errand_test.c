/*
 * errand_test.c
 *	  What a keeper asks for, and what it makes of the answers.
 */
#include "fleet.h"
#include "snowflake/machine_id.h"

static Errand
prepare(const Situation *member, Record *record, int fresh_token)
{
	return errand_prepare(errand_next(member, record), member,
						  &TOKEN(fresh_token), record);
}

/* Returns whether the window may stay open. */
static bool
grant(const Situation *member, Record *record, Errand errand, Terms terms)
{
	return errand_conclude(&errand, &terms, member, record);
}

static void
deny(const Situation *member, Record *record, Errand errand)
{
	CHECK(!errand_conclude(&errand, NULL, member, record));
}

static void
a_token_is_repeated_until_it_is_answered(void)
{
	Situation member = new_member();
	Record record = record_blank(&member.layout);
	Errand errand = prepare(&member, &record, 1);
	Terms terms = {HELD, NOW_MS, NOW_MS + TTL_MS};

	CHECK_EQUAL(errand.kind, ERRAND_ACQUIRE);
	CHECK_EQUAL(prepare(&member, &record, 2).next_token.bytes[0], 1);
	CHECK(!is_fleet_member(&member, &record.lease));
	CHECK(!grant(&member, &record, errand, terms));
	CHECK(is_fleet_member(&member, &record.lease));

	member.max_lead_ms = 5;
	errand = prepare(&member, &record, 3);
	CHECK_EQUAL(errand.kind, ERRAND_RENEW);
	CHECK_EQUAL(errand.token.bytes[0], 1);
	CHECK_EQUAL(errand.next_token.bytes[0], 3);
	CHECK_EQUAL(errand.ttl_ms, TTL_MS + 5);
	terms.until_ms += 5;
	CHECK(grant(&member, &record, errand, terms));

	/* An answer counts once. */
	deny(&member, &record, errand);
	CHECK_EQUAL(record.lease.token.bytes[0], 3);
	CHECK_EQUAL(record.lease.until_ms, NOW_MS + TTL_MS + 5);
}

static void
a_reboot_or_a_copy_is_a_new_holder(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);
	Record copied = record;
	Errand errand;

	member.boot++;
	CHECK_EQUAL(errand_last(&member, &record), ERRAND_NONE);
	errand = prepare(&member, &record, 2);
	CHECK_EQUAL(errand.kind, ERRAND_ACQUIRE);
	CHECK(!token_is_set(&errand.token));
	CHECK(is_fleet_member(&member, &record.lease));

	member.self = (Holder){5, 50, 500};
	member.has_coordinator = false;
	CHECK_EQUAL(errand_next(&member, &copied), ERRAND_NONE);
}

static void
a_release_shortens_the_lease_before_the_call(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);
	Errand errand;

	CHECK_EQUAL(errand_last(&member, &record), ERRAND_RELEASE);
	CHECK(errand_shortens_lease(ERRAND_RELEASE, &record));
	CHECK(!errand_shortens_lease(ERRAND_RENEW, &record));

	/* After a crash only the horizon is known. */
	member.region = 1;
	record_horizon(&record, HELD)->until_ms = NOW_MS + 2000;
	errand = prepare(&member, &record, 2);
	CHECK_EQUAL(errand.kind, ERRAND_RELEASE);
	CHECK_EQUAL(record.lease.until_ms, NOW_MS + 2000);

	member.used_machine_id = HELD;
	member.used_until_ms = NOW_MS + 10;
	errand = prepare(&member, &record, 2);
	CHECK_EQUAL(record.lease.until_ms, NOW_MS + 10);
	CHECK_EQUAL(layout_split(&member.layout, errand.last_id).tick,
				layout_tick_at(&member.layout, NOW_MS + 9));
	deny(&member, &record, errand);
	CHECK_EQUAL(errand_next(&member, &record), ERRAND_ACQUIRE);
}

static void
a_lost_lease_is_reclaimed_once(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);
	Record refused;
	Errand errand;

	member.now_ms += 10;
	deny(&member, &record, prepare(&member, &record, 2));
	errand = prepare(&member, &record, 3);
	CHECK_EQUAL(errand.kind, ERRAND_RECLAIM);
	CHECK_EQUAL(errand.machine_id, HELD);
	CHECK_EQUAL(errand.held_until_ms, NOW_MS + TTL_MS);

	refused = record;
	deny(&member, &refused, errand);
	CHECK_EQUAL(errand_next(&member, &refused), ERRAND_ACQUIRE);

	/* The old lease bridges a gap that it covers, and no other. */
	refused = record;
	CHECK(!grant(&member, &record, errand,
				 (Terms){HELD, NOW_MS + TTL_MS, NOW_MS + TTL_MS + 10}));
	CHECK_EQUAL(record.lease.from_ms, NOW_MS + 10);
	CHECK(!grant(&member, &refused, errand,
				 (Terms){HELD, NOW_MS + TTL_MS + 1, NOW_MS + TTL_MS + 10}));
	CHECK_EQUAL(refused.lease.from_ms, NOW_MS + TTL_MS + 1);
}

static void
an_embedded_server_brings_its_machine_id(void)
{
	Situation member = new_member();
	Record record = record_blank(&member.layout);
	Record other;
	Errand errand;

	member.has_coordinator = false;
	member.random = HELD;
	CHECK_EQUAL(decide(&member, &record).machine_id, HELD);
	CHECK_EQUAL(errand_next(&member, &record), ERRAND_NONE);

	member.has_coordinator = true;
	other = record;
	errand = prepare(&member, &other, 1);
	CHECK_EQUAL(errand.kind, ERRAND_RECLAIM);
	CHECK_EQUAL(errand.machine_id, HELD);

	/* Neither once a leap has spent it, nor as a copy. */
	record_horizon(&record, HELD)->until_ms = NOW_MS + YEAR_MS;
	for (int i = 0; i < 2; i++)
	{
		other = record;
		errand = prepare(&member, &other, 1);
		CHECK_EQUAL(errand.kind, ERRAND_ACQUIRE);
		CHECK(errand.avoid_count == 1 && errand.avoid[0] == HELD);
		record_horizon(&record, HELD)->until_ms = 0;
		member.self = (Holder){5, 50, 500};
	}
}

static void
a_server_leaves_and_comes_back(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);
	Errand errand;

	member.has_coordinator = false;
	CHECK_EQUAL(errand_last(&member, &record), ERRAND_RESERVE);
	errand = prepare(&member, &record, 2);
	CHECK_EQUAL(errand.kind, ERRAND_RESERVE);
	CHECK(!grant(&member, &record, errand, (Terms){HELD, NOW_MS, FOREVER_MS}));
	CHECK_EQUAL(errand_next(&member, &record), ERRAND_NONE);

	member.boot++;
	member.has_coordinator = true;
	record_horizon(&record, HELD)->until_ms = NOW_MS + YEAR_MS;
	CHECK_EQUAL(errand_next(&member, &record), ERRAND_RELEASE);

	record_horizon(&record, HELD)->until_ms = NOW_MS + TTL_MS;
	member.now_ms = NOW_MS + 1;
	CHECK(errand_shortens_lease(ERRAND_RENEW, &record));
	CHECK_EQUAL(prepare(&member, &record, 3).kind, ERRAND_RENEW);
	CHECK_EQUAL(record.lease.until_ms, NOW_MS + TTL_MS);

	member.now_ms -= 100;
	errand = prepare(&member, &record, 3);
	CHECK_EQUAL(errand.clock_ms + errand.ttl_ms, NOW_MS + TTL_MS);
}

static void
a_renewal_may_bring_a_lease_that_was_granted_anew(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);
	Terms terms = {HELD, NOW_MS + TTL_MS + 1, NOW_MS + 2 * TTL_MS};

	CHECK(!grant(&member, &record, prepare(&member, &record, 2), terms));
	CHECK_EQUAL(record.lease.from_ms, terms.from_ms);
}

static void
a_release_tries_the_unconfirmed_token_too(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);

	CHECK_EQUAL(prepare(&member, &record, 2).kind, ERRAND_RENEW);
	member.region = 1;
	for (int token = 1; token <= 2; token++)
	{
		Errand errand = prepare(&member, &record, 3);

		CHECK_EQUAL(errand.kind, ERRAND_RELEASE);
		CHECK_EQUAL(errand.token.bytes[0], token);
		deny(&member, &record, errand);
	}
	CHECK_EQUAL(errand_next(&member, &record), ERRAND_ACQUIRE);
}

static void
a_shorter_ttl_does_not_misstate_the_clock(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);
	Errand errand;

	record.lease.until_ms = NOW_MS + 5 * MS_PER_HOUR;
	errand = prepare(&member, &record, 2);
	CHECK_EQUAL(errand.clock_ms, NOW_MS);
	CHECK_EQUAL(errand.ttl_ms, 5 * MS_PER_HOUR);

	record.lease.until_ms = NOW_MS + LEASE_MAX_TTL_MS + 1;
	errand = prepare(&member, &record, 2);
	CHECK_EQUAL(errand.clock_ms, NOW_MS + 1);
	CHECK_EQUAL(errand.ttl_ms, LEASE_MAX_TTL_MS);
}

static void
a_switch_falls_back_on_the_old_machine_id(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);

	record.lease.given_up = true;
	record_horizon(&record, HELD)->until_ms = NOW_MS + 1;
	deny(&member, &record, prepare(&member, &record, 2));

	/* Not while its IDs are ahead of the clock. */
	CHECK_EQUAL(prepare(&member, &record, 2).avoid_count, 1);
	member.now_ms++;
	CHECK_EQUAL(prepare(&member, &record, 2).avoid_count, 1);
	CHECK_EQUAL(errand_next(&member, &record), ERRAND_ACQUIRE);
	CHECK_EQUAL(prepare(&member, &record, 2).avoid_count, 0);
}

static void
a_last_id_is_never_negative(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);

	record.lease.machine_id = member.used_machine_id = -2;
	member.used_until_ms = NOW_MS;
	CHECK_EQUAL(
		layout_split(&member.layout, prepare(&member, &record, 2).last_id).tick,
		layout_tick_at(&member.layout, NOW_MS - 1));
	member.used_until_ms = INT64_MIN;
	CHECK_EQUAL(prepare(&member, &record, 2).last_id, 0);
}

static void
a_spent_machine_id_is_released_until_that_is_answered(void)
{
	Situation member = new_member();
	Record record = record_with_lease(&member, HELD);

	record.lease.until_ms = FOREVER_MS;
	record_horizon(&record, HELD)->until_ms = NOW_MS + YEAR_MS;
	for (int i = 0; i < 2; i++)
		CHECK_EQUAL(prepare(&member, &record, 2).kind, ERRAND_RELEASE);

	/* A clock that steps back a little costs no lease. */
	record.lease.until_ms = record_horizon(&record, HELD)->until_ms =
		NOW_MS + MS_PER_HOUR;
	CHECK_EQUAL(errand_next(&member, &record), ERRAND_RENEW);
}

void
test_errand(void)
{
	a_token_is_repeated_until_it_is_answered();
	a_reboot_or_a_copy_is_a_new_holder();
	a_release_shortens_the_lease_before_the_call();
	a_lost_lease_is_reclaimed_once();
	an_embedded_server_brings_its_machine_id();
	a_server_leaves_and_comes_back();
	a_renewal_may_bring_a_lease_that_was_granted_anew();
	a_release_tries_the_unconfirmed_token_too();
	a_shorter_ttl_does_not_misstate_the_clock();
	a_switch_falls_back_on_the_old_machine_id();
	a_last_id_is_never_negative();
	a_spent_machine_id_is_released_until_that_is_answered();
}
