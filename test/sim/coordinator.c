/*
 * coordinator.c
 *	  Handles one request at a time, as the real coordinator's locks ensure for
 *	  each machine ID.  Tokens are not hashed.
 */
#include "coordinator.h"

#include <inttypes.h>

#include "fleet_config.h"
#include "lease_oracle.h"

Coordinator coordinator;

void
coordinator_replace(const Table *table)
{
	coordinator.table = *table;
	coordinator.coordinator_id = (uint64_t) new_name();
	coordinator.opened_ms = 0;
}

static LeaseTable
read_table(void)
{
	static Table packed;
	static StateFile file;
	LeaseTable view = {.rows = {packed.leases, 0},
					   .hold = coordinator.table.hold,
					   .coordinator_id = coordinator.coordinator_id,
					   .now_ms = coordinator_clock_ms(),
					   .file = &file,
					   .random = (uint32_t) dice_bits(&world.dice),
					   .allocate = test_allocate};

	file = state_file_blank(&world.layouts[0]);
	if (coordinator.opened_ms == 0 || coordinator.opened_ms > view.now_ms)
		coordinator.opened_ms = view.now_ms;
	view.opened_ms = coordinator.opened_ms;

	for (int i = 0; i < MACHINE_ID_COUNT; i++)
	{
		if (coordinator.table.leases[i].name != NULL)
			packed.leases[view.rows.count++] = coordinator.table.leases[i];
	}
	return view;
}

void
coordinator_hold(int64_t duration_ms)
{
	LeaseTable view = read_table();

	coordinator.table.hold =
		lease_hold_row(&view, &view.file->layout, view.now_ms + duration_ms);
}

static LeaseChange
handle(const LeaseTable *view, const LeaseRequest *request)
{
	if (request->kind != REQUEST_RELEASE &&
		(request->ttl_ms < LEASE_MIN_TTL_MS ||
		 request->ttl_ms > LEASE_MAX_TTL_MS))
		fail(NULL, "a request asks for a length that SQL would reject");
	raise_to(&fleet_config.longest_asked_ms, request->ttl_ms);
	return lease_table_handle(view, request);
}

static CallResult
call_result_of(LeaseRequestKind kind, LeaseResult result)
{
	if (kind == REQUEST_RELEASE || result == LEASE_UNKNOWN_TOKEN ||
		(kind == REQUEST_RECLAIM && result >= LEASE_ON_HOLD))
		return CALL_NO_LEASE;
	return result == LEASE_OK ? CALL_LEASED : CALL_ERROR;
}

void
coordinator_reply(Call *call)
{
	Table *table = &coordinator.table;
	LeaseTable view = read_table();
	LeaseChange change = handle(&view, &call->request);
	const ClaimRow *row = &change.row;

	trace(NULL,
		  "request %d, tokens %02x %02x: result %d, machine ID %d from %" PRId64
		  " until %" PRId64 ", hold until %" PRId64,
		  call->request.kind, call->request.token.bytes[0],
		  call->request.next_token.bytes[0], change.result,
		  row->claim.machine_id, row->from_ms, row->claim.until_ms,
		  change.hold_until_ms);
	call->result = call_result_of(call->request.kind, change.result);
	if (change.result != LEASE_OK)
		return;

	call->reply =
		(LeaseReply){row->claim.machine_id, row->from_ms, row->claim.until_ms};
	call->lease = lease_oracle_check_row(table, call, row);
	table->leases[row->claim.machine_id] = *row;
	if (change.hold_until_ms > view.hold.expires_ms &&
		change.hold_until_ms > view.now_ms)
		table->hold =
			lease_hold_row(&view, &view.file->layout, change.hold_until_ms);
}
