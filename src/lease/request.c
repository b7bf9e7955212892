/*
 * request.c
 *	  The holder's half of the lease protocol.  It changes only the StateFile
 *	  that it is given; keeper.c locks, flushes and calls.
 *
 * Any request or reply may be lost, and the server may crash at any point.  The
 * state file must still never allow an ID that the coordinator's row does not.
 * So a lease shrinks in the file before the request is sent, in case the
 * coordinator acts and we never hear of it.  And it grows in the file only
 * after the reply, in case the coordinator never acted.
 *
 * A token proves whose a lease is, and a machine that is cloned with its memory
 * has the same one as its original.  So each request but a release proposes a
 * new token, which replaces the old one on the coordinator.  Whichever clone
 * calls first keeps the lease, and the other is refused.  The new token is
 * flushed before the call and repeated until a reply comes, so that after a
 * lost reply the coordinator knows the retry by it.
 *
 * Pure C.
 */
#include <assert.h>

#include "lease/request.h"
#include "util/pure.h"

/*
 * Once the generator has started, it knows better than the file where IDs have
 * got to.  A switch is about to leave those behind, and so is a server whose
 * IDs no lease can reach.
 */
int64_t
lease_lead_ms(const ServerFacts *facts, const StateFile *file)
{
	int64_t position_ms =
		MAX(facts->generator_floor_ms,
			MAX(facts->used_until_ms, 0) - facts->layout.tick_ms);

	if (position_ms <= 0)
		position_ms = state_file_position_ms(file);
	if (!facts->runs_ahead || file->lease.given_up ||
		position_ms <= facts->now_ms ||
		is_far_ahead(position_ms, facts->now_ms))
		return 0;

	/*
	 * While IDs are ahead, they enter the next tick without the clock getting
	 * there, so the lease must cover that tick too.
	 */
	return position_ms - facts->now_ms + facts->layout.tick_ms;
}

/* IDs may run ahead of the clock, and the lease must still outlast them. */
static int64_t
ttl_to_ask(const ServerFacts *facts, const StateFile *file)
{
	int64_t lead_ms = MAX(facts->max_lead_ms, lease_lead_ms(facts, file));

	return MIN(facts->lease_ttl_ms + lead_ms, LEASE_MAX_TTL_MS);
}

/*
 * The time below which all our IDs with this machine ID lie, or 0.  The
 * generator knows it exactly if it has issued any; else the horizon bounds it.
 */
static int64_t
used_until_ms(const ServerFacts *facts, const StateFile *file,
			  int32_t machine_id)
{
	const Horizon *horizon = state_file_horizon(file, machine_id);

	if (facts->used_machine_id == machine_id && facts->used_until_ms != 0)
		return facts->used_until_ms;
	return horizon != NULL ? horizon->until_ms : 0;
}

/*
 * After the clock has leapt forward and come back, our IDs with a machine ID
 * can lie beyond the end of any lease that we could get now.  Such a lease
 * would allow no ID.
 */
static bool
is_spent(const ServerFacts *facts, const StateFile *file, int32_t machine_id)
{
	return used_until_ms(facts, file, machine_id) >=
		   facts->now_ms + ttl_to_ask(facts, file) + facts->layout.tick_ms;
}

static bool
holds_token(const ServerFacts *facts, const StateFile *file)
{
	return lease_is_ours(facts, &file->lease) &&
		   token_is_set(&file->lease.token);
}

/*
 * A server without a token asks first for the machine ID that it has been
 * using: that of a lease which the coordinator no longer knows, or the one that
 * it had before it joined the fleet.  Returns NO_MACHINE_ID if neither will do.
 */
static int32_t
machine_id_to_reclaim(const ServerFacts *facts, const StateFile *file)
{
	int32_t machine_id = NO_MACHINE_ID;

	if (lease_suits(facts, file) && file->lease.until_ms != 0)
		machine_id = file->lease.machine_id;
	else if (!is_fleet_member(facts, &file->lease) &&
			 state_file_belongs_to(file, &facts->self) &&
			 may_lease(facts, file, file->machine_id))
		machine_id = file->machine_id;
	return is_spent(facts, file, machine_id) ? NO_MACHINE_ID : machine_id;
}

LeaseRequestKind
lease_request_next(const ServerFacts *facts, const StateFile *file)
{
	const Lease *lease = &file->lease;

	if (!needs_lease(facts, lease))
		return REQUEST_NONE;
	if (!holds_token(facts, file))
		return machine_id_to_reclaim(facts, file) != NO_MACHINE_ID
				   ? REQUEST_RECLAIM
				   : REQUEST_ACQUIRE;

	/*
	 * Exchange a lease that no longer suits us.  Exchange one with a spent
	 * machine ID only if it ends more than the longest TTL from now, so that a
	 * small step back of the clock costs no lease.
	 */
	if (!lease_suits(facts, file) ||
		(lease->until_ms > facts->now_ms + LEASE_MAX_TTL_MS &&
		 is_spent(facts, file, lease->machine_id)))
		return REQUEST_RELEASE;
	return facts->has_coordinator ? REQUEST_RENEW : REQUEST_LEAVE;
}

LeaseRequestKind
lease_request_at_shutdown(const ServerFacts *facts, const StateFile *file)
{
	if (!facts->has_coordinator)
		return lease_request_next(facts, file) == REQUEST_LEAVE ? REQUEST_LEAVE
																: REQUEST_NONE;
	return holds_token(facts, file) ? REQUEST_RELEASE : REQUEST_NONE;
}

bool
lease_request_shortens_lease(LeaseRequestKind kind, const StateFile *file)
{
	return kind == REQUEST_RELEASE ||
		   (kind == REQUEST_RENEW && file->lease.until_ms == FOREVER_MS);
}

/*
 * Cuts the lease back to the end of our IDs.  Returns the highest ID that it
 * may have made, or 0.
 */
static int64_t
shorten_to_use(const ServerFacts *facts, StateFile *file)
{
	Lease *lease = &file->lease;
	const Layout *layout = &lease->layout;
	Horizon *horizon = state_file_horizon(file, lease->machine_id);
	int64_t used_ms = used_until_ms(facts, file, lease->machine_id);
	int64_t tick;

	/*
	 * The generator is stopped, so the horizon can come down to the last ID
	 * too.  The next start then need not wait for the clock to reach it.
	 */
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

/*
 * When a server rejoins its fleet, the coordinator cuts its endless lease back
 * to clock_ms + ttl_ms.  That must not fall short of the end in our file, so
 * ask for longer, and overstate the clock if the longest TTL is too short.
 */
static void
ask_at_least_until(LeaseRequest *request, int64_t until_ms)
{
	if (until_ms <= request->clock_ms + request->ttl_ms)
		return;
	request->ttl_ms = MIN(until_ms - request->clock_ms, LEASE_MAX_TTL_MS);
	request->clock_ms = until_ms - request->ttl_ms;
}

/* Claims are sorted by machine ID, so a repeat follows its original. */
static void
avoid(LeaseRequest *request, int32_t machine_id)
{
	if (request->avoid_count == 0 ||
		request->avoid[request->avoid_count - 1] != machine_id)
		request->avoid[request->avoid_count++] = machine_id;
}

/* The coordinator cannot know which machine IDs our state file rules out. */
static void
list_ids_to_avoid(const ServerFacts *facts, const StateFile *file,
				  LeaseRequest *request)
{
	Claims claims = file->claims;

	request->avoid =
		facts->allocate(((size_t) claims.count + 1) * sizeof(int32_t));
	for (int i = 0; i < claims.count; i++)
	{
		int32_t machine_id = claims.items[i].machine_id;

		if (!may_lease(facts, file, machine_id) ||
			is_spent(facts, file, machine_id))
			avoid(request, machine_id);
	}
	if (file->lease.given_up)
		avoid(request, file->lease.machine_id);
}

/*
 * A switch avoids the old machine ID for one request.  If the fleet has no
 * other, the old one is better than none, so the next request may get it.  That
 * is no use while our IDs with it are ahead of the clock.
 */
static void
stop_avoiding_old_id(const ServerFacts *facts, StateFile *file)
{
	Lease *lease = &file->lease;

	if (used_until_ms(facts, file, lease->machine_id) > facts->now_ms)
		return;
	lease->given_up = false;
	lease->from_ms = lease->until_ms = 0;
}

/*
 * Marks the file's lease as ours.  One from before a reboot, or from the server
 * that we were copied from, may be in use elsewhere, so its bounds and tokens
 * are dropped.  A member keeps the machine ID, which shows that it belongs to a
 * fleet.
 */
static void
make_lease_ours(const ServerFacts *facts, Lease *lease)
{
	if (!lease_is_ours(facts, lease))
		*lease = (Lease){.machine_id = is_fleet_member(facts, lease)
										   ? lease->machine_id
										   : NO_MACHINE_ID,
						 .layout = facts->layout};
	lease->boot = facts->boot;
	lease->holder = facts->self;
}

static const char *
own_name(const ServerFacts *facts)
{
	char *name = facts->allocate(HOLDER_TEXT_SIZE);

	holder_format(&facts->self, name);
	return name;
}

/* These hold whatever the state file held, even if it contradicts itself. */
static void
assert_prepared(const LeaseRequest *request, const Lease *lease,
				int64_t until_before_ms)
{
	/* A lease never grows before the reply.  An end of 0 is no lease. */
	assert(lease->until_ms <= until_before_ms || lease->until_ms == 0);

	/* Nor may a renewal leave the coordinator with less than the file has. */
	assert(request->kind != REQUEST_RENEW ||
		   request->clock_ms + request->ttl_ms >= lease->until_ms);

	assert(request->kind == REQUEST_ACQUIRE ||
		   request->kind == REQUEST_RECLAIM || token_is_set(&request->token));
	assert(request->kind == REQUEST_RELEASE ||
		   token_is_set(&request->next_token));
	assert(request->ttl_ms >= LEASE_MIN_TTL_MS &&
		   request->ttl_ms <= LEASE_MAX_TTL_MS);
	assert(request->last_id >= 0);
}

LeaseRequest
lease_request_prepare(LeaseRequestKind kind, const ServerFacts *facts,
					  const Token *fresh_token, StateFile *file)
{
	Lease *lease = &file->lease;
	const int64_t until_before_ms = lease->until_ms;
	LeaseRequest request = {.kind = kind,
							.clock_ms = facts->now_ms,
							.ttl_ms = ttl_to_ask(facts, file),
							.layout = facts->layout,
							.region = facts->region,
							.machine_id = facts->pin};

	assert(kind != REQUEST_NONE);
	make_lease_ours(facts, lease);
	assert(lease_is_ours(facts, lease));
	if (lease_request_shortens_lease(kind, file))
		request.last_id = shorten_to_use(facts, file);

	if (kind == REQUEST_ACQUIRE || kind == REQUEST_RECLAIM)
		request.name = own_name(facts);
	if (kind == REQUEST_RENEW)
		ask_at_least_until(&request, lease->until_ms);
	if (kind == REQUEST_ACQUIRE && facts->pin == NO_MACHINE_ID)
		list_ids_to_avoid(facts, file, &request);
	if (kind == REQUEST_ACQUIRE && lease->given_up)
		stop_avoiding_old_id(facts, file);
	if (kind == REQUEST_RECLAIM)
	{
		bool had_lease = lease_suits(facts, file) &&
						 lease->until_ms != FOREVER_MS && lease->until_ms != 0;

		request.machine_id = machine_id_to_reclaim(facts, file);
		request.held_until_ms = had_lease ? lease->until_ms : facts->now_ms;
	}

	if (kind != REQUEST_RELEASE && !token_is_set(&lease->next_token))
		lease->next_token = *fresh_token;
	request.token = lease->token;
	request.next_token = lease->next_token;
	assert_prepared(&request, lease, until_before_ms);
	return request;
}

/* Returns whether the lease has only grown. */
static bool
accept_reply(const LeaseRequest *request, const LeaseReply *reply,
			 const ServerFacts *facts, Lease *lease)
{
	const Lease before = *lease;
	bool is_same = reply->machine_id == before.machine_id;
	bool is_renewal =
		request->kind == REQUEST_RENEW || request->kind == REQUEST_LEAVE;

	/* A lease without a token could be neither renewed nor released. */
	assert(request->kind != REQUEST_RELEASE);
	assert(token_is_set(&request->next_token));

	lease->machine_id = reply->machine_id;
	lease->until_ms = reply->until_ms;
	lease->token = request->next_token;
	lease->next_token = (Token){{0}};

	/*
	 * A renewal usually continues our lease, but not always.  A delayed copy of
	 * the request that acquired it can win a machine ID again under our token,
	 * after other holders have had that ID.  Such a lease starts after ours
	 * ended, and the time between is not ours, so it is treated as new.
	 */
	if (is_renewal && is_same && reply->from_ms <= before.until_ms)
		return reply->until_ms >= before.until_ms &&
			   reply->until_ms != FOREVER_MS;

	lease->layout = request->layout;
	lease->given_up = false;
	lease->from_ms = reply->from_ms;

	/*
	 * A restored coordinator starts the new lease where the lease in its backup
	 * ends, which may be in the future.  If our old lease reaches that far, the
	 * two join up, and we need not wait for the new one to start.
	 */
	if (request->kind == REQUEST_RECLAIM && is_same &&
		before.until_ms != FOREVER_MS && reply->from_ms <= before.until_ms)
		lease->from_ms =
			MAX(before.from_ms, MIN(reply->from_ms, facts->now_ms));
	return false;
}

bool
lease_request_conclude(const LeaseRequest *request,
					   const LeaseReply *reply_or_null,
					   const ServerFacts *facts, StateFile *file)
{
	Lease *lease = &file->lease;

	/*
	 * The file was not locked during the call.  If it has been replaced since,
	 * or idgen_take_over() has dropped the lease, the reply is not for this
	 * lease.
	 */
	if (!lease_is_ours(facts, lease) ||
		!token_equal(&lease->token, &request->token) ||
		!token_equal(&lease->next_token, &request->next_token))
		return false;

	if (reply_or_null != NULL)
		return accept_reply(request, reply_or_null, facts, lease);

	/*
	 * If the reply to a renewal was lost, the coordinator knows the lease by
	 * the next token, and this release did nothing.  Release under that token
	 * too.
	 */
	if (request->kind == REQUEST_RELEASE && token_is_set(&lease->next_token))
	{
		lease->token = lease->next_token;
		lease->next_token = (Token){{0}};
		return false;
	}

	/*
	 * A refused renewal keeps the lease's bounds, so that the next request
	 * reclaims it.  After a release or a refused reclaim they go, and the next
	 * request acquires.  A refused reclaim still makes the server a member,
	 * which the machine ID in the lease shows.
	 */
	lease->token = lease->next_token = (Token){{0}};
	if (request->kind == REQUEST_RECLAIM)
		lease->machine_id = request->machine_id;
	if (request->kind == REQUEST_RECLAIM || request->kind == REQUEST_RELEASE)
		lease->from_ms = lease->until_ms = 0;
	return false;
}
