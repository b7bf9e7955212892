/*
 * fleet.c
 *	  Model members, and rows that they may find.
 */
#include "fleet.h"

#include "snowflake/machine_id.h"

ClaimRow
embedded_row(const char *name, int32_t machine_id)
{
	return (ClaimRow){.kind = KIND_EMBEDDED,
					  .claim = {.machine_id = machine_id,
								.holder = holder_from_text(name),
								.until_ms = FOREVER_MS},
					  .layout = layout_of(FLEET_LAYOUT)};
}

ClaimRow
lease_row(const char *name, int32_t machine_id)
{
	ClaimRow row = embedded_row(name, machine_id);

	row.kind = KIND_LEASE;
	row.claim.leased = true;
	row.claim.until_ms = NOW_MS + TTL_MS;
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
						 .lease_is_usable = true,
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
