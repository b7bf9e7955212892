/*
 * free_machine_ids_test.c
 *	  Which machine IDs are vacant, and which of them a coordinator prefers.
 */
#include "fleet.h"
#include "lease/coordinator_rules.h"

static ClaimRow *
add_lease(Book *book, const char *name, int32_t machine_id, int64_t until_ms)
{
	ClaimRow row = embedded_row(name, machine_id);

	row.kind = KIND_LEASE;
	row.claim.leased = true;
	row.claim.until_ms = row.expires_ms = until_ms;
	return store_lease(book, row);
}

static int32_t
pick(const Book *book, const Petition *petition)
{
	Holder self = holder_from_text(petition->name);

	return vacancy_pick(book, petition, &self).machine_id;
}

static bool
is_vacant(const Book *book, const char *name, int32_t machine_id)
{
	Petition petition = petition_of(book, name, 1);
	Holder self = holder_from_text(name);
	Standing standing = standing_of(book, machine_id, &self, HOLDER_SELF);

	return standing_is_vacant(&standing, book, &petition);
}

static void
a_lease_must_have_expired_and_left_time(void)
{
	Book book = new_book();
	ClaimRow *row = add_lease(&book, "a", 2, NOW_MS + 1);

	CHECK(is_vacant(&book, "b", 3));
	CHECK(!is_vacant(&book, "b", 2));
	CHECK(!is_vacant(&book, "a", 2));

	row->expires_ms = NOW_MS;
	row->claim.until_ms = NOW_MS + TTL_MS - 1;
	CHECK(is_vacant(&book, "b", 2));
	row->claim.until_ms++;
	CHECK(!is_vacant(&book, "b", 2));
}

static void
rows_of_servers_hold_or_give_a_floor(void)
{
	Book book = new_book();
	ClaimRow *row = store_lease(&book, embedded_row("a", 2));
	Holder other = holder_from_text("b");

	CHECK(!is_vacant(&book, "b", 2));
	CHECK(is_vacant(&book, "a", 2));

	row->kind = KIND_MEMBER;
	row->claim.leased = true;
	CHECK(is_vacant(&book, "b", 2));

	row->claim.until_ms = NOW_MS + 5;
	add_lease(&book, "c", 2, NOW_MS);
	CHECK_EQUAL(standing_of(&book, 2, &other, HOLDER_SELF).floor_ms,
				NOW_MS + 5);
}

static void
its_own_comes_first_then_an_unused_one_then_the_idlest(void)
{
	Book book = new_book();
	Petition petition = petition_of(&book, "a", 1);
	ClaimRow *own = add_lease(&book, "a", 6, NOW_MS);

	add_lease(&book, "b", 4, NOW_MS - 9);
	petition.region = 1;
	CHECK_EQUAL(pick(&book, &petition), 6);

	/* It would have to wait for that. */
	own->claim.until_ms++;
	CHECK_EQUAL(pick(&book, &petition), 5);

	add_lease(&book, "c", 5, NOW_MS - 8);
	CHECK_EQUAL(pick(&book, &petition), 4);

	petition.avoid = (int32_t[]){5, 0, 4};
	petition.avoid_count = 3;
	CHECK_EQUAL(pick(&book, &petition), 6);
	own->expires_ms++;
	CHECK_EQUAL(pick(&book, &petition), NO_MACHINE_ID);
}

static void
every_unused_id_can_be_picked_but_the_highest(void)
{
	Book book = new_book();
	Petition petition = petition_of(&book, "a", 1);
	int picked = 0;

	add_lease(&book, "b", 1, NOW_MS + 1);
	petition.avoid = (int32_t[]){3};
	petition.avoid_count = 1;
	for (book.random = UINT32_MAX - 16; book.random != 0; book.random++)
		picked |= 1 << pick(&book, &petition);
	CHECK_EQUAL(picked, 0x75);
}

static void
a_full_table_reuses_before_it_grows(void)
{
	Book book = new_book();
	Petition petition = petition_of(&book, "a", 1);

	petition.layout = layout_of("default machine=12 sequence=10");
	for (int32_t i = 1; i < LEASE_ROWS_KEPT; i++)
		add_lease(&book, "b", i, NOW_MS - i);
	CHECK_EQUAL(pick(&book, &petition), 0);
	add_lease(&book, "b", 0, NOW_MS);
	CHECK_EQUAL(pick(&book, &petition), LEASE_ROWS_KEPT - 1);

	petition.clock_ms -= LEASE_ROWS_KEPT;
	CHECK_EQUAL(pick(&book, &petition), LEASE_ROWS_KEPT);
}

void
test_free_machine_ids(void)
{
	a_lease_must_have_expired_and_left_time();
	rows_of_servers_hold_or_give_a_floor();
	its_own_comes_first_then_an_unused_one_then_the_idlest();
	every_unused_id_can_be_picked_but_the_highest();
	a_full_table_reuses_before_it_grows();
}
