/*
 * coordinator_rules.c
 *	  The coordinator's half of the lease protocol.
 *
 * A machine ID has one lease row, and a new lease begins no earlier than that
 * ends.  This alone keeps IDs apart.  The coordinator's clock only decides when
 * a silent holder has lost its turn.
 *
 * Pure C.
 */
#include <stdlib.h>

#include "lease/coordinator_rules.h"
#include "snowflake/layout_history.h"
#include "util/pure.h"

typedef struct MachineIdUses
{
	MachineIdUse *items; /* in the order of their machine IDs */
	int count;
} MachineIdUses;

static int
compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const int32_t *) left, *(const int32_t *) right);
}

static int
compare_rows(const void *left, const void *right)
{
	return compare_numbers(&((const ClaimRow *) left)->claim.machine_id,
						   &((const ClaimRow *) right)->claim.machine_id);
}

static const ClaimRow *
find_embedded(ClaimRows rows, const Holder *self, HolderMatch ignored,
			  Allocator allocate)
{
	const Claim *conflict = claims_embedded_conflict(
		claim_rows_claims(rows, false, allocate), self, ignored);

	for (int i = 0; conflict != NULL && i < rows.count; i++)
	{
		if (rows.items[i].kind == KIND_EMBEDDED &&
			holder_equal(&rows.items[i].claim.holder, &conflict->holder))
			return &rows.items[i];
	}
	return NULL;
}

/* The rows are all those of one machine ID. */
static MachineIdUse
sum_up(const LeaseTable *table, ClaimRows rows, int32_t machine_id,
	   const Holder *self, HolderMatch ignored)
{
	MachineIdUse use = {.machine_id = machine_id};
	bool any_embedded = false;

	for (int i = 0; i < rows.count; i++)
	{
		const ClaimRow *row = &rows.items[i];
		int64_t until_ms = row->claim.until_ms;

		any_embedded |= row->kind == KIND_EMBEDDED;
		if (row->kind == KIND_LEASE &&
			(use.lease == NULL || until_ms > use.lease->claim.until_ms))
			use.lease = row;
		if ((row->kind == KIND_LEASE || until_ms != FOREVER_MS) &&
			until_ms > use.floor_ms)
			use.floor_ms = until_ms;
	}
	if (any_embedded)
		use.embedded = find_embedded(rows, self, ignored, table->allocate);
	return use;
}

MachineIdUse
machine_id_use(const LeaseTable *table, int32_t machine_id, const Holder *self,
			   HolderMatch ignored)
{
	return sum_up(table,
				  claim_rows_on(table->rows, machine_id, table->allocate),
				  machine_id, self, ignored);
}

bool
machine_id_is_free(const MachineIdUse *use, const LeaseTable *table,
				   const LeaseRequest *request)
{
	return use->embedded == NULL &&
		   (use->lease == NULL || use->lease->expires_ms <= table->now_ms) &&
		   use->floor_ms < request->clock_ms + request->ttl_ms;
}

static MachineIdUses
uses_within(const LeaseTable *table, MachineRange range, const Holder *self)
{
	ClaimRows rows = claim_rows_within(table->rows, range, table->allocate);
	MachineIdUses uses = {
		table->allocate((size_t) rows.count * sizeof(MachineIdUse)), 0};

	qsort(rows.items, (size_t) rows.count, sizeof(ClaimRow), compare_rows);
	for (int first = 0, next; first < rows.count; first = next)
	{
		int32_t machine_id = rows.items[first].claim.machine_id;

		for (next = first; next < rows.count; next++)
		{
			if (rows.items[next].claim.machine_id != machine_id)
				break;
		}
		uses.items[uses.count++] =
			sum_up(table, (ClaimRows){&rows.items[first], next - first},
				   machine_id, self, HOLDER_SELF);
	}
	return uses;
}

/* Each item begins with a machine ID, and they are sorted by it. */
static bool
lists(const void *items, int count, size_t size, int32_t machine_id)
{
	return bsearch(&machine_id, items, (size_t) count, size, compare_numbers) !=
		   NULL;
}

/* From a random machine ID on, so that concurrent callers seldom meet. */
static int32_t
find_unused(MachineIdUses used, const int32_t *avoid, int avoid_count,
			MachineRange range, uint32_t random)
{
	int64_t size = (int64_t) range.last - range.first + 1;

	for (int64_t i = 0; i < size; i++)
	{
		int32_t machine_id = range.first + (int32_t) ((random + i) % size);

		if (!lists(used.items, used.count, sizeof(MachineIdUse), machine_id) &&
			!lists(avoid, avoid_count, sizeof(int32_t), machine_id))
			return machine_id;
	}
	return NO_MACHINE_ID;
}

/*
 * The holder's own from before, or else an unused one, or else the one that has
 * lain idle longest.  So a server that restarts or is cut off finds its machine
 * ID again, and a clock that is behind seldom has to wait for a floor.
 */
MachineIdUse
pick_free_machine_id(const LeaseTable *table, const LeaseRequest *request,
					 const Holder *self)
{
	MachineRange range =
		layout_automatic_range(&request->layout, request->region);
	MachineIdUses used = uses_within(table, range, self);
	int32_t *avoid = array_grow(table->allocate, request->avoid,
								request->avoid_count, 1, sizeof(int32_t));
	MachineIdUse idlest = {.machine_id = NO_MACHINE_ID, .floor_ms = FOREVER_MS};
	int32_t unused;

	qsort(avoid, (size_t) request->avoid_count, sizeof(int32_t),
		  compare_numbers);
	for (int i = 0; i < used.count; i++)
	{
		const MachineIdUse *use = &used.items[i];

		if (!machine_id_is_free(use, table, request) ||
			lists(avoid, request->avoid_count, sizeof(int32_t),
				  use->machine_id))
			continue;
		if (use->lease != NULL && holder_equal(&use->lease->claim.holder, self))
			return *use;
		if (use->floor_ms < idlest.floor_ms)
			idlest = *use;
	}

	if (used.count >= LEASE_ROWS_KEPT && idlest.floor_ms <= request->clock_ms)
		return idlest;
	unused =
		find_unused(used, avoid, request->avoid_count, range, table->random);
	return unused != NO_MACHINE_ID ? (MachineIdUse){.machine_id = unused}
								   : idlest;
}

static bool
clock_is_off(const LeaseTable *table, const LeaseRequest *request)
{
	return request->clock_ms > table->now_ms + MAX_CLOCK_SKEW_MS ||
		   request->clock_ms < table->now_ms - MAX_CLOCK_SKEW_MS;
}

/* Merged dumps can leave several leases on a machine ID; the last counts. */
static bool
is_superseded(const LeaseTable *table, const ClaimRow *lease)
{
	for (int i = 0; i < table->rows.count; i++)
	{
		const ClaimRow *row = &table->rows.items[i];

		if (row->kind == KIND_LEASE &&
			row->claim.machine_id == lease->claim.machine_id &&
			row->claim.until_ms > lease->claim.until_ms)
			return true;
	}
	return false;
}

static const ClaimRow *
find_by_token(const LeaseTable *table, const Token *token)
{
	for (int i = 0; token_is_set(token) && i < table->rows.count; i++)
	{
		const ClaimRow *row = &table->rows.items[i];

		if (row->kind == KIND_LEASE && token_equal(&row->token_hash, token) &&
			!is_superseded(table, row))
			return row;
	}
	return NULL;
}

/*
 * The lease from a call whose reply was lost.  Names are public, so one proves
 * nothing once its holder has shown that it has the token.
 */
static const ClaimRow *
find_earlier_try(const LeaseTable *table, const LeaseRequest *request)
{
	MachineRange range =
		request->machine_id != NO_MACHINE_ID
			? (MachineRange){request->machine_id, request->machine_id}
			: layout_automatic_range(&request->layout, request->region);

	if (request->holder_chose_token)
		return find_by_token(table, &request->next_token);
	for (int i = 0; i < table->rows.count; i++)
	{
		const ClaimRow *row = &table->rows.items[i];

		if (row->kind == KIND_LEASE && row->renewed_ms == 0 &&
			row->expires_ms > table->now_ms &&
			range_has(range, row->claim.machine_id) &&
			strcmp(row->name, request->name) == 0 && !is_superseded(table, row))
			return row;
	}
	return NULL;
}

static int64_t
last_ttl_ms(const ClaimRow *row)
{
	int64_t began_ms = row->renewed_ms != 0 ? row->renewed_ms : row->from_ms;
	int64_t ends_ms =
		row->renewed_ms != 0 ? row->expires_ms : row->claim.until_ms;

	return MIN(MAX(ends_ms - MAX(began_ms, 0), LEASE_MIN_TTL_MS),
			   LEASE_MAX_TTL_MS);
}

/*
 * If another server wrote all the leases, and every one has run out unreleased,
 * this is probably an old backup, and their holders are alive.  Returns until
 * when they may be, or 0.  A failover is over before the leases are.
 */
static int64_t
restored_leases_end_ms(const LeaseTable *table)
{
	int64_t ttl_ms = 0;

	if (table->hold.coordinator_id == table->coordinator_id)
		return 0;
	for (int i = 0; i < table->rows.count; i++)
	{
		const ClaimRow *row = &table->rows.items[i];

		if (row->kind != KIND_LEASE)
			continue;
		if (row->coordinator_id == table->coordinator_id)
			return 0;
		if (!token_is_set(&row->token_hash) || row->expires_ms == FOREVER_MS)
			continue;
		if (row->expires_ms > table->opened_ms)
			return 0;
		ttl_ms = MAX(ttl_ms, last_ttl_ms(row));
	}
	return ttl_ms != 0 ? table->opened_ms + ttl_ms : 0;
}

static LeaseChange
begin_change(const LeaseTable *table)
{
	int64_t restored_until_ms = restored_leases_end_ms(table);

	return (LeaseChange){.result = LEASE_OK,
						 .hold_until_ms =
							 MAX(table->hold.expires_ms, restored_until_ms)};
}

static bool
refuse(LeaseChange *change, LeaseResult result)
{
	change->result = result;
	return false;
}

/* The first lease sets the layout, and idgen_accept_layout() changes it. */
static bool
check_layout(const LeaseTable *table, const Layout *layout, LeaseChange *change)
{
	const StateFile *consent =
		layout_equal(layout, &table->file->layout) ? table->file : NULL;
	const Layout *other =
		layout_history_table_conflict(table->rows, layout, consent);

	if (other != NULL)
	{
		change->row.layout = *other;
		return refuse(change, LEASE_OTHER_LAYOUT);
	}
	change->row.layout = *layout;
	change->sets_layout =
		!layout_history_term(table->rows, layout, &change->row.layout_term) ||
		table->rows.count == 0;
	return true;
}

/* A lease is never shortened here: its holder may not get the reply. */
static void
extend(const LeaseTable *table, int64_t clock_ms, int64_t ttl_ms, ClaimRow *row)
{
	row->claim.until_ms = MAX(row->claim.until_ms, clock_ms + ttl_ms);
	row->expires_ms =
		row->claim.until_ms == FOREVER_MS ? FOREVER_MS : table->now_ms + ttl_ms;
	row->coordinator_id = table->coordinator_id;
}

/* Names are public, so one must not unseat a lease that we know to be live. */
static bool
may_be_outdated(const LeaseTable *table, const ClaimRow *lease)
{
	return lease->coordinator_id != table->coordinator_id ||
		   lease->expires_ms <= table->now_ms;
}

static bool
take_named(const LeaseTable *table, const LeaseRequest *request,
		   const Holder *self, MachineIdUse *use, LeaseChange *change)
{
	bool is_forgotten;

	*use = machine_id_use(table, request->machine_id, self, HOLDER_PREDECESSOR);

	/* We have lost a live lease, and so probably others: start a hold. */
	is_forgotten = request->held_until_ms > request->clock_ms &&
				   request->held_until_ms > use->floor_ms;
	if (is_forgotten && change->hold_until_ms <= table->now_ms)
		change->hold_until_ms = table->now_ms + request->ttl_ms;

	/* If the outdated row is this holder's own, its new lease may follow on. */
	if (is_forgotten && use->lease != NULL &&
		may_be_outdated(table, use->lease) &&
		holder_equal(&use->lease->claim.holder, self))
		use->lease = NULL;
	if (machine_id_is_free(use, table, request))
		return true;

	if (use->embedded != NULL)
		change->row = *use->embedded;
	else if (use->lease != NULL)
		change->row = *use->lease;
	else
		change->row.claim.until_ms = use->floor_ms;
	return refuse(change, LEASE_HELD);
}

static bool
take_machine_id(const LeaseTable *table, const LeaseRequest *request,
				LeaseChange *change)
{
	const Layout *layout = &request->layout;
	Holder self = holder_from_text(request->name);
	int64_t tick = layout_tick_at(layout, request->clock_ms);
	int64_t tick_start_ms =
		MIN(layout_tick_start_ms(layout, tick), request->clock_ms);
	MachineIdUse use;

	if (request->held_until_ms == 0 && change->hold_until_ms > table->now_ms)
		return refuse(change, LEASE_ON_HOLD);

	change->is_free_pick = request->machine_id == NO_MACHINE_ID;
	if (change->is_free_pick)
		use = pick_free_machine_id(table, request, &self);
	else if (!take_named(table, request, &self, &use, change))
		return false;
	if (use.machine_id == NO_MACHINE_ID)
		return refuse(change, LEASE_NONE_FREE);

	change->row.from_ms = MAX(use.floor_ms, tick_start_ms);
	change->row.claim =
		(Claim){.machine_id = use.machine_id, .holder = self, .leased = true};
	return true;
}

static LeaseChange
acquire(const LeaseTable *table, const LeaseRequest *request)
{
	LeaseChange change = begin_change(table);
	ClaimRow *row = &change.row;
	const ClaimRow *earlier_try = find_earlier_try(table, request);

	if (clock_is_off(table, request))
		return (LeaseChange){.result = LEASE_CLOCK_OFF};
	if (!check_layout(table, &request->layout, &change))
		return change;

	if (earlier_try != NULL)
	{
		row->claim = earlier_try->claim;
		row->claim.holder = holder_from_text(request->name);
		row->from_ms = earlier_try->from_ms;
	}
	else if (!take_machine_id(table, request, &change))
		return change;

	row->kind = KIND_LEASE;
	row->name = request->name;
	row->label = request->label;
	row->token_hash = request->next_token;
	row->renewed_ms = request->holder_chose_token ? table->now_ms : 0;
	extend(table, request->clock_ms, request->ttl_ms, row);
	return change;
}

static LeaseChange
renew(const LeaseTable *table, const LeaseRequest *request)
{
	LeaseChange change = begin_change(table);
	ClaimRow *row = &change.row;
	const ClaimRow *retried = find_by_token(table, &request->next_token);
	const ClaimRow *lease =
		retried != NULL ? retried : find_by_token(table, &request->token);
	const Layout *other;
	int64_t ttl_ms;

	if (lease == NULL)
		return (LeaseChange){.result = LEASE_UNKNOWN_TOKEN};
	if (clock_is_off(table, request))
		return (LeaseChange){.result = LEASE_CLOCK_OFF};
	other = layout_history_table_conflict(table->rows, &lease->layout, NULL);
	if (other != NULL)
		return (LeaseChange){.result = LEASE_OTHER_LAYOUT,
							 .row.layout = *other};

	*row = *lease;
	ttl_ms = request->ttl_ms != 0 ? request->ttl_ms : last_ttl_ms(lease);

	/*
	 * The holder is back in the fleet.  A retry proves no such thing: it may be
	 * an old call that was held up until after the holder left.
	 */
	if (row->claim.until_ms == FOREVER_MS && retried == NULL)
		row->claim.until_ms = row->from_ms;
	if (request->kind == REQUEST_LEAVE)
		row->claim.until_ms = FOREVER_MS;

	if (token_is_set(&request->next_token))
		row->token_hash = request->next_token;
	row->renewed_ms = table->now_ms;
	extend(table, request->clock_ms, ttl_ms, row);
	return change;
}

/*
 * A release carries no clock to check ours against, and ours may be wrong.  So
 * it must store no time in the future, and leaves it to the next request to
 * notice a restore and start a hold.
 */
static LeaseChange
release(const LeaseTable *table, const LeaseRequest *request)
{
	LeaseChange change = {.result = LEASE_OK};
	ClaimRow *row = &change.row;
	const ClaimRow *lease = find_by_token(table, &request->token);

	if (lease == NULL)
		return (LeaseChange){.result = LEASE_UNKNOWN_TOKEN};

	*row = *lease;
	if (request->last_id >= 0)
	{
		const Layout *layout = &row->layout;
		int64_t tick = layout_split(layout, request->last_id).tick;
		int64_t used_ms = layout_tick_start_ms(
			layout, MIN(tick, layout_last_tick(layout)) + 1);

		/* Not below its start, which is all that is left of earlier leases. */
		row->claim.until_ms =
			MIN(row->claim.until_ms, MAX(used_ms, row->from_ms));
	}
	row->token_hash = (Token){{0}};
	row->expires_ms = MIN(table->now_ms, row->claim.until_ms);
	return change;
}

LeaseChange
lease_table_handle(const LeaseTable *table, const LeaseRequest *request)
{
	if (request->kind == REQUEST_RELEASE)
		return release(table, request);
	if (request->kind == REQUEST_RENEW || request->kind == REQUEST_LEAVE)
		return renew(table, request);
	return acquire(table, request);
}

ClaimRow
lease_hold_row(const LeaseTable *table, const Layout *layout, int64_t until_ms)
{
	return (ClaimRow){
		.kind = KIND_HOLD,
		.claim = {.machine_id = NO_MACHINE_ID, .until_ms = until_ms},
		.name = "coordinator",
		.layout = *layout,
		.from_ms = MIN(table->now_ms, until_ms),
		.expires_ms = until_ms,
		.coordinator_id = table->coordinator_id};
}
