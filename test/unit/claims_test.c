/*
 * claims_test.c
 *	  What a list of claims keeps, and what it drops.
 */
#include "check.h"
#include "snowflake/claims.h"

static const Holder first = {1, 10, 100};
static const Holder second = {2, 20, 200};

static void
only_the_highest_floor_of_a_machine_id_is_kept(void)
{
	Claim items[] = {{3, 0, first, {0}, 70},   {3, 5, second, {0}, 50},
					 {4, 0, first, {0}, 10},   {3, 1, second, {0}, 70},
					 {3, 0, second, first, 5}, {3, 0, first, {0}, FOREVER_MS},
					 {4, 0, first, {0}, 10}};
	Claims claims = {items, COUNT_OF(items)};

	claims_normalize(&claims);
	CHECK_EQUAL(claims.count, 4);
	CHECK_EQUAL(items[0].until_ms, 70);
	CHECK_EQUAL(items[1].until_ms, FOREVER_MS);
	CHECK_EQUAL(items[2].displaces.server, first.server);
	CHECK_EQUAL(items[3].machine_id, 4);
}

/* Otherwise each first call would write the state file. */
static void
a_merge_reports_only_a_real_change(void)
{
	Claim floor = {3, 0, first, {0}, 70};
	Claims more = {&floor, 1};
	Claims claims = {0};

	CHECK(claims_merge(&claims, more, test_allocate));
	CHECK(!claims_merge(&claims, more, test_allocate));
	floor.until_ms = 69;
	CHECK(!claims_merge(&claims, more, test_allocate));
	floor.until_ms = 71;
	CHECK(claims_merge(&claims, more, test_allocate));
	CHECK_EQUAL(claims.count, 1);

	floor.until_ms = FOREVER_MS;
	CHECK(claims_merge(&claims, more, test_allocate));
	floor.leased = true;
	CHECK(claims_merge(&claims, more, test_allocate));
}

/* Every list of up to two of a few claims, and one more. */
static void
a_covered_claim_changes_nothing(void)
{
	Claim kinds[64];
	int covered = 0;

	for (int i = 0; i < 64; i++)
		kinds[i] = (Claim){.machine_id = i & 1,
						   .term = (i >> 1) & 1,
						   .holder = i & 4 ? first : second,
						   .displaces = i & 8 ? first : (Holder){0},
						   .until_ms = i & 16 ? FOREVER_MS : 70 + (i >> 5),
						   .leased = (i & 48) == 48};

	for (int i = 0; i < 64 * 64 * 64; i++)
	{
		Claim items[] = {kinds[i % 64], kinds[i / 64 % 64]};
		Claims claims = {items, 2};
		Claim *extra = &kinds[i / 64 / 64];

		claims_normalize(&claims);
		CHECK(claims_cover(claims, &items[claims.count - 1]));
		if (claims_cover(claims, extra))
		{
			CHECK(!claims_merge(&claims, (Claims){extra, 1}, test_allocate));
			covered++;
		}
	}
	CHECK(covered > 2 * 64 * 64);
}

static void
a_holder_that_has_joined_a_fleet_is_no_conflict(void)
{
	Claim items[] = {{3, 1, first, {0}, FOREVER_MS, true},
					 {3, 0, first, {0}, FOREVER_MS, false}};
	Claims before = {&items[1], 1};
	Claims after = {items, 2};

	CHECK(claims_embedded_conflict(before, &second, HOLDER_PREDECESSOR) !=
		  NULL);
	CHECK(claims_embedded_conflict(before, &first, HOLDER_SELF) == NULL);
	CHECK(claims_embedded_conflict(after, &second, HOLDER_PREDECESSOR) == NULL);
	CHECK(claims_show_leased(after, &first));
}

void
test_claims(void)
{
	only_the_highest_floor_of_a_machine_id_is_kept();
	a_merge_reports_only_a_real_change();
	a_covered_claim_changes_nothing();
	a_holder_that_has_joined_a_fleet_is_no_conflict();
}
