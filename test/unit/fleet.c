/*
 * fleet.c
 *	  Model coordinators and members.
 */
#include "fleet.h"

#include "snowflake/machine_id.h"

#define MAX_ROWS (LEASE_ROWS_KEPT + 8)

Book
new_book(void)
{
	Layout layout = layout_of(FLEET_LAYOUT);
	Record record = record_blank(&layout);

	return (Book){.rows = {test_allocate(MAX_ROWS * sizeof(LeaseRow)), 0},
				  .grantor = 1,
				  .now_ms = NOW_MS,
				  .opened_ms = NOW_MS,
				  .record = test_copy(&record, sizeof(record)),
				  .allocate = test_allocate};
}

Petition
petition_of(const Book *book, const char *name, int token)
{
	return (Petition){.token = TOKEN(token),
					  .clock_ms = book->now_ms,
					  .ttl_ms = TTL_MS,
					  .name = name,
					  .layout = book->record->layout,
					  .region = ANY_REGION,
					  .machine_id = NO_MACHINE_ID,
					  .holder_chose_token = true,
					  .last_id = -1};
}

LeaseRow *
store_lease(Book *book, LeaseRow row)
{
	LeaseRow *rows = book->rows.items;
	int i = 0;

	while (i < book->rows.count &&
		   (rows[i].kind != KIND_LEASE ||
			rows[i].claim.machine_id != row.claim.machine_id))
		i++;
	book->rows.count += i == book->rows.count;
	rows[i] = row;
	return &rows[i];
}

LeaseRow
embedded_row(const char *name, int32_t machine_id)
{
	return (LeaseRow){.kind = KIND_EMBEDDED,
					  .claim = {.machine_id = machine_id,
								.holder = holder_from_text(name),
								.until_ms = FOREVER_MS},
					  .layout = layout_of(FLEET_LAYOUT),
					  .name = name};
}

Situation
new_member(void)
{
	return (Situation){.named_machine_id = NO_MACHINE_ID,
					   .pin = NO_MACHINE_ID,
					   .region = ANY_REGION,
					   .layout = layout_of(FLEET_LAYOUT),
					   .has_coordinator = true,
					   .lease_ttl_ms = TTL_MS,
					   .self = {1, 10, 100},
					   .boot = 7,
					   .lease_vetted = true,
					   .now_ms = NOW_MS,
					   .allocate = test_allocate};
}

Record
record_with_lease(const Situation *member, int32_t machine_id)
{
	Record record = record_blank(&member->layout);

	record.lease = (Lease){.boot = member->boot,
						   .holder = member->self,
						   .machine_id = machine_id,
						   .layout = member->layout,
						   .from_ms = NOW_MS,
						   .until_ms = NOW_MS + TTL_MS,
						   .token = TOKEN(1)};
	CHECK_EQUAL(decide(member, &record).outcome, OUTCOME_LEASED);
	return record;
}
