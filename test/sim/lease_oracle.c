/*
 * lease_oracle.c
 *	  Checks that leases on a machine ID never overlap, and that none is cut
 *	  short of its IDs.  That finds a fault even if no two IDs happen to meet.
 *
 * It also checks that a request which is sent again gets no second row.
 */
#include "lease_oracle.h"

#include "fleet_config.h"
#include "ledger.h"

static TrueLease *latest[MACHINE_ID_COUNT];
static int change_count;

void
lease_oracle_reset(void)
{
	memset(latest, 0, sizeof(latest));
	change_count = 0;
}

/* Does the call present the token of this row, and so go on with its lease? */
static bool
presents(const LeaseRequest *request, const LeaseRow *row)
{
	return token_is_set(&row->token) &&
		   (token_equal(&row->token, &request->token) ||
			token_equal(&row->token, &request->next_token));
}

static bool
overlap(const TrueLease *a, const TrueLease *b)
{
	return a->from_ms < b->until_ms && b->from_ms < a->until_ms &&
		   a->from_ms < a->until_ms && b->from_ms < b->until_ms;
}

/*
 * May a lease overlap this other one?  Only if a restore has forgotten the
 * other, and a hold does not protect it.  A hold keeps off only new holders,
 * and only from a lease with an end.  Holders that return are let in, because
 * most come for their own lease.  A request that is older than the hold may get
 * a time that no clock shows any more.
 */
static bool
may_overlap(const TrueLease *other, bool is_new_holder)
{
	int64_t earliest_ms =
		(world.now_us - fleet_config.skew_us) / 1000 - world.layouts[0].tick_ms;

	return other->is_forgotten &&
		   (other->is_unguarded || other->was_for_good || !is_new_holder ||
			other->forgotten_until_ms <= earliest_ms);
}

static void
check_clear(const TrueLease *lease, int32_t machine_id, int64_t from_ms,
			bool is_new_holder)
{
	const TrueLease gain = {.from_ms = from_ms, .until_ms = lease->until_ms};

	for (const TrueLease *other = latest[machine_id]; other;
		 other = other->earlier)
	{
		if (other != lease && overlap(&gain, other) &&
			!may_overlap(other, is_new_holder))
			fail(NULL, "two leases overlap");
	}
}

static TrueLease *
begin_lease(Table *table, const LeaseRequest *request, const LeaseRow *row)
{
	int32_t machine_id = row->claim.machine_id;
	TrueLease *lease = test_allocate(sizeof(TrueLease));

	if (request->kind != REQUEST_ACQUIRE && request->kind != REQUEST_RECLAIM)
		fail(NULL, "a lease is changed without its token");
	for (int i = 0; i < MACHINE_ID_COUNT; i++)
	{
		if (presents(request, &table->leases[i]))
			fail(NULL, "a retry gets a second row");
	}
	*lease = (TrueLease){.earlier = latest[machine_id],
						 .from_ms = row->from_ms,
						 .until_ms = row->from_ms,
						 .first_change = change_count};
	tally->machine_ids_taken++;
	return latest[machine_id] = table->true_leases[machine_id] = lease;
}

TrueLease *
lease_oracle_check_row(Table *table, const Call *call, const LeaseRow *row)
{
	const LeaseRequest *request = &call->request;
	int32_t machine_id = row->claim.machine_id;
	TrueLease *lease;
	bool is_new;
	int64_t until_before_ms;

	if (machine_id < 0 || machine_id > max_of_bits(row->layout.machine_bits))
		fail(NULL, "a row is not the lease of a machine ID");

	table->last_change = ++change_count;
	is_new = !presents(request, &table->leases[machine_id]);
	lease = is_new ? begin_lease(table, request, row)
				   : table->true_leases[machine_id];
	lease->last_change = change_count;
	lease->is_from_stray |= is_new && call->is_stray;
	lease->was_for_good |= row->claim.until_ms == FOREVER_MS;
	if (request->kind == REQUEST_LEAVE)
		lease->reserver = call->caller;

	/* A row from a backup may end earlier than the lease really did. */
	until_before_ms = lease->until_ms;
	if (lease->is_forgotten)
		raise_to(&lease->until_ms, row->claim.until_ms);
	else
		lease->until_ms = row->claim.until_ms;

	if (lease->until_ms < lease->stamped_until_ms)
		fail(NULL, "a lease is cut short of its IDs");
	check_clear(lease, machine_id, until_before_ms,
				is_new && request->kind == REQUEST_ACQUIRE);
	return lease;
}

void
lease_oracle_forget(const Table *backup, bool with_hold)
{
	for (int i = 0; i < MACHINE_ID_COUNT; i++)
	{
		for (TrueLease *lease = latest[i]; lease != NULL;
			 lease = lease->earlier)
		{
			if (lease->last_change > backup->last_change)
			{
				lease->is_forgotten = true;
				lease->forgotten_until_ms = lease->until_ms;
			}
			lease->is_unguarded |= lease->is_forgotten && !with_hold;
		}
	}
}
