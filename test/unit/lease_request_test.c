/*
 * lease_request_test.c
 *	  What a keeper asks for, and what it makes of the replies.
 */
#include "fleet.h"
#include "snowflake/machine_id.h"

static LeaseRequest
prepare(const ServerFacts *member, StateFile *file, int fresh_token)
{
	return lease_request_prepare(lease_request_next(member, file), member,
								 &TOKEN(fresh_token), file);
}

/* Returns whether the generator may go on running. */
static bool
reply_with(const ServerFacts *member, StateFile *file, LeaseRequest request,
		   LeaseReply reply)
{
	return lease_request_conclude(&request, &reply, member, file);
}

static void
reply_no_lease(const ServerFacts *member, StateFile *file, LeaseRequest request)
{
	CHECK(!lease_request_conclude(&request, NULL, member, file));
}

static void
a_token_is_repeated_until_it_is_answered(void)
{
	ServerFacts member = new_member();
	StateFile file = state_file_blank(&member.layout);
	LeaseRequest request = prepare(&member, &file, 1);
	LeaseReply reply = {HELD, NOW_MS, NOW_MS + TTL_MS};

	CHECK_EQUAL(request.kind, REQUEST_ACQUIRE);
	CHECK_EQUAL(prepare(&member, &file, 2).next_token.bytes[0], 1);
	CHECK(!is_fleet_member(&member, &file.lease));
	CHECK(!reply_with(&member, &file, request, reply));
	CHECK(is_fleet_member(&member, &file.lease));

	member.max_lead_ms = 5;
	request = prepare(&member, &file, 3);
	CHECK_EQUAL(request.kind, REQUEST_RENEW);
	CHECK_EQUAL(request.token.bytes[0], 1);
	CHECK_EQUAL(request.next_token.bytes[0], 3);
	CHECK_EQUAL(request.ttl_ms, TTL_MS + 5);
	reply.until_ms += 5;
	CHECK(reply_with(&member, &file, request, reply));

	/* A reply counts once. */
	reply_no_lease(&member, &file, request);
	CHECK_EQUAL(file.lease.token.bytes[0], 3);
	CHECK_EQUAL(file.lease.until_ms, NOW_MS + TTL_MS + 5);
}

static void
a_reboot_or_a_copy_is_a_new_holder(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);
	StateFile copied = file;
	LeaseRequest request;

	member.boot++;
	CHECK_EQUAL(lease_request_at_shutdown(&member, &file), REQUEST_NONE);
	request = prepare(&member, &file, 2);
	CHECK_EQUAL(request.kind, REQUEST_ACQUIRE);
	CHECK(!token_is_set(&request.token));
	CHECK(is_fleet_member(&member, &file.lease));

	member.self = (Holder){5, 50, 500};
	member.has_coordinator = false;
	CHECK_EQUAL(lease_request_next(&member, &copied), REQUEST_NONE);
}

static void
a_release_shortens_the_lease_before_the_call(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);
	LeaseRequest request;

	CHECK_EQUAL(lease_request_at_shutdown(&member, &file), REQUEST_RELEASE);
	CHECK(lease_request_shortens_lease(REQUEST_RELEASE, &file));
	CHECK(!lease_request_shortens_lease(REQUEST_RENEW, &file));

	/* After a crash only the horizon is known. */
	member.region = 1;
	state_file_horizon(&file, HELD)->until_ms = NOW_MS + 2000;
	request = prepare(&member, &file, 2);
	CHECK_EQUAL(request.kind, REQUEST_RELEASE);
	CHECK_EQUAL(file.lease.until_ms, NOW_MS + 2000);

	member.used_machine_id = HELD;
	member.used_until_ms = NOW_MS + 10;
	request = prepare(&member, &file, 2);
	CHECK_EQUAL(file.lease.until_ms, NOW_MS + 10);
	CHECK_EQUAL(layout_split(&member.layout, request.last_id).tick,
				layout_tick_at(&member.layout, NOW_MS + 9));
	reply_no_lease(&member, &file, request);
	CHECK_EQUAL(lease_request_next(&member, &file), REQUEST_ACQUIRE);
}

static void
a_lost_lease_is_reclaimed_once(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);
	StateFile refused;
	LeaseRequest request;

	member.now_ms += 10;
	reply_no_lease(&member, &file, prepare(&member, &file, 2));
	request = prepare(&member, &file, 3);
	CHECK_EQUAL(request.kind, REQUEST_RECLAIM);
	CHECK_EQUAL(request.machine_id, HELD);
	CHECK_EQUAL(request.held_until_ms, NOW_MS + TTL_MS);

	refused = file;
	reply_no_lease(&member, &refused, request);
	CHECK_EQUAL(lease_request_next(&member, &refused), REQUEST_ACQUIRE);

	/* The old lease bridges a gap that it covers, and no other. */
	refused = file;
	CHECK(
		!reply_with(&member, &file, request,
					(LeaseReply){HELD, NOW_MS + TTL_MS, NOW_MS + TTL_MS + 10}));
	CHECK_EQUAL(file.lease.from_ms, NOW_MS + 10);
	CHECK(!reply_with(
		&member, &refused, request,
		(LeaseReply){HELD, NOW_MS + TTL_MS + 1, NOW_MS + TTL_MS + 10}));
	CHECK_EQUAL(refused.lease.from_ms, NOW_MS + TTL_MS + 1);
}

static void
an_embedded_server_brings_its_machine_id(void)
{
	ServerFacts member = new_member();
	StateFile file = state_file_blank(&member.layout);
	StateFile other;
	LeaseRequest request;

	member.has_coordinator = false;
	member.random = HELD;
	CHECK_EQUAL(choose_machine_id(&member, &file).machine_id, HELD);
	CHECK_EQUAL(lease_request_next(&member, &file), REQUEST_NONE);

	member.has_coordinator = true;
	other = file;
	request = prepare(&member, &other, 1);
	CHECK_EQUAL(request.kind, REQUEST_RECLAIM);
	CHECK_EQUAL(request.machine_id, HELD);

	/*
	 * It asks for another if a clock's leap has spent that, or if it is a copy.
	 */
	state_file_horizon(&file, HELD)->until_ms = NOW_MS + YEAR_MS;
	for (int i = 0; i < 2; i++)
	{
		other = file;
		request = prepare(&member, &other, 1);
		CHECK_EQUAL(request.kind, REQUEST_ACQUIRE);
		CHECK(request.avoid_count == 1 && request.avoid[0] == HELD);
		state_file_horizon(&file, HELD)->until_ms = 0;
		member.self = (Holder){5, 50, 500};
	}
}

static void
a_server_leaves_and_comes_back(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);
	LeaseRequest request;

	member.has_coordinator = false;
	CHECK_EQUAL(lease_request_at_shutdown(&member, &file), REQUEST_LEAVE);
	request = prepare(&member, &file, 2);
	CHECK_EQUAL(request.kind, REQUEST_LEAVE);
	CHECK(!reply_with(&member, &file, request,
					  (LeaseReply){HELD, NOW_MS, FOREVER_MS}));
	CHECK_EQUAL(lease_request_next(&member, &file), REQUEST_NONE);

	member.boot++;
	member.has_coordinator = true;
	state_file_horizon(&file, HELD)->until_ms = NOW_MS + YEAR_MS;
	CHECK_EQUAL(lease_request_next(&member, &file), REQUEST_RELEASE);

	state_file_horizon(&file, HELD)->until_ms = NOW_MS + TTL_MS;
	member.now_ms = NOW_MS + 1;
	CHECK(lease_request_shortens_lease(REQUEST_RENEW, &file));
	CHECK_EQUAL(prepare(&member, &file, 3).kind, REQUEST_RENEW);
	CHECK_EQUAL(file.lease.until_ms, NOW_MS + TTL_MS);

	member.now_ms -= 100;
	request = prepare(&member, &file, 3);
	CHECK_EQUAL(request.clock_ms + request.ttl_ms, NOW_MS + TTL_MS);
}

static void
a_renewal_may_bring_a_lease_that_was_acquired_anew(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);
	LeaseReply reply = {HELD, NOW_MS + TTL_MS + 1, NOW_MS + 2 * TTL_MS};

	CHECK(!reply_with(&member, &file, prepare(&member, &file, 2), reply));
	CHECK_EQUAL(file.lease.from_ms, reply.from_ms);
}

static void
a_release_tries_the_unconfirmed_token_too(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);

	CHECK_EQUAL(prepare(&member, &file, 2).kind, REQUEST_RENEW);
	member.region = 1;
	for (int token = 1; token <= 2; token++)
	{
		LeaseRequest request = prepare(&member, &file, 3);

		CHECK_EQUAL(request.kind, REQUEST_RELEASE);
		CHECK_EQUAL(request.token.bytes[0], token);
		reply_no_lease(&member, &file, request);
	}
	CHECK_EQUAL(lease_request_next(&member, &file), REQUEST_ACQUIRE);
}

static void
a_shorter_ttl_does_not_misstate_the_clock(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);
	LeaseRequest request;

	file.lease.until_ms = NOW_MS + 5 * MS_PER_HOUR;
	request = prepare(&member, &file, 2);
	CHECK_EQUAL(request.clock_ms, NOW_MS);
	CHECK_EQUAL(request.ttl_ms, 5 * MS_PER_HOUR);

	file.lease.until_ms = NOW_MS + LEASE_MAX_TTL_MS + 1;
	request = prepare(&member, &file, 2);
	CHECK_EQUAL(request.clock_ms, NOW_MS + 1);
	CHECK_EQUAL(request.ttl_ms, LEASE_MAX_TTL_MS);
}

static void
a_switch_falls_back_on_the_old_machine_id(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);

	file.lease.given_up = true;
	state_file_horizon(&file, HELD)->until_ms = NOW_MS + 1;
	reply_no_lease(&member, &file, prepare(&member, &file, 2));

	/* Not while its IDs are ahead of the clock. */
	CHECK_EQUAL(prepare(&member, &file, 2).avoid_count, 1);
	member.now_ms++;
	CHECK_EQUAL(prepare(&member, &file, 2).avoid_count, 1);
	CHECK_EQUAL(lease_request_next(&member, &file), REQUEST_ACQUIRE);
	CHECK_EQUAL(prepare(&member, &file, 2).avoid_count, 0);
}

static void
a_last_id_is_never_negative(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);

	file.lease.machine_id = member.used_machine_id = -2;
	member.used_until_ms = NOW_MS;
	CHECK_EQUAL(
		layout_split(&member.layout, prepare(&member, &file, 2).last_id).tick,
		layout_tick_at(&member.layout, NOW_MS - 1));
	member.used_until_ms = INT64_MIN;
	CHECK_EQUAL(prepare(&member, &file, 2).last_id, 0);
}

static void
a_spent_machine_id_is_released_until_that_is_answered(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);

	file.lease.until_ms = FOREVER_MS;
	state_file_horizon(&file, HELD)->until_ms = NOW_MS + YEAR_MS;
	for (int i = 0; i < 2; i++)
		CHECK_EQUAL(prepare(&member, &file, 2).kind, REQUEST_RELEASE);

	/* A clock that steps back a little costs no lease. */
	file.lease.until_ms = state_file_horizon(&file, HELD)->until_ms =
		NOW_MS + MS_PER_HOUR;
	CHECK_EQUAL(lease_request_next(&member, &file), REQUEST_RENEW);
}

static void
a_lease_covers_the_lead_and_the_next_tick(void)
{
	ServerFacts member = new_member();
	StateFile file = file_with_lease(&member, HELD);

	state_file_horizon(&file, HELD)->until_ms = NOW_MS + MS_PER_HOUR;
	CHECK_EQUAL(lease_lead_ms(&member, &file), 0);
	member.runs_ahead = true;
	CHECK_EQUAL(lease_lead_ms(&member, &file), MS_PER_HOUR + 1);
	CHECK_EQUAL(prepare(&member, &file, 2).ttl_ms, TTL_MS + MS_PER_HOUR + 1);

	/* The generator knows better.  The clock's own tick is no lead. */
	member.layout.tick_ms = (int32_t) TTL_MS;
	member.used_until_ms = NOW_MS + TTL_MS;
	CHECK_EQUAL(lease_lead_ms(&member, &file), 0);

	/* Without the next tick, a TTL of one tick would never allow an ID. */
	member.now_ms -= 5;
	CHECK(member.now_ms + lease_lead_ms(&member, &file) + TTL_MS >
		  member.used_until_ms);

	file.lease.given_up = true;
	CHECK_EQUAL(lease_lead_ms(&member, &file), 0);
	file.lease.given_up = false;
	member.now_ms -= MS_PER_DAY;
	CHECK_EQUAL(lease_lead_ms(&member, &file), 0);
}

void
test_lease_request(void)
{
	a_lease_covers_the_lead_and_the_next_tick();
	a_token_is_repeated_until_it_is_answered();
	a_reboot_or_a_copy_is_a_new_holder();
	a_release_shortens_the_lease_before_the_call();
	a_lost_lease_is_reclaimed_once();
	an_embedded_server_brings_its_machine_id();
	a_server_leaves_and_comes_back();
	a_renewal_may_bring_a_lease_that_was_acquired_anew();
	a_release_tries_the_unconfirmed_token_too();
	a_shorter_ttl_does_not_misstate_the_clock();
	a_switch_falls_back_on_the_old_machine_id();
	a_last_id_is_never_negative();
	a_spent_machine_id_is_released_until_that_is_answered();
}
