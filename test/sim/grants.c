/*
 * grants.c
 *	  Checks that leases on a machine ID never overlap, and that none is cut
 *	  short of its IDs.  That finds a fault even if no two IDs happen to meet.
 */
#include "grants.h"

#include "climate.h"
#include "ledger.h"

static Grant *latest[MACHINE_ID_COUNT];
static int ruling_count;

void
grants_reset(void)
{
	memset(latest, 0, sizeof(latest));
	ruling_count = 0;
}

/* Does the call present the token of this row, and so go on with its lease? */
static bool
presents(const LeaseRequest *request, const ClaimRow *row)
{
	return token_is_set(&row->token_hash) &&
		   (token_equal(&row->token_hash, &request->token) ||
			token_equal(&row->token_hash, &request->next_token));
}

static bool
overlap(const Grant *a, const Grant *b)
{
	return a->from_ms < b->until_ms && b->from_ms < a->until_ms &&
		   a->from_ms < a->until_ms && b->from_ms < b->until_ms;
}

/*
 * A hold keeps only new holders off a forgotten lease, and only off one with an
 * end.  Those that return are let in: most come for their own.  A call that is
 * older than the hold may be granted a time that no clock shows any more.
 */
static bool
may_overlap(const Grant *other, bool is_new_holder)
{
	int64_t earliest_ms =
		(world.now_us - climate.skew_us) / 1000 - world.layouts[0].tick_ms;

	return other->is_forgotten &&
		   (other->is_unguarded || other->was_for_good || !is_new_holder ||
			other->forgotten_until_ms <= earliest_ms);
}

static void
check_clear(const Grant *grant, int32_t machine_id, int64_t from_ms,
			bool is_new_holder)
{
	const Grant gain = {.from_ms = from_ms, .until_ms = grant->until_ms};

	for (const Grant *other = latest[machine_id]; other; other = other->earlier)
	{
		if (other != grant && overlap(&gain, other) &&
			!may_overlap(other, is_new_holder))
			fail(NULL, "two leases overlap");
	}
}

static Grant *
begin_grant(Table *table, const LeaseRequest *request, const ClaimRow *row)
{
	int32_t machine_id = row->claim.machine_id;
	Grant *grant = test_allocate(sizeof(Grant));

	if (request->kind != REQUEST_ACQUIRE && request->kind != REQUEST_RECLAIM)
		fail(NULL, "a lease is changed without its token");
	for (int i = 0; i < MACHINE_ID_COUNT; i++)
	{
		if (presents(request, &table->leases[i]))
			fail(NULL, "a retry gets a second row");
	}
	*grant = (Grant){.earlier = latest[machine_id],
					 .from_ms = row->from_ms,
					 .until_ms = row->from_ms,
					 .first_ruling = ruling_count};
	tally->tenures++;
	return latest[machine_id] = table->grants[machine_id] = grant;
}

Grant *
grants_judge(Table *table, const Call *call, const ClaimRow *row)
{
	const LeaseRequest *request = &call->request;
	int32_t machine_id = row->claim.machine_id;
	Grant *grant;
	bool is_new;
	int64_t until_before_ms;

	if (row->kind != KIND_LEASE || machine_id < 0 ||
		machine_id > max_of_bits(row->layout.machine_bits))
		fail(NULL, "a row is not the lease of a machine ID");

	table->last_ruling = ++ruling_count;
	is_new = !presents(request, &table->leases[machine_id]);
	grant =
		is_new ? begin_grant(table, request, row) : table->grants[machine_id];
	grant->last_ruling = ruling_count;
	grant->is_from_stray |= is_new && call->is_stray;
	grant->was_for_good |= row->claim.until_ms == FOREVER_MS;
	if (request->kind == REQUEST_RESERVE)
		grant->reserver = call->caller;

	/* A row from a backup does not speak for all that was granted. */
	until_before_ms = grant->until_ms;
	if (grant->is_forgotten)
		raise_to(&grant->until_ms, row->claim.until_ms);
	else
		grant->until_ms = row->claim.until_ms;

	if (grant->until_ms < grant->stamped_until_ms)
		fail(NULL, "a lease is cut short of its IDs");
	check_clear(grant, machine_id, until_before_ms,
				is_new && request->kind == REQUEST_ACQUIRE);
	return grant;
}

void
grants_forget(const Table *backup, bool with_hold)
{
	for (int i = 0; i < MACHINE_ID_COUNT; i++)
	{
		for (Grant *grant = latest[i]; grant != NULL; grant = grant->earlier)
		{
			if (grant->last_ruling > backup->last_ruling)
			{
				grant->is_forgotten = true;
				grant->forgotten_until_ms = grant->until_ms;
			}
			grant->is_unguarded |= grant->is_forgotten && !with_hold;
		}
	}
}
