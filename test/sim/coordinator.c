/*
 * coordinator.c
 *	  A model of sql/extension/coordinator.sql, for the calls that a keeper
 *	  makes.  test/t/037_coordinator_rules.pl tests the real one.
 *
 * It handles one request at a time, as the real one's locks ensure for each
 * machine ID.  Tokens are not hashed, the fleet has one layout, and no server
 * makes keys in the coordinator's database.
 */
#include "coordinator.h"

#include <inttypes.h>

#include "fleet_config.h"
#include "lease_oracle.h"
#include "util/pure.h"

Coordinator coordinator;

static LeaseRow *const leases = coordinator.table.leases;

void
coordinator_replace(const Table *table)
{
	coordinator.table = *table;
	coordinator.coordinator_id = (uint64_t) new_name();
	coordinator.opened_ms = 0;
}

void
coordinator_hold(int64_t duration_ms)
{
	coordinator.table.hold =
		(LeaseRow){.expires_ms = coordinator_clock_ms() + duration_ms,
				   .coordinator_id = coordinator.coordinator_id};
}

static bool
is_ours(const LeaseRow *row)
{
	return row->coordinator_id == coordinator.coordinator_id;
}

/* As idgen_catalog.restore_hold(), with 0 for null. */
static int64_t
restore_hold_ms(void)
{
	int64_t now_ms = coordinator_clock_ms();
	int64_t last_expiry_ms = 0;
	int64_t ttl_ms = 0;

	if (is_ours(&coordinator.table.hold))
		return 0;
	for (const LeaseRow *row = leases; row < leases + MACHINE_ID_COUNT; row++)
	{
		if (is_ours(row))
			return 0;
		if (!token_is_set(&row->token) || row->expires_ms == FOREVER_MS)
			continue;
		last_expiry_ms = MAX(last_expiry_ms, row->expires_ms);
		ttl_ms = MAX(ttl_ms, row->expires_ms - row->renewed_ms);
	}
	if (ttl_ms == 0)
		return 0;
	if (coordinator.opened_ms == 0 || coordinator.opened_ms > now_ms)
		coordinator.opened_ms = now_ms;
	return last_expiry_ms <= coordinator.opened_ms
			   ? coordinator.opened_ms + ttl_ms
			   : 0;
}

static const LeaseRow *
find_by_token(const Token *token)
{
	for (int i = 0; token_is_set(token) && i < MACHINE_ID_COUNT; i++)
	{
		if (token_equal(&leases[i].token, token))
			return &leases[i];
	}
	return NULL;
}

static bool
is_own(const LeaseRow *row, const LeaseRequest *request)
{
	return row->name != NULL && strcmp(row->name, request->name) == 0;
}

static bool
leaves_time(const LeaseRow *row, const LeaseRequest *request)
{
	return row->claim.until_ms < request->clock_ms + request->ttl_ms;
}

static bool
is_avoided(int32_t machine_id, const LeaseRequest *request)
{
	for (int i = 0; i < request->avoid_count; i++)
	{
		if (request->avoid[i] == machine_id)
			return true;
	}
	return false;
}

/* The holder's own, or else the idlest.  An unused one has ended at 0. */
static int32_t
take_free(const LeaseRequest *request)
{
	MachineRange range =
		layout_automatic_range(&request->layout, request->region);
	uint64_t size = (uint64_t) (range.last - range.first) + 1;
	uint64_t start = (uint32_t) dice_bits(&world.dice);
	int32_t best = NO_MACHINE_ID;

	for (uint64_t i = 0; i < size; i++)
	{
		int32_t machine_id = range.first + (int32_t) ((start + i) % size);
		const LeaseRow *row = &leases[machine_id];

		if (row->expires_ms > coordinator_clock_ms() ||
			!leaves_time(row, request) || is_avoided(machine_id, request))
			continue;
		if (is_own(row, request))
			return machine_id;
		if (best == NO_MACHINE_ID ||
			row->claim.until_ms < leases[best].claim.until_ms)
			best = machine_id;
	}
	return best;
}

static int32_t
take_named(const LeaseRequest *request, int64_t *hold_ms)
{
	int64_t now_ms = coordinator_clock_ms();
	const LeaseRow *old = &leases[request->machine_id];
	bool was_forgotten =
		request->held_until_ms > MAX(request->clock_ms, old->claim.until_ms);
	bool is_outdated = was_forgotten && is_own(old, request) && !is_ours(old);

	if (was_forgotten && *hold_ms <= now_ms)
		*hold_ms = now_ms + request->ttl_ms;
	if ((old->expires_ms > now_ms && !is_outdated) ||
		!leaves_time(old, request))
		return NO_MACHINE_ID;
	return request->machine_id;
}

/* Fills in all of the row that extend() does not. */
static bool
acquire(const LeaseRequest *request, int64_t *hold_ms, LeaseRow *row)
{
	const Layout *layout = &request->layout;
	const LeaseRow *earlier_try = find_by_token(&request->next_token);
	int64_t tick_start_ms =
		layout_tick_start_ms(layout, layout_tick_at(layout, request->clock_ms));
	int32_t machine_id;

	if (earlier_try != NULL)
	{
		*row = *earlier_try;
		return true;
	}
	if (request->held_until_ms == 0 && *hold_ms > coordinator_clock_ms())
		return false;
	machine_id = request->machine_id == NO_MACHINE_ID
					 ? take_free(request)
					 : take_named(request, hold_ms);
	if (machine_id == NO_MACHINE_ID)
		return false;

	*row = (LeaseRow){.claim = {.machine_id = machine_id,
								.holder = holder_from_text(request->name),
								.leased = true},
					  .layout = *layout,
					  .name = request->name,
					  .from_ms = MAX(leases[machine_id].claim.until_ms,
									 MIN(tick_start_ms, request->clock_ms))};
	return true;
}

static void
extend(const LeaseRequest *request, LeaseRow *row)
{
	row->claim.until_ms =
		request->kind == REQUEST_LEAVE
			? FOREVER_MS
			: MAX(row->claim.until_ms, request->clock_ms + request->ttl_ms);
	row->token = request->next_token;
	row->renewed_ms = coordinator_clock_ms();
	row->expires_ms = row->claim.until_ms == FOREVER_MS
						  ? FOREVER_MS
						  : row->renewed_ms + request->ttl_ms;
	row->coordinator_id = coordinator.coordinator_id;
}

static void
release(const LeaseRequest *request, LeaseRow *row)
{
	if (request->last_id >= 0)
	{
		int64_t tick = layout_split(&row->layout, request->last_id).tick;
		int64_t used_ms = layout_tick_start_ms(&row->layout, tick + 1);

		row->claim.until_ms =
			MIN(row->claim.until_ms, MAX(used_ms, row->from_ms));
	}
	row->token = (Token){{0}};
	row->expires_ms = MIN(coordinator_clock_ms(), row->claim.until_ms);
}

static void
store(Call *call, const LeaseRow *row)
{
	call->reply =
		(LeaseReply){row->claim.machine_id, row->from_ms, row->claim.until_ms};
	call->lease = lease_oracle_check_row(&coordinator.table, call, row);
	leases[row->claim.machine_id] = *row;
}

static bool
clock_is_off(const LeaseRequest *request)
{
	return request->clock_ms > coordinator_clock_ms() + MAX_CLOCK_SKEW_MS ||
		   request->clock_ms < coordinator_clock_ms() - MAX_CLOCK_SKEW_MS;
}

static CallResult
handle_lease(Call *call)
{
	const LeaseRequest *request = &call->request;
	bool is_renewal =
		request->kind == REQUEST_RENEW || request->kind == REQUEST_LEAVE;
	const LeaseRow *retried = find_by_token(&request->next_token);
	const LeaseRow *lease =
		retried != NULL ? retried : find_by_token(&request->token);
	int64_t stored_hold_ms = coordinator.table.hold.expires_ms;
	int64_t hold_ms;
	LeaseRow row;

	if (request->ttl_ms < LEASE_MIN_TTL_MS ||
		request->ttl_ms > LEASE_MAX_TTL_MS)
		fail(NULL, "a request asks for a length that SQL would reject");
	raise_to(&fleet_config.longest_asked_ms, request->ttl_ms);

	if (is_renewal && lease == NULL)
		return CALL_NO_LEASE;
	if (clock_is_off(request))
		return CALL_ERROR;
	hold_ms = MAX(stored_hold_ms, restore_hold_ms());

	if (is_renewal)
	{
		row = *lease;
		if (row.claim.until_ms == FOREVER_MS && retried == NULL)
			row.claim.until_ms = row.from_ms;
	}
	else if (!acquire(request, &hold_ms, &row))
		return request->kind == REQUEST_RECLAIM ? CALL_NO_LEASE : CALL_ERROR;

	extend(request, &row);
	store(call, &row);
	if (hold_ms > MAX(stored_hold_ms, coordinator_clock_ms()))
		coordinator_hold(hold_ms - coordinator_clock_ms());
	return CALL_LEASED;
}

static CallResult
handle_release(Call *call)
{
	const LeaseRow *lease = find_by_token(&call->request.token);

	if (lease != NULL)
	{
		LeaseRow row = *lease;

		release(&call->request, &row);
		store(call, &row);
	}
	return CALL_NO_LEASE;
}

void
coordinator_reply(Call *call)
{
	const LeaseRequest *request = &call->request;

	call->result = request->kind == REQUEST_RELEASE ? handle_release(call)
													: handle_lease(call);
	trace(NULL,
		  "request %d, tokens %02x %02x: result %d, machine ID %d from %" PRId64
		  " until %" PRId64 ", hold until %" PRId64,
		  request->kind, request->token.bytes[0], request->next_token.bytes[0],
		  call->result, call->reply.machine_id, call->reply.from_ms,
		  call->reply.until_ms, coordinator.table.hold.expires_ms);
}
