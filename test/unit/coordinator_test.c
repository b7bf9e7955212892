/*
 * coordinator_test.c
 *	  How the coordinator handles requests, on a model of its table.
 */
#include "fleet.h"

#define PIN 2

/* Handles a request and stores its change, as src/lease/coordinator.c does. */
static LeaseChange
call(LeaseTable *table, LeaseRequest request)
{
	LeaseChange change = lease_table_handle(table, &request);

	if (change.result != LEASE_OK)
		return change;
	store_lease(table, change.row);
	if (change.hold_until_ms > table->now_ms)
		table->hold =
			lease_hold_row(table, &request.layout, change.hold_until_ms);
	return change;
}

static LeaseRequest
pinned(const LeaseTable *table, const char *name, int token)
{
	LeaseRequest request = request_of(table, name, token);

	request.machine_id = PIN;
	return request;
}

static LeaseRequest
renewal(const LeaseTable *table, int token, int next_token)
{
	LeaseRequest request = request_of(table, NULL, next_token);

	request.kind = REQUEST_RENEW;
	request.token = TOKEN(token);
	return request;
}

/* It does not say how far the lease was used. */
static LeaseRequest
plain_release(const LeaseTable *table, int token)
{
	LeaseRequest request = renewal(table, token, 0);

	request.kind = REQUEST_RELEASE;
	return request;
}

static LeaseChange
release(LeaseTable *table, int token, int64_t last_id_ms)
{
	LeaseRequest request = plain_release(table, token);

	request.last_id = layout_floor(&request.layout, last_id_ms);
	return call(table, request);
}

/* "a" holds PIN under token 1. */
static LeaseTable
table_with_lease(void)
{
	LeaseTable table = new_table();

	CHECK(call(&table, pinned(&table, "a", 1)).sets_layout);
	return table;
}

static void
a_new_lease_begins_where_the_last_one_ends(void)
{
	LeaseTable table = table_with_lease();
	LeaseRequest behind = pinned(&table, "b", 2);
	LeaseChange change = call(&table, behind);

	CHECK_EQUAL(change.result, LEASE_HELD);
	CHECK_TEXT(change.row.name, "a");

	table.now_ms += TTL_MS;
	CHECK_EQUAL(call(&table, behind).result, LEASE_HELD);
	behind.clock_ms += 5;
	change = call(&table, behind);
	CHECK_EQUAL(change.row.from_ms, NOW_MS + TTL_MS);
	CHECK_EQUAL(change.row.claim.until_ms, NOW_MS + TTL_MS + 5);
	CHECK_EQUAL(change.row.expires_ms, NOW_MS + 2 * TTL_MS);
	CHECK(!change.sets_layout);
	CHECK_EQUAL(call(&table, renewal(&table, 1, 3)).result,
				LEASE_UNKNOWN_TOKEN);
}

static void
a_retry_gets_the_same_lease(void)
{
	LeaseTable table = table_with_lease();
	LeaseRequest by_name = request_of(&table, "app", 2);
	int32_t machine_id;

	table.now_ms += 10;
	CHECK_EQUAL(call(&table, request_of(&table, "a", 1)).row.from_ms, NOW_MS);
	CHECK_EQUAL(table.rows.count, 1);

	/* The name identifies a retry only until the holder has shown its token. */
	by_name.holder_chose_token = false;
	machine_id = call(&table, by_name).row.claim.machine_id;
	by_name.next_token = TOKEN(3);
	CHECK_EQUAL(call(&table, by_name).row.claim.machine_id, machine_id);
	CHECK_EQUAL(call(&table, renewal(&table, 3, 0)).result, LEASE_OK);
	CHECK(call(&table, by_name).row.claim.machine_id != machine_id);
}

static void
a_renewal_replaces_the_token_and_never_shortens(void)
{
	LeaseTable table = table_with_lease();
	LeaseRequest request = renewal(&table, 1, 2);

	request.clock_ms -= 5;
	for (int i = 0; i < 2; i++)
		CHECK_EQUAL(call(&table, request).row.claim.until_ms, NOW_MS + TTL_MS);
	CHECK_EQUAL(call(&table, renewal(&table, 1, 3)).result,
				LEASE_UNKNOWN_TOKEN);
	CHECK_EQUAL(release(&table, 1, NOW_MS).result, LEASE_UNKNOWN_TOKEN);

	table.now_ms += 7;
	request = renewal(&table, 2, 0);
	request.ttl_ms = 0;
	CHECK_EQUAL(call(&table, request).row.claim.until_ms, NOW_MS + 7 + TTL_MS);
}

static void
only_a_new_renewal_ends_a_lease_for_good(void)
{
	LeaseTable table = table_with_lease();
	LeaseRequest reserve = renewal(&table, 1, 2);

	reserve.kind = REQUEST_LEAVE;
	CHECK_EQUAL(call(&table, reserve).row.expires_ms, FOREVER_MS);
	CHECK_EQUAL(call(&table, renewal(&table, 1, 2)).row.claim.until_ms,
				FOREVER_MS);
	CHECK_EQUAL(call(&table, renewal(&table, 2, 3)).row.claim.until_ms,
				NOW_MS + TTL_MS);
}

static void
a_release_cuts_within_the_lease(void)
{
	const int64_t cases[][2] = {{NOW_MS + 9, NOW_MS + 10},
								{NOW_MS - 9, NOW_MS},
								{NOW_MS + YEAR_MS, NOW_MS + TTL_MS}};
	LeaseTable table;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		table = table_with_lease();
		CHECK_EQUAL(release(&table, 1, cases[i][0]).row.claim.until_ms,
					cases[i][1]);
		CHECK_EQUAL(table.rows.items[0].expires_ms, NOW_MS);
		CHECK_EQUAL(release(&table, 1, NOW_MS).result, LEASE_UNKNOWN_TOKEN);
		CHECK_EQUAL(release(&table, 0, NOW_MS).result, LEASE_UNKNOWN_TOKEN);
	}
	table = table_with_lease();
	CHECK_EQUAL(call(&table, plain_release(&table, 1)).row.claim.until_ms,
				NOW_MS + TTL_MS);
}

static void
a_wrong_clock_or_layout_is_refused(void)
{
	for (int sign = -1; sign <= 1; sign += 2)
	{
		LeaseTable table = table_with_lease();
		LeaseRequest request = pinned(&table, "a", 1);
		LeaseRequest renewing = renewal(&table, 1, 0);

		request.clock_ms += sign * (65 * MS_PER_MINUTE + 1);
		renewing.clock_ms = request.clock_ms;
		CHECK_EQUAL(lease_table_handle(&table, &request).result,
					LEASE_CLOCK_OFF);
		CHECK_EQUAL(lease_table_handle(&table, &renewing).result,
					LEASE_CLOCK_OFF);
		renewing.clock_ms -= sign;
		CHECK_EQUAL(lease_table_handle(&table, &renewing).result, LEASE_OK);

		request = request_of(&table, "b", 2);
		request.layout = layout_of("twitter");
		CHECK_EQUAL(lease_table_handle(&table, &request).result,
					LEASE_OTHER_LAYOUT);
	}
}

static void
a_full_region_is_refused(void)
{
	LeaseTable table = new_table();

	for (int i = 1; i <= 4; i++)
	{
		LeaseRequest request = request_of(&table, "a", i);

		request.region = 1;
		CHECK_EQUAL(call(&table, request).result,
					i <= 3 ? LEASE_OK : LEASE_NONE_FREE);
	}
}

static void
a_forgotten_lease_is_reclaimed_and_starts_a_hold(void)
{
	LeaseTable table = table_with_lease();
	LeaseRequest reclaim;

	table.now_ms += 10;
	reclaim = pinned(&table, "b", 2);
	reclaim.kind = REQUEST_RECLAIM;
	reclaim.held_until_ms = NOW_MS + TTL_MS + 5;
	CHECK_EQUAL(call(&table, reclaim).result, LEASE_HELD);

	/* Anyone can give that name, and this coordinator has lost nothing. */
	reclaim.name = "a";
	CHECK_EQUAL(call(&table, reclaim).result, LEASE_HELD);

	table.coordinator_id++;
	CHECK_EQUAL(call(&table, reclaim).row.from_ms, NOW_MS + TTL_MS);
	table.now_ms += TTL_MS - 1;
	CHECK_EQUAL(call(&table, request_of(&table, "c", 3)).result, LEASE_ON_HOLD);
	table.now_ms++;
	CHECK_EQUAL(call(&table, request_of(&table, "c", 3)).result, LEASE_OK);
}

static void
an_old_backup_starts_a_hold_and_a_failover_does_not(void)
{
	LeaseTable table = table_with_lease();
	LeaseRequest request;

	table.coordinator_id++;
	table.opened_ms = NOW_MS + TTL_MS - 1;
	table.now_ms = NOW_MS + TTL_MS;
	request = request_of(&table, "b", 2);
	CHECK_EQUAL(lease_table_handle(&table, &request).result, LEASE_OK);

	table.opened_ms++;
	CHECK_EQUAL(lease_table_handle(&table, &request).result, LEASE_ON_HOLD);
	CHECK_EQUAL(call(&table, renewal(&table, 1, 3)).hold_until_ms,
				NOW_MS + 2 * TTL_MS);
}

static void
a_superseded_lease_is_not_renewed(void)
{
	LeaseTable table = table_with_lease();
	ClaimRow *later = &table.rows.items[table.rows.count++];

	*later = table.rows.items[0];
	later->token_hash = TOKEN(2);
	later->claim.until_ms++;
	CHECK_EQUAL(call(&table, renewal(&table, 1, 3)).result,
				LEASE_UNKNOWN_TOKEN);
	CHECK_EQUAL(call(&table, renewal(&table, 2, 3)).result, LEASE_OK);
}

static void
a_release_leaves_no_trace_of_a_wrong_clock(void)
{
	LeaseTable table = table_with_lease();

	table.coordinator_id++;
	table.opened_ms = table.now_ms = NOW_MS + YEAR_MS;
	CHECK_EQUAL(release(&table, 1, NOW_MS).hold_until_ms, 0);

	table.opened_ms = table.now_ms = NOW_MS + 1;
	CHECK_EQUAL(call(&table, pinned(&table, "b", 2)).result, LEASE_OK);
}

void
test_coordinator(void)
{
	a_new_lease_begins_where_the_last_one_ends();
	a_retry_gets_the_same_lease();
	a_renewal_replaces_the_token_and_never_shortens();
	only_a_new_renewal_ends_a_lease_for_good();
	a_release_cuts_within_the_lease();
	a_wrong_clock_or_layout_is_refused();
	a_full_region_is_refused();
	a_forgotten_lease_is_reclaimed_and_starts_a_hold();
	an_old_backup_starts_a_hold_and_a_failover_does_not();
	a_superseded_lease_is_not_renewed();
	a_release_leaves_no_trace_of_a_wrong_clock();
}
