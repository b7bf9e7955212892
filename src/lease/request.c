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
ttl_to_ask(const ServerFacts *facts)
{
	return MIN(facts->lease_ttl_ms + facts->max_lead_ms, LEASE_MAX_TTL_MS);
}

static int64_t
used_until_ms(const ServerFacts *facts, const StateFile *file,
			  int32_t machine_id)
{
	const Horizon *horizon = state_file_horizon(file, machine_id);

	if (facts->used_machine_id == machine_id && facts->used_until_ms != 0)
		return facts->used_until_ms;
	return horizon != NULL ? horizon->until_ms : 0;
}

/* Would a lease taken now end before our own IDs do, after a clock's leap? */
static bool
is_spent(const ServerFacts *facts, const StateFile *file, int32_t machine_id)
{
	return used_until_ms(facts, file, machine_id) >=
		   facts->now_ms + ttl_to_ask(facts) + facts->layout.tick_ms;
}

static bool
holds_token(const ServerFacts *facts, const StateFile *file)
{
	return lease_is_ours(facts, &file->lease) &&
		   token_is_set(&file->lease.token);
}

/* From a lease that the coordinator has lost, or from our time as embedded. */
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
	if (!lease_suits(facts, file) ||
		(lease->until_ms > facts->now_ms + LEASE_MAX_TTL_MS &&
		 is_spent(facts, file, lease->machine_id)))
		return REQUEST_RELEASE;
	return facts->has_coordinator ? REQUEST_RENEW : REQUEST_RESERVE;
}

LeaseRequestKind
lease_request_last(const ServerFacts *facts, const StateFile *file)
{
	if (!facts->has_coordinator)
		return lease_request_next(facts, file) == REQUEST_RESERVE
				   ? REQUEST_RESERVE
				   : REQUEST_NONE;
	return holds_token(facts, file) ? REQUEST_RELEASE : REQUEST_NONE;
}

bool
lease_request_shortens_lease(LeaseRequestKind kind, const StateFile *file)
{
	return kind == REQUEST_RELEASE ||
		   (kind == REQUEST_RENEW && file->lease.until_ms == FOREVER_MS);
}

/* Returns the highest ID that the lease may have made, or 0. */
static int64_t
shorten_to_use(const ServerFacts *facts, StateFile *file)
{
	Lease *lease = &file->lease;
	const Layout *layout = &lease->layout;
	Horizon *horizon = state_file_horizon(file, lease->machine_id);
	int64_t used_ms = used_until_ms(facts, file, lease->machine_id);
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
ask_at_least_until(LeaseRequest *request, int64_t until_ms)
{
	if (until_ms <= request->clock_ms + request->ttl_ms)
		return;
	request->ttl_ms = MIN(until_ms - request->clock_ms, LEASE_MAX_TTL_MS);
	request->clock_ms = until_ms - request->ttl_ms;
}

static void
avoid(LeaseRequest *request, int32_t machine_id)
{
	if (request->avoid_count == 0 ||
		request->avoid[request->avoid_count - 1] != machine_id)
		request->avoid[request->avoid_count++] = machine_id;
}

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

/* If this try brings no other machine ID, the old one is better than none. */
static void
relent(const ServerFacts *facts, StateFile *file)
{
	Lease *lease = &file->lease;

	if (used_until_ms(facts, file, lease->machine_id) > facts->now_ms)
		return;
	lease->given_up = false;
	lease->from_ms = lease->until_ms = 0;
}

/* A lease from before a reboot shows that we are a member, and no more. */
static void
take_over_saved_lease(const ServerFacts *facts, Lease *lease)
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

LeaseRequest
lease_request_prepare(LeaseRequestKind kind, const ServerFacts *facts,
					  const Token *fresh_token, StateFile *file)
{
	Lease *lease = &file->lease;
	LeaseRequest request = {.kind = kind,
							.clock_ms = facts->now_ms,
							.ttl_ms = ttl_to_ask(facts),
							.layout = facts->layout,
							.region = facts->region,
							.machine_id = facts->pin,
							.holder_chose_token = true};

	take_over_saved_lease(facts, lease);
	if (lease_request_shortens_lease(kind, file))
		request.last_id = shorten_to_use(facts, file);

	if (kind == REQUEST_ACQUIRE || kind == REQUEST_RECLAIM)
		request.name = own_name(facts);
	if (kind == REQUEST_RENEW)
		ask_at_least_until(&request, lease->until_ms);
	if (kind == REQUEST_ACQUIRE && facts->pin == NO_MACHINE_ID)
		list_ids_to_avoid(facts, file, &request);
	if (kind == REQUEST_ACQUIRE && lease->given_up)
		relent(facts, file);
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
	return request;
}

static bool
accept_reply(const LeaseRequest *request, const LeaseReply *reply,
			 const ServerFacts *facts, Lease *lease)
{
	const Lease before = *lease;
	bool is_same = reply->machine_id == before.machine_id;
	bool is_renewal =
		request->kind == REQUEST_RENEW || request->kind == REQUEST_RESERVE;

	lease->machine_id = reply->machine_id;
	lease->until_ms = reply->until_ms;
	lease->token = request->next_token;
	lease->next_token = (Token){{0}};

	/*
	 * A late copy of the call that acquired the lease can win the machine ID
	 * again under our token, after others have had it.
	 */
	if (is_renewal && is_same && reply->from_ms <= before.until_ms)
		return reply->until_ms >= before.until_ms &&
			   reply->until_ms != FOREVER_MS;

	lease->layout = request->layout;
	lease->given_up = false;
	lease->from_ms = reply->from_ms;

	/* A restored coordinator resumes where its backup ends.  Leave no gap. */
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

	/* Meanwhile the file was replaced, or the machine ID was taken over. */
	if (!lease_is_ours(facts, lease) ||
		!token_equal(&lease->token, &request->token) ||
		!token_equal(&lease->next_token, &request->next_token))
		return false;

	if (reply_or_null != NULL)
		return accept_reply(request, reply_or_null, facts, lease);

	/* An unanswered renewal may have replaced the token.  Release that too. */
	if (request->kind == REQUEST_RELEASE && token_is_set(&lease->next_token))
	{
		lease->token = lease->next_token;
		lease->next_token = (Token){{0}};
		return false;
	}

	/* After a failed renewal, the bounds remain for the reclaim. */
	lease->token = lease->next_token = (Token){{0}};
	if (request->kind == REQUEST_RECLAIM)
		lease->machine_id = request->machine_id;
	if (request->kind == REQUEST_RECLAIM || request->kind == REQUEST_RELEASE)
		lease->from_ms = lease->until_ms = 0;
	return false;
}
