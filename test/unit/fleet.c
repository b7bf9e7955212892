/*
 * fleet.c
 *	  Model coordinators and members.
 */
#include "fleet.h"

#include "snowflake/machine_id.h"

#define MAX_ROWS (LEASE_ROWS_KEPT + 8)

LeaseTable
new_table(void)
{
	Layout layout = layout_of(FLEET_LAYOUT);
	StateFile file = state_file_blank(&layout);

	return (LeaseTable){.rows = {test_allocate(MAX_ROWS * sizeof(ClaimRow)), 0},
						.coordinator_id = 1,
						.now_ms = NOW_MS,
						.opened_ms = NOW_MS,
						.file = test_copy(&file, sizeof(file)),
						.allocate = test_allocate};
}

LeaseRequest
request_of(const LeaseTable *table, const char *name, int token)
{
	return (LeaseRequest){.kind = REQUEST_ACQUIRE,
						  .next_token = TOKEN(token),
						  .clock_ms = table->now_ms,
						  .ttl_ms = TTL_MS,
						  .name = name,
						  .layout = table->file->layout,
						  .region = ANY_REGION,
						  .machine_id = NO_MACHINE_ID,
						  .holder_chose_token = true,
						  .last_id = -1};
}

ClaimRow *
store_lease(LeaseTable *table, ClaimRow row)
{
	ClaimRow *rows = table->rows.items;
	int i = 0;

	while (i < table->rows.count &&
		   (rows[i].kind != KIND_LEASE ||
			rows[i].claim.machine_id != row.claim.machine_id))
		i++;
	table->rows.count += i == table->rows.count;
	rows[i] = row;
	return &rows[i];
}

ClaimRow
embedded_row(const char *name, int32_t machine_id)
{
	return (ClaimRow){.kind = KIND_EMBEDDED,
					  .claim = {.machine_id = machine_id,
								.holder = holder_from_text(name),
								.until_ms = FOREVER_MS},
					  .layout = layout_of(FLEET_LAYOUT),
					  .name = name};
}

ClaimRow
lease_row(const char *name, int32_t machine_id)
{
	ClaimRow row = embedded_row(name, machine_id);

	row.kind = KIND_LEASE;
	row.claim.leased = true;
	row.claim.until_ms = row.expires_ms = NOW_MS + TTL_MS;
	return row;
}

ServerFacts
new_member(void)
{
	return (ServerFacts){.named_machine_id = NO_MACHINE_ID,
						 .pin = NO_MACHINE_ID,
						 .region = ANY_REGION,
						 .layout = layout_of(FLEET_LAYOUT),
						 .has_coordinator = true,
						 .lease_ttl_ms = TTL_MS,
						 .self = {1, 10, 100},
						 .boot = 7,
						 .lease_trusted = true,
						 .now_ms = NOW_MS,
						 .allocate = test_allocate};
}

StateFile
file_with_lease(const ServerFacts *member, int32_t machine_id)
{
	StateFile file = state_file_blank(&member->layout);

	file.lease = (Lease){.boot = member->boot,
						 .holder = member->self,
						 .machine_id = machine_id,
						 .layout = member->layout,
						 .from_ms = NOW_MS,
						 .until_ms = NOW_MS + TTL_MS,
						 .token = TOKEN(1)};
	CHECK_EQUAL(choose_machine_id(member, &file).result, CHOICE_LEASED);
	return file;
}
