/*
 * free_machine_ids_test.c
 *	  Which machine IDs are free, and which of them a coordinator prefers.
 */
#include "fleet.h"

static ClaimRow *
add_lease(LeaseTable *table, const char *name, int32_t machine_id,
		  int64_t until_ms)
{
	ClaimRow row = lease_row(name, machine_id);

	row.claim.until_ms = row.expires_ms = until_ms;
	return store_lease(table, row);
}

static int32_t
pick(const LeaseTable *table, const LeaseRequest *request)
{
	Holder self = holder_from_text(request->name);

	return pick_free_machine_id(table, request, &self).machine_id;
}

static bool
is_free(const LeaseTable *table, const char *name, int32_t machine_id)
{
	LeaseRequest request = request_of(table, name, 1);
	Holder self = holder_from_text(name);
	MachineIdUse use = machine_id_use(table, machine_id, &self, HOLDER_SELF);

	return machine_id_is_free(&use, table, &request);
}

static void
a_lease_must_have_expired_and_left_time(void)
{
	LeaseTable table = new_table();
	ClaimRow *row = add_lease(&table, "a", 2, NOW_MS + 1);

	CHECK(is_free(&table, "b", 3));
	CHECK(!is_free(&table, "b", 2));
	CHECK(!is_free(&table, "a", 2));

	row->expires_ms = NOW_MS;
	row->claim.until_ms = NOW_MS + TTL_MS - 1;
	CHECK(is_free(&table, "b", 2));
	row->claim.until_ms++;
	CHECK(!is_free(&table, "b", 2));
}

static void
rows_of_servers_hold_or_give_a_floor(void)
{
	LeaseTable table = new_table();
	ClaimRow *row = store_lease(&table, embedded_row("a", 2));
	Holder other = holder_from_text("b");

	CHECK(!is_free(&table, "b", 2));
	CHECK(is_free(&table, "a", 2));

	row->kind = KIND_MEMBER;
	row->claim.leased = true;
	CHECK(is_free(&table, "b", 2));

	row->claim.until_ms = NOW_MS + 5;
	add_lease(&table, "c", 2, NOW_MS);
	CHECK_EQUAL(machine_id_use(&table, 2, &other, HOLDER_SELF).floor_ms,
				NOW_MS + 5);
}

static void
its_own_comes_first_then_an_unused_one_then_the_idlest(void)
{
	LeaseTable table = new_table();
	LeaseRequest request = request_of(&table, "a", 1);
	ClaimRow *own = add_lease(&table, "a", 6, NOW_MS);

	add_lease(&table, "b", 4, NOW_MS - 9);
	request.region = 1;
	CHECK_EQUAL(pick(&table, &request), 6);

	/* Even if its IDs there are ahead of its clock. */
	own->claim.until_ms++;
	CHECK_EQUAL(pick(&table, &request), 6);

	request.name = "d";
	CHECK_EQUAL(pick(&table, &request), 5);

	add_lease(&table, "c", 5, NOW_MS - 8);
	CHECK_EQUAL(pick(&table, &request), 4);

	request.avoid = (int32_t[]){5, 0, 4};
	request.avoid_count = 3;
	CHECK_EQUAL(pick(&table, &request), 6);
	own->expires_ms++;
	CHECK_EQUAL(pick(&table, &request), NO_MACHINE_ID);
}

static void
every_unused_id_can_be_picked_but_the_highest(void)
{
	LeaseTable table = new_table();
	LeaseRequest request = request_of(&table, "a", 1);
	int picked = 0;

	add_lease(&table, "b", 1, NOW_MS + 1);
	request.avoid = (int32_t[]){3};
	request.avoid_count = 1;
	for (table.random = UINT32_MAX - 16; table.random != 0; table.random++)
		picked |= 1 << pick(&table, &request);
	CHECK_EQUAL(picked, 0x75);
}

static void
a_full_table_reuses_before_it_grows(void)
{
	LeaseTable table = new_table();
	LeaseRequest request = request_of(&table, "a", 1);

	request.layout = layout_of("default machine=12 sequence=10");
	for (int32_t i = 1; i < LEASE_ROWS_KEPT; i++)
		add_lease(&table, "b", i, NOW_MS - i);
	CHECK_EQUAL(pick(&table, &request), 0);
	add_lease(&table, "b", 0, NOW_MS);
	CHECK_EQUAL(pick(&table, &request), LEASE_ROWS_KEPT - 1);

	request.clock_ms -= LEASE_ROWS_KEPT;
	CHECK_EQUAL(pick(&table, &request), LEASE_ROWS_KEPT);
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
