/*
 * request.c
 *	  The holder's half of the lease protocol.
 *
 * The record never promises more than the coordinator does, whichever messages
 * are lost: a lease shrinks here before the call, and grows after the answer.
 *
 * Every call proposes a new token, and repeats it until there is an answer.  So
 * a retry is recognized, while of two clones that share a token only the first
 * to call keeps the lease.
 *
 * Pure C.
 */
#include "lease/request.h"
#include "util/pure.h"

/* IDs may run ahead of the clock, and the lease must still outlast them. */
static int64_t
ttl_to_ask(const Situation *situation)
{
	return MIN(situation->lease_ttl_ms + situation->max_lead_ms,
			   LEASE_MAX_TTL_MS);
}

static int64_t
used_until_ms(const Situation *situation, const Record *record,
			  int32_t machine_id)
{
	const Horizon *horizon = record_horizon(record, machine_id);

	if (situation->used_machine_id == machine_id &&
		situation->used_until_ms != 0)
		return situation->used_until_ms;
	return horizon != NULL ? horizon->until_ms : 0;
}

/* Would a lease taken now end before our own IDs do, after a clock's leap? */
static bool
is_spent(const Situation *situation, const Record *record, int32_t machine_id)
{
	return used_until_ms(situation, record, machine_id) >=
		   situation->now_ms + ttl_to_ask(situation) +
			   situation->layout.tick_ms;
}

static bool
holds_token(const Situation *situation, const Record *record)
{
	return lease_is_ours(situation, &record->lease) &&
		   token_is_set(&record->lease.token);
}

/* From a lease that the coordinator has lost, or from our time as embedded. */
static int32_t
machine_id_to_reclaim(const Situation *situation, const Record *record)
{
	int32_t machine_id = NO_MACHINE_ID;

	if (lease_suits(situation, record) && record->lease.until_ms != 0)
		machine_id = record->lease.machine_id;
	else if (!is_fleet_member(situation, &record->lease) &&
			 record_belongs_to(record, &situation->self) &&
			 may_lease(situation, record, record->machine_id))
		machine_id = record->machine_id;
	return is_spent(situation, record, machine_id) ? NO_MACHINE_ID : machine_id;
}

ErrandKind
errand_next(const Situation *situation, const Record *record)
{
	const Lease *lease = &record->lease;

	if (!situation->has_coordinator && !is_fleet_member(situation, lease))
		return ERRAND_NONE;
	if (!holds_token(situation, record))
		return machine_id_to_reclaim(situation, record) != NO_MACHINE_ID
				   ? ERRAND_RECLAIM
				   : ERRAND_ACQUIRE;
	if (!lease_suits(situation, record) ||
		(lease->until_ms > situation->now_ms + LEASE_MAX_TTL_MS &&
		 is_spent(situation, record, lease->machine_id)))
		return ERRAND_RELEASE;
	return situation->has_coordinator ? ERRAND_RENEW : ERRAND_RESERVE;
}

ErrandKind
errand_last(const Situation *situation, const Record *record)
{
	if (!situation->has_coordinator)
		return errand_next(situation, record) == ERRAND_RESERVE ? ERRAND_RESERVE
																: ERRAND_NONE;
	return holds_token(situation, record) ? ERRAND_RELEASE : ERRAND_NONE;
}

bool
errand_shortens_lease(ErrandKind kind, const Record *record)
{
	return kind == ERRAND_RELEASE ||
		   (kind == ERRAND_RENEW && record->lease.until_ms == FOREVER_MS);
}

/* Returns the highest ID that the lease may have made, or 0. */
static int64_t
shorten_to_use(const Situation *situation, Record *record)
{
	Lease *lease = &record->lease;
	const Layout *layout = &lease->layout;
	Horizon *horizon = record_horizon(record, lease->machine_id);
	int64_t used_ms = used_until_ms(situation, record, lease->machine_id);
	int64_t tick;

	/* That spares the next start the wait for the horizon. */
	if (horizon != NULL)
		horizon->until_ms = used_ms;
	lease->until_ms = MIN(lease->until_ms, MAX(used_ms, lease->from_ms));

	if (used_ms == 0 || used_ms <= layout->epoch_ms)
		return 0;
	tick = layout_tick_at(layout, used_ms - 1);
	return layout_compose(
		layout, (IdFields){MIN(tick, layout_last_tick(layout)),
						   lease->machine_id &
							   (int32_t) max_of_bits(layout->machine_bits),
						   (int32_t) max_of_bits(layout->sequence_bits)});
}

/* The coordinator cuts a lease that it holds for good back to what we ask. */
static void
ask_at_least_until(Errand *errand, int64_t until_ms)
{
	if (until_ms <= errand->clock_ms + errand->ttl_ms)
		return;
	errand->ttl_ms = MIN(until_ms - errand->clock_ms, LEASE_MAX_TTL_MS);
	errand->clock_ms = until_ms - errand->ttl_ms;
}

static void
avoid(Errand *errand, int32_t machine_id)
{
	if (errand->avoid_count == 0 ||
		errand->avoid[errand->avoid_count - 1] != machine_id)
		errand->avoid[errand->avoid_count++] = machine_id;
}

static void
list_ids_to_avoid(const Situation *situation, const Record *record,
				  Errand *errand)
{
	Claims claims = record->claims;

	errand->avoid =
		situation->allocate(((size_t) claims.count + 1) * sizeof(int32_t));
	for (int i = 0; i < claims.count; i++)
	{
		int32_t machine_id = claims.items[i].machine_id;

		if (!may_lease(situation, record, machine_id) ||
			is_spent(situation, record, machine_id))
			avoid(errand, machine_id);
	}
	if (record->lease.given_up)
		avoid(errand, record->lease.machine_id);
}

/* If this try brings no other machine ID, the old one is better than none. */
static void
relent(const Situation *situation, Record *record)
{
	Lease *lease = &record->lease;

	if (used_until_ms(situation, record, lease->machine_id) > situation->now_ms)
		return;
	lease->given_up = false;
	lease->from_ms = lease->until_ms = 0;
}

/* A lease from before a reboot shows that we are a member, and no more. */
static void
adopt_record(const Situation *situation, Lease *lease)
{
	if (!lease_is_ours(situation, lease))
		*lease = (Lease){.machine_id = is_fleet_member(situation, lease)
										   ? lease->machine_id
										   : NO_MACHINE_ID,
						 .layout = situation->layout};
	lease->boot = situation->boot;
	lease->holder = situation->self;
}

Errand
errand_prepare(ErrandKind kind, const Situation *situation,
			   const Token *fresh_token, Record *record)
{
	Lease *lease = &record->lease;
	Errand errand = {.kind = kind,
					 .clock_ms = situation->now_ms,
					 .ttl_ms = ttl_to_ask(situation),
					 .holder = situation->self,
					 .layout = situation->layout,
					 .region = situation->region,
					 .machine_id = situation->pin};

	adopt_record(situation, lease);
	if (errand_shortens_lease(kind, record))
		errand.last_id = shorten_to_use(situation, record);

	if (kind == ERRAND_RENEW)
		ask_at_least_until(&errand, lease->until_ms);
	if (kind == ERRAND_ACQUIRE && situation->pin == NO_MACHINE_ID)
		list_ids_to_avoid(situation, record, &errand);
	if (kind == ERRAND_ACQUIRE && lease->given_up)
		relent(situation, record);
	if (kind == ERRAND_RECLAIM)
	{
		bool had_lease = lease_suits(situation, record) &&
						 lease->until_ms != FOREVER_MS && lease->until_ms != 0;

		errand.machine_id = machine_id_to_reclaim(situation, record);
		errand.held_until_ms = had_lease ? lease->until_ms : situation->now_ms;
	}

	if (kind != ERRAND_RELEASE && !token_is_set(&lease->next_token))
		lease->next_token = *fresh_token;
	errand.token = lease->token;
	errand.next_token = lease->next_token;
	return errand;
}

static bool
accept_terms(const Errand *errand, const Terms *terms,
			 const Situation *situation, Lease *lease)
{
	const Lease before = *lease;
	bool is_same = terms->machine_id == before.machine_id;
	bool is_renewal =
		errand->kind == ERRAND_RENEW || errand->kind == ERRAND_RESERVE;

	lease->machine_id = terms->machine_id;
	lease->until_ms = terms->until_ms;
	lease->token = errand->next_token;
	lease->next_token = (Token){{0}};

	/*
	 * A late copy of the call that acquired the lease can win the machine ID
	 * again under our token, after others have had it.
	 */
	if (is_renewal && is_same && terms->from_ms <= before.until_ms)
		return terms->until_ms >= before.until_ms &&
			   terms->until_ms != FOREVER_MS;

	lease->layout = errand->layout;
	lease->given_up = false;
	lease->from_ms = terms->from_ms;

	/* A restored coordinator resumes where its backup ends.  Leave no gap. */
	if (errand->kind == ERRAND_RECLAIM && is_same &&
		before.until_ms != FOREVER_MS && terms->from_ms <= before.until_ms)
		lease->from_ms =
			MAX(before.from_ms, MIN(terms->from_ms, situation->now_ms));
	return false;
}

bool
errand_conclude(const Errand *errand, const Terms *terms_or_null,
				const Situation *situation, Record *record)
{
	Lease *lease = &record->lease;

	/* Meanwhile the file was replaced, or the machine ID was taken over. */
	if (!lease_is_ours(situation, lease) ||
		!token_equal(&lease->token, &errand->token) ||
		!token_equal(&lease->next_token, &errand->next_token))
		return false;

	if (terms_or_null != NULL)
		return accept_terms(errand, terms_or_null, situation, lease);

	/* An unanswered renewal may have replaced the token.  Release that too. */
	if (errand->kind == ERRAND_RELEASE && token_is_set(&lease->next_token))
	{
		lease->token = lease->next_token;
		lease->next_token = (Token){{0}};
		return false;
	}

	/* After a failed renewal, the bounds remain for the reclaim. */
	lease->token = lease->next_token = (Token){{0}};
	if (errand->kind == ERRAND_RECLAIM)
		lease->machine_id = errand->machine_id;
	if (errand->kind == ERRAND_RECLAIM || errand->kind == ERRAND_RELEASE)
		lease->from_ms = lease->until_ms = 0;
	return false;
}
