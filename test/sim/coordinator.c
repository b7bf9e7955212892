/*
 * coordinator.c
 *	  Rules on one call at a time, as the lease book's locks would have it.
 *	  Tokens are not hashed.
 */
#include "coordinator.h"

#include <inttypes.h>

#include "grants.h"

Coordinator coordinator;

void
coordinator_replace(const Table *table)
{
	coordinator.table = *table;
	coordinator.coordinator_id = (uint64_t) new_name();
	coordinator.opened_ms = 0;
}

static Book
read_book(void)
{
	static Table packed;
	static StateFile file;
	Book book = {.rows = {packed.leases, 0},
				 .hold = coordinator.table.hold,
				 .coordinator_id = coordinator.coordinator_id,
				 .now_ms = coordinator_clock_ms(),
				 .file = &file,
				 .random = (uint32_t) dice_bits(&world.dice),
				 .allocate = test_allocate};

	file = state_file_blank(&world.layouts[0]);
	if (coordinator.opened_ms == 0 || coordinator.opened_ms > book.now_ms)
		coordinator.opened_ms = book.now_ms;
	book.opened_ms = coordinator.opened_ms;

	for (int i = 0; i < MACHINE_ID_COUNT; i++)
	{
		if (coordinator.table.leases[i].name != NULL)
			packed.leases[book.rows.count++] = coordinator.table.leases[i];
	}
	return book;
}

void
coordinator_hold(int64_t duration_ms)
{
	Book book = read_book();

	coordinator.table.hold =
		grant_hold(&book, &book.file->layout, book.now_ms + duration_ms);
}

static Ruling
acquire(const Book *book, const LeaseRequest *request)
{
	char *name = test_allocate(HOLDER_TEXT_SIZE);
	bool is_named = request->machine_id != NO_MACHINE_ID;

	holder_format(&request->holder, name);
	return grant_acquire(
		book, &(Petition){.token = request->next_token,
						  .clock_ms = request->clock_ms,
						  .ttl_ms = request->ttl_ms,
						  .name = name,
						  .layout = request->layout,
						  .region = is_named ? ANY_REGION : request->region,
						  .machine_id = request->machine_id,
						  .holder_chose_token = true,
						  .held_until_ms = request->held_until_ms,
						  .avoid = request->avoid,
						  .avoid_count = request->avoid_count});
}

static Ruling
rule_on(const Book *book, const LeaseRequest *request)
{
	if (request->kind == REQUEST_RELEASE)
		return grant_release(book, &(Petition){.token = request->token,
											   .clock_ms = book->now_ms,
											   .last_id = request->last_id});
	if (request->ttl_ms < LEASE_MIN_TTL_MS ||
		request->ttl_ms > LEASE_MAX_TTL_MS)
		fail(NULL, "a call asks for a length that SQL would reject");
	if (request->kind == REQUEST_ACQUIRE || request->kind == REQUEST_RECLAIM)
		return acquire(book, request);
	return grant_renew(
		book, &(Petition){.token = request->token,
						  .clock_ms = request->clock_ms,
						  .ttl_ms = request->ttl_ms,
						  .next_token = request->next_token,
						  .forever = request->kind == REQUEST_RESERVE});
}

static Response
response_to(LeaseRequestKind kind, Finding finding)
{
	if (kind == REQUEST_RELEASE || finding == FINDING_UNKNOWN_TOKEN ||
		(kind == REQUEST_RECLAIM && finding >= FINDING_ON_HOLD))
		return RESPONSE_NO_LEASE;
	return finding == FINDING_GRANTED ? RESPONSE_TERMS : RESPONSE_ERROR;
}

void
coordinator_answer(Call *call)
{
	Table *table = &coordinator.table;
	Book book = read_book();
	Ruling ruling = rule_on(&book, &call->request);
	const ClaimRow *row = &ruling.row;

	trace(NULL,
		  "errand %d, tokens %02x %02x: finding %d, machine ID %d from %" PRId64
		  " until %" PRId64 ", hold until %" PRId64,
		  call->request.kind, call->request.token.bytes[0],
		  call->request.next_token.bytes[0], ruling.finding,
		  row->claim.machine_id, row->from_ms, row->claim.until_ms,
		  ruling.hold_until_ms);
	call->response = response_to(call->request.kind, ruling.finding);
	if (ruling.finding != FINDING_GRANTED)
		return;

	call->terms =
		(Terms){row->claim.machine_id, row->from_ms, row->claim.until_ms};
	call->grant = grants_judge(table, call, row);
	table->leases[row->claim.machine_id] = *row;
	if (ruling.hold_until_ms > book.hold.expires_ms &&
		ruling.hold_until_ms > book.now_ms)
		table->hold =
			grant_hold(&book, &book.file->layout, ruling.hold_until_ms);
}
