/*
 * fleet_oracle.c
 *	  Checks that a member issues IDs only within its leases, and that no ID
 *	  repeats but in the ways that docs/repeats.md lists.
 *
 * A KnownLease is a reply that has reached a server.  It holds what the
 * coordinator said, never what the pure rules made of it.  An "outsider" is an
 * embedded server, which has no lease.  A TrueClaim is its use of one machine
 * ID.
 *
 * A member must stop when it is told that its lease is lost.  A repeat is
 * excused only after a memory clone or a restore, or with an outsider.  So that
 * many worlds have no excuse at all, three in five have no memory clone and no
 * restore, and put every new server in the fleet.
 */
#include "fleet_oracle.h"

#include "disk.h"
#include "lease_oracle.h"
#include "ledger.h"

#define MAX_ISSUERS (1 << 14)

typedef struct KnownLease
{
	struct KnownLease *earlier; /* one that this reclaims */
	TrueLease *lease;
	LeaseReply reply;

	/* To whom. */
	int kernel;
	int directory;
	int instance;
	bool is_shared; /* with a clone of the memory */
} KnownLease;

typedef struct TrueClaim
{
	int32_t machine_id;
	int instance;
	const TrueLease *reclaim; /* by which the coordinator came to know of it */
	int runs_reclaimed;		  /* after a lost reply, later runs escape it */
} TrueClaim;

/* Of one run of IDs. */
typedef struct Issuer
{
	int instance;
	const TrueLease *lease; /* or NULL for an outsider */
	bool is_shared;
	ClaimId claim;
	ClaimSet heard_of;
} Issuer;

static TrueClaim claims[MAX_CLAIMS];
static ClaimId last_claim;
static Issuer issuers[MAX_ISSUERS];
static int issuer_count;

void
fleet_oracle_reset(void)
{
	last_claim = issuer_count = 0;
	lease_oracle_reset();
}

bool
fleet_oracle_has_room(void)
{
	return last_claim < MAX_CLAIMS - CLAIMS_RESERVED;
}

bool
fleet_oracle_is_member(const Server *server)
{
	return server->disk.visible.history.member_directory ==
		   server->holder.directory;
}

/* A reboot or a copy ends a lease, unless that was for good. */
static bool
belongs_to(const KnownLease *known, const Server *server)
{
	return known->directory == server->directory &&
		   (known->kernel == server->kernel ||
			(known->lease->was_for_good &&
			 known->instance == server->instance));
}

static bool
has_left_with(const Server *server, int32_t machine_id)
{
	const KnownLease *known = server->disk.visible.history.known_leases;

	return known != NULL && belongs_to(known, server) &&
		   known->reply.until_ms == FOREVER_MS &&
		   known->reply.machine_id == machine_id;
}

bool
fleet_oracle_is_unbounded(const Server *server)
{
	return !fleet_oracle_is_member(server) &&
		   (!server->settings.has_coordinator ||
			server->disk.visible.history.known_leases != NULL);
}

FileHistory
fleet_oracle_prepared(const Server *server, const LeaseRequest *request)
{
	FileHistory history = server->disk.visible.history;

	if (!server->history.ran_ahead &&
		request->clock_ms > clock_us(server) / 1000 + MAX_CLOCK_SKEW_MS)
		fail(server, "a request makes a good clock look wrong");
	history.has_called = true;
	if (request->kind == REQUEST_RENEW || request->kind == REQUEST_RELEASE)
		history.member_directory = server->holder.directory;
	return history;
}

FileHistory
fleet_oracle_replied(const Server *server, const StateFile *saved,
					 const Call *call)
{
	FileHistory history = server->disk.visible.history;
	TrueClaim *claim = &claims[history.current];
	bool is_reclaim = call->request.kind == REQUEST_RECLAIM;
	KnownLease *known;

	/* The server has gone on as an outsider, and dropped the call. */
	if (saved->lease.boot == 0)
		return history;
	history.is_revoked = call->result != CALL_LEASED;
	if (history.is_revoked)
		return history;

	known = test_allocate(sizeof(KnownLease));
	*known =
		(KnownLease){.lease = call->lease,
					 .reply = call->reply,
					 .kernel = server->kernel,
					 .directory = server->directory,
					 .instance = server->instance,
					 .is_shared = token_equal(&call->request.next_token,
											  &server->history.cloned_token)};
	if (history.known_leases != NULL &&
		history.known_leases->lease == call->lease)
		known->earlier = history.known_leases->earlier;
	else if (history.known_leases != NULL &&
			 belongs_to(history.known_leases, server) &&
			 call->request.kind != REQUEST_ACQUIRE)
		known->earlier = history.known_leases;

	if (is_reclaim && history.current != 0 &&
		claim->instance == server->instance &&
		claim->machine_id == call->reply.machine_id)
	{
		claim->reclaim = call->lease;
		claim->runs_reclaimed = issuer_count;
	}
	history.current = 0;
	history.known_leases = known;
	history.member_directory =
		call->reply.until_ms != FOREVER_MS ? server->holder.directory : 0;
	return history;
}

void
fleet_oracle_cloning(Server *server)
{
	const File *stored = &server->disk.visible;
	StateFile saved;

	for (KnownLease *known = stored->history.known_leases; known != NULL;
		 known = known->earlier)
		known->is_shared = true;
	(void) disk_read(stored, layout_in_use(server), &saved);
	server->history.cloned_token = saved.lease.next_token;
}

static FileHistory
chose(Server *server, const Session *session, const Choice *choice)
{
	FileHistory history = server->disk.visible.history;
	const TrueClaim *current = &claims[history.current];
	int32_t machine_id = choice->machine_id;

	if (!choice_succeeded(choice) || choice->until_ms != FOREVER_MS)
		return history;
	server->history.embedded_on |= 1U << machine_id;
	if (has_left_with(server, machine_id) ||
		(history.current != 0 && current->machine_id == machine_id &&
		 current->instance == server->instance))
		return history;

	if (last_claim == MAX_CLAIMS - 1)
		fail(server, "the machine ID changes without end");
	claims[++last_claim] =
		(TrueClaim){.machine_id = machine_id, .instance = server->instance};
	history.current = server->history.last_claim = last_claim;
	history.heard_of |= CLAIM_BIT(last_claim);
	history.known_leases = NULL;
	return history;
}

static void
commanded(Server *server, Command command)
{
	if (command == COMMAND_SWITCH)
		server->history.last_id = NO_ID;
}

/* After a restart, only the same server keeps the order. */
static void
started(Server *server)
{
	if (server->memory.generator.ids_issued == 0 &&
		!holder_equal(&server->history.last_holder, &server->holder))
		server->history.last_id = NO_ID;
	server->history.last_holder = server->holder;
}

static void
checked(Server *server, const Session *session)
{
	if (!range_has(allowed_range(server), server->memory.generator.machine_id))
		fail(server, "it goes on with a machine ID that the settings forbid");
}

/* Is the outsider a server that neither the member nor the fleet knows of? */
static bool
is_unrelated(const Issuer *outsider, const Issuer *member)
{
	const TrueClaim *claim = &claims[outsider->claim];
	const TrueLease *reclaim =
		outsider - issuers < claim->runs_reclaimed ? claim->reclaim : NULL;

	return !(member->heard_of & CLAIM_BIT(outsider->claim)) &&
		   (reclaim == NULL || reclaim->is_forgotten ||
			reclaim->first_change > member->lease->first_change);
}

/* lease_oracle.c has judged whether a forgotten lease could be overlapped. */
static bool
is_excused(int earlier, int later)
{
	const Issuer *a = &issuers[earlier];
	const Issuer *b = &issuers[later];

	if (a->instance == b->instance)
		return false;
	if (a->is_shared || b->is_shared)
		return true;

	/* A restore can forget that one clone has left, and let the other too. */
	if (a->lease != NULL && b->lease != NULL)
		return (a->lease != b->lease || a->lease->was_for_good) &&
			   (a->lease->is_forgotten || b->lease->is_forgotten);
	if (a->lease != NULL)
		return is_unrelated(b, a);
	return b->lease == NULL || is_unrelated(a, b);
}

static const KnownLease *
known_lease_for(const Server *server, int32_t machine_id, int64_t time_ms)
{
	const FileHistory *history = &server->disk.visible.history;

	if (history->known_leases == NULL || history->is_revoked ||
		!belongs_to(history->known_leases, server))
		return NULL;
	for (const KnownLease *known = history->known_leases; known != NULL;
		 known = known->earlier)
	{
		if (known->reply.machine_id == machine_id &&
			known->reply.from_ms <= time_ms && time_ms < known->reply.until_ms)
			return known;
	}
	return NULL;
}

static Issuer
identify_issuer(const Server *server, IdFields id)
{
	const FileHistory *history = &server->disk.visible.history;
	int64_t time_ms = layout_tick_start_ms(layout_in_use(server), id.tick);
	const KnownLease *known = known_lease_for(server, id.machine_id, time_ms);
	Issuer issuer = {.instance = server->instance,
					 .heard_of = history->heard_of};

	if (known == NULL)
	{
		if (server->settings.has_coordinator ||
			fleet_oracle_is_member(server) || history->current == 0)
			fail(server, "an ID lies outside the server's leases");
		issuer.claim = history->current;
		return issuer;
	}

	issuer.lease = known->lease;
	issuer.is_shared = known->is_shared;
	if (!known->is_shared)
	{
		if (time_ms >= known->lease->until_ms)
			fail(server, "an ID lies past the point where its lease was cut");
		raise_to(&known->lease->stamped_until_ms, time_ms + 1);
	}
	return issuer;
}

static void
issued(Server *server, Session *session, const Run *run)
{
	if (issuer_count == MAX_ISSUERS)
		fail(server, "the world has more runs than the oracle can hold");
	issuers[issuer_count] = identify_issuer(
		server, layout_split(layout_in_use(server), run->first_id));
	ledger_enter(server, run, server->history.last_id, issuer_count++,
				 is_excused);
	server->history.last_id = last_of_run(run);
}

static int64_t
last_id(const Server *server)
{
	return server->history.last_id;
}

const Oracle fleet_oracle = {chose,	  commanded, started,
							 checked, issued,	 last_id};

/* A clock can step to any tick, so leases must cover all up to end_tick. */
static void
check_generator_is_within_leases(const Server *server)
{
	const Generator *generator = &server->memory.generator;
	int64_t tick = generator->next >> generator->layout.sequence_bits;

	if (!server->settings.has_coordinator || !server->memory.lease_is_usable ||
		server->memory.sessions[0].checked_generation !=
			server->memory.generation)
		return;
	while (tick < generator->end_tick)
	{
		const KnownLease *known =
			known_lease_for(server, generator->machine_id,
							layout_tick_start_ms(&generator->layout, tick));

		if (known == NULL)
			fail(server, "the generator can go past the server's leases");
		tick =
			layout_tick_at(&generator->layout, known->reply.until_ms - 1) + 1;
	}
}

void
fleet_oracle_check_generators(void)
{
	for (int i = 0; i < SERVER_COUNT; i++)
	{
		if (!can_issue(&world.servers[i]))
			continue;
		check_horizon(&world.servers[i]);
		check_generator_is_within_leases(&world.servers[i]);
	}
}
