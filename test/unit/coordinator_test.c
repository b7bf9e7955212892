/*
 * coordinator_test.c
 *	  The coordinator's rulings, on a model book.
 */
#include "fleet.h"

#define PIN 2

/* Stores what is granted, as the lease book does. */
static Ruling
call(Judge judge, Book *book, Petition petition)
{
	Ruling ruling = judge(book, &petition);

	if (ruling.finding != FINDING_GRANTED)
		return ruling;
	store_lease(book, ruling.row);
	if (ruling.hold_until_ms > book->now_ms)
		book->hold = grant_hold(book, &petition.layout, ruling.hold_until_ms);
	return ruling;
}

static Petition
pinned(const Book *book, const char *name, int token)
{
	Petition petition = petition_of(book, name, token);

	petition.machine_id = PIN;
	return petition;
}

static Petition
renewal(const Book *book, int token, int next_token)
{
	Petition petition = petition_of(book, NULL, token);

	petition.next_token = TOKEN(next_token);
	return petition;
}

static Ruling
release(Book *book, int token, int64_t last_id_ms)
{
	Petition petition = petition_of(book, NULL, token);

	petition.last_id = layout_floor(&petition.layout, last_id_ms);
	return call(grant_release, book, petition);
}

/* "a" holds PIN under token 1. */
static Book
book_with_lease(void)
{
	Book book = new_book();

	CHECK(call(grant_acquire, &book, pinned(&book, "a", 1)).settles_layout);
	return book;
}

static void
a_new_lease_begins_where_the_last_one_ends(void)
{
	Book book = book_with_lease();
	Petition behind = pinned(&book, "b", 2);
	Ruling ruling = call(grant_acquire, &book, behind);

	CHECK_EQUAL(ruling.finding, FINDING_HELD);
	CHECK_TEXT(ruling.row.name, "a");

	book.now_ms += TTL_MS;
	CHECK_EQUAL(call(grant_acquire, &book, behind).finding, FINDING_HELD);
	behind.clock_ms += 5;
	ruling = call(grant_acquire, &book, behind);
	CHECK_EQUAL(ruling.row.from_ms, NOW_MS + TTL_MS);
	CHECK_EQUAL(ruling.row.claim.until_ms, NOW_MS + TTL_MS + 5);
	CHECK_EQUAL(ruling.row.expires_ms, NOW_MS + 2 * TTL_MS);
	CHECK(!ruling.settles_layout);
	CHECK_EQUAL(call(grant_renew, &book, renewal(&book, 1, 3)).finding,
				FINDING_UNKNOWN_TOKEN);
}

static void
a_retry_gets_the_same_lease(void)
{
	Book book = book_with_lease();
	Petition by_name = petition_of(&book, "app", 2);
	int32_t machine_id;

	book.now_ms += 10;
	CHECK_EQUAL(
		call(grant_acquire, &book, petition_of(&book, "a", 1)).row.from_ms,
		NOW_MS);
	CHECK_EQUAL(book.rows.count, 1);

	/* A name does for a token only until that has been shown. */
	by_name.holder_chose_token = false;
	machine_id = call(grant_acquire, &book, by_name).row.claim.machine_id;
	by_name.token = TOKEN(3);
	CHECK_EQUAL(call(grant_acquire, &book, by_name).row.claim.machine_id,
				machine_id);
	CHECK_EQUAL(call(grant_renew, &book, renewal(&book, 3, 0)).finding,
				FINDING_GRANTED);
	CHECK(call(grant_acquire, &book, by_name).row.claim.machine_id !=
		  machine_id);
}

static void
a_renewal_replaces_the_token_and_never_shortens(void)
{
	Book book = book_with_lease();
	Petition petition = renewal(&book, 1, 2);

	petition.clock_ms -= 5;
	for (int i = 0; i < 2; i++)
		CHECK_EQUAL(call(grant_renew, &book, petition).row.claim.until_ms,
					NOW_MS + TTL_MS);
	CHECK_EQUAL(call(grant_renew, &book, renewal(&book, 1, 3)).finding,
				FINDING_UNKNOWN_TOKEN);
	CHECK_EQUAL(release(&book, 1, NOW_MS).finding, FINDING_UNKNOWN_TOKEN);

	book.now_ms += 7;
	petition = renewal(&book, 2, 0);
	petition.ttl_ms = 0;
	CHECK_EQUAL(call(grant_renew, &book, petition).row.claim.until_ms,
				NOW_MS + 7 + TTL_MS);
}

static void
only_a_new_renewal_ends_a_lease_for_good(void)
{
	Book book = book_with_lease();
	Petition reserve = renewal(&book, 1, 2);

	reserve.forever = true;
	CHECK_EQUAL(call(grant_renew, &book, reserve).row.expires_ms, FOREVER_MS);
	CHECK_EQUAL(
		call(grant_renew, &book, renewal(&book, 1, 2)).row.claim.until_ms,
		FOREVER_MS);
	CHECK_EQUAL(
		call(grant_renew, &book, renewal(&book, 2, 3)).row.claim.until_ms,
		NOW_MS + TTL_MS);
}

static void
a_release_cuts_within_the_lease(void)
{
	const int64_t cases[][2] = {{NOW_MS + 9, NOW_MS + 10},
								{NOW_MS - 9, NOW_MS},
								{NOW_MS + YEAR_MS, NOW_MS + TTL_MS}};
	Book book;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		book = book_with_lease();
		CHECK_EQUAL(release(&book, 1, cases[i][0]).row.claim.until_ms,
					cases[i][1]);
		CHECK_EQUAL(book.rows.items[0].expires_ms, NOW_MS);
		CHECK_EQUAL(release(&book, 1, NOW_MS).finding, FINDING_UNKNOWN_TOKEN);
		CHECK_EQUAL(release(&book, 0, NOW_MS).finding, FINDING_UNKNOWN_TOKEN);
	}
	book = book_with_lease();
	CHECK_EQUAL(
		call(grant_release, &book, pinned(&book, "a", 1)).row.claim.until_ms,
		NOW_MS + TTL_MS);
}

static void
a_wrong_clock_or_layout_is_refused(void)
{
	for (int sign = -1; sign <= 1; sign += 2)
	{
		Book book = book_with_lease();
		Petition petition = pinned(&book, "a", 1);

		petition.clock_ms += sign * (MS_PER_HOUR + 1);
		CHECK_EQUAL(grant_acquire(&book, &petition).finding, FINDING_CLOCK_OFF);
		CHECK_EQUAL(grant_renew(&book, &petition).finding, FINDING_CLOCK_OFF);
		petition.clock_ms -= sign;
		CHECK_EQUAL(grant_renew(&book, &petition).finding, FINDING_GRANTED);

		petition = petition_of(&book, "b", 2);
		petition.layout = layout_of("twitter");
		CHECK_EQUAL(grant_acquire(&book, &petition).finding,
					FINDING_OTHER_LAYOUT);
	}
}

static void
a_full_region_is_refused(void)
{
	Book book = new_book();

	for (int i = 1; i <= 4; i++)
	{
		Petition petition = petition_of(&book, "a", i);

		petition.region = 1;
		CHECK_EQUAL(call(grant_acquire, &book, petition).finding,
					i <= 3 ? FINDING_GRANTED : FINDING_NONE_FREE);
	}
}

static void
a_forgotten_lease_is_reclaimed_and_starts_a_hold(void)
{
	Book book = book_with_lease();
	Petition reclaim;

	book.now_ms += 10;
	reclaim = pinned(&book, "b", 2);
	reclaim.held_until_ms = NOW_MS + TTL_MS + 5;
	CHECK_EQUAL(call(grant_acquire, &book, reclaim).finding, FINDING_HELD);

	/* Anyone can give that name, and this coordinator has lost nothing. */
	reclaim.name = "a";
	CHECK_EQUAL(call(grant_acquire, &book, reclaim).finding, FINDING_HELD);

	book.coordinator_id++;
	CHECK_EQUAL(call(grant_acquire, &book, reclaim).row.from_ms,
				NOW_MS + TTL_MS);
	book.now_ms += TTL_MS - 1;
	CHECK_EQUAL(call(grant_acquire, &book, petition_of(&book, "c", 3)).finding,
				FINDING_ON_HOLD);
	book.now_ms++;
	CHECK_EQUAL(call(grant_acquire, &book, petition_of(&book, "c", 3)).finding,
				FINDING_GRANTED);
}

static void
an_old_backup_starts_a_hold_and_a_failover_does_not(void)
{
	Book book = book_with_lease();
	Petition petition;

	book.coordinator_id++;
	book.opened_ms = NOW_MS + TTL_MS - 1;
	book.now_ms = NOW_MS + TTL_MS;
	petition = petition_of(&book, "b", 2);
	CHECK_EQUAL(grant_acquire(&book, &petition).finding, FINDING_GRANTED);

	book.opened_ms++;
	CHECK_EQUAL(grant_acquire(&book, &petition).finding, FINDING_ON_HOLD);
	CHECK_EQUAL(call(grant_renew, &book, renewal(&book, 1, 3)).hold_until_ms,
				NOW_MS + 2 * TTL_MS);
}

static void
a_superseded_lease_is_not_renewed(void)
{
	Book book = book_with_lease();
	ClaimRow *later = &book.rows.items[book.rows.count++];

	*later = book.rows.items[0];
	later->token_hash = TOKEN(2);
	later->claim.until_ms++;
	CHECK_EQUAL(call(grant_renew, &book, renewal(&book, 1, 3)).finding,
				FINDING_UNKNOWN_TOKEN);
	CHECK_EQUAL(call(grant_renew, &book, renewal(&book, 2, 3)).finding,
				FINDING_GRANTED);
}

static void
a_release_leaves_no_trace_of_a_wrong_clock(void)
{
	Book book = book_with_lease();

	book.coordinator_id++;
	book.opened_ms = book.now_ms = NOW_MS + YEAR_MS;
	CHECK_EQUAL(release(&book, 1, NOW_MS).hold_until_ms, 0);

	book.opened_ms = book.now_ms = NOW_MS + 1;
	CHECK_EQUAL(call(grant_acquire, &book, pinned(&book, "b", 2)).finding,
				FINDING_GRANTED);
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
