/*
 * fleet_oracle.c
 *	  Checks that a member stamps only what it was promised, and that no ID
 *	  repeats but in the ways that docs/fleets.md lists.
 *
 * A promise is an answer that has reached a server.  It goes by what the
 * coordinator said, never by what the core made of it.  An "outsider" stamps
 * with none, and its spell on one machine ID is a tenure.
 */
#include "fleet_oracle.h"

#include "disk.h"
#include "grants.h"
#include "ledger.h"

#define MAX_ISSUERS (1 << 14)

typedef struct Promise
{
	struct Promise *earlier; /* one that this reclaims */
	Grant *grant;
	LeaseReply terms;

	/* To whom. */
	int kernel;
	int directory;
	int line;
	bool is_shared; /* with a clone of the memory */
} Promise;

typedef struct Tenure
{
	int32_t machine_id;
	int line;
	const Grant *reclaim; /* by which the coordinator came to know of it */
	int runs_reclaimed;	  /* a lost answer lets later runs escape it */
} Tenure;

/* Of one run of IDs. */
typedef struct Issuer
{
	int line;
	const Grant *grant; /* or NULL for an outsider */
	bool is_shared;
	TenureId tenure;
	TenureSet heard_of;
} Issuer;

static Tenure tenures[MAX_TENURES];
static TenureId last_tenure;
static Issuer issuers[MAX_ISSUERS];
static int issuer_count;

void
fleet_oracle_reset(void)
{
	last_tenure = issuer_count = 0;
	grants_reset();
}

bool
fleet_oracle_has_room(void)
{
	return last_tenure < MAX_TENURES - TENURES_RESERVED;
}

bool
fleet_oracle_is_member(const Server *server)
{
	return server->disk.visible.testimony.member_directory ==
		   server->holder.directory;
}

/* A reboot or a copy ends a promise, unless that was for good. */
static bool
is_made_to(const Promise *promise, const Server *server)
{
	return promise->directory == server->directory &&
		   (promise->kernel == server->kernel ||
			(promise->grant->was_for_good && promise->line == server->line));
}

static bool
has_left_with(const Server *server, int32_t machine_id)
{
	const Promise *promise = server->disk.visible.testimony.promises;

	return promise != NULL && is_made_to(promise, server) &&
		   promise->terms.until_ms == FOREVER_MS &&
		   promise->terms.machine_id == machine_id;
}

bool
fleet_oracle_is_unbounded(const Server *server)
{
	return !fleet_oracle_is_member(server) &&
		   (!server->settings.has_coordinator ||
			server->disk.visible.testimony.promises != NULL);
}

Testimony
fleet_oracle_prepared(const Server *server, const LeaseRequest *request)
{
	Testimony file = server->disk.visible.testimony;

	if (!server->past.ran_ahead &&
		request->clock_ms > clock_us(server) / 1000 + MAX_CLOCK_SKEW_MS)
		fail(server, "a call makes a good clock look wrong");
	if (request->kind == REQUEST_RENEW || request->kind == REQUEST_RELEASE)
		file.member_directory = server->holder.directory;
	return file;
}

Testimony
fleet_oracle_answered(const Server *server, const StateFile *saved,
					  const Call *call)
{
	Testimony file = server->disk.visible.testimony;
	Tenure *tenure = &tenures[file.current];
	bool is_reclaim = call->request.kind == REQUEST_RECLAIM;
	Promise *promise;

	/* The server has gone on as an outsider, and dropped the call. */
	if (saved->lease.boot == 0)
		return file;
	file.is_revoked = call->response != RESPONSE_TERMS;
	if (file.is_revoked)
		return file;

	promise = test_allocate(sizeof(Promise));
	*promise = (Promise){.grant = call->grant,
						 .terms = call->terms,
						 .kernel = server->kernel,
						 .directory = server->directory,
						 .line = server->line,
						 .is_shared = token_equal(&call->request.next_token,
												  &server->past.cloned_token)};
	if (file.promises != NULL && file.promises->grant == call->grant)
		promise->earlier = file.promises->earlier;
	else if (file.promises != NULL && is_made_to(file.promises, server) &&
			 call->request.kind != REQUEST_ACQUIRE)
		promise->earlier = file.promises;

	if (is_reclaim && file.current != 0 && tenure->line == server->line &&
		tenure->machine_id == call->terms.machine_id)
	{
		tenure->reclaim = call->grant;
		tenure->runs_reclaimed = issuer_count;
	}
	file.current = 0;
	file.promises = promise;
	file.member_directory =
		call->terms.until_ms != FOREVER_MS ? server->holder.directory : 0;
	return file;
}

void
fleet_oracle_cloning(Server *server)
{
	const File *file = &server->disk.visible;
	StateFile saved;

	for (Promise *promise = file->testimony.promises; promise != NULL;
		 promise = promise->earlier)
		promise->is_shared = true;
	(void) disk_read(file, layout_in_use(server), &saved);
	server->past.cloned_token = saved.lease.next_token;
}

static Testimony
decided(Server *server, const Session *session, const Choice *choice)
{
	Testimony file = server->disk.visible.testimony;
	const Tenure *current = &tenures[file.current];
	int32_t machine_id = choice->machine_id;

	if (!choice_succeeded(choice) || choice->until_ms != FOREVER_MS)
		return file;
	server->past.embedded_on |= 1U << machine_id;
	if (has_left_with(server, machine_id) ||
		(file.current != 0 && current->machine_id == machine_id &&
		 current->line == server->line))
		return file;

	if (last_tenure == MAX_TENURES - 1)
		fail(server, "the machine ID changes without end");
	tenures[++last_tenure] =
		(Tenure){.machine_id = machine_id, .line = server->line};
	file.current = server->past.last_tenure = last_tenure;
	file.heard_of |= TENURE(last_tenure);
	file.promises = NULL;
	return file;
}

static void
commanded(Server *server, Command command)
{
	if (command == COMMAND_SWITCH)
		server->past.last_id = NO_ID;
}

/* After a restart, only the same server keeps the order. */
static void
opened(Server *server)
{
	if (server->memory.generator.ids_issued == 0 &&
		!holder_equal(&server->past.last_holder, &server->holder))
		server->past.last_id = NO_ID;
	server->past.last_holder = server->holder;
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
	const Tenure *tenure = &tenures[outsider->tenure];
	const Grant *reclaim =
		outsider - issuers < tenure->runs_reclaimed ? tenure->reclaim : NULL;

	return !(member->heard_of & TENURE(outsider->tenure)) &&
		   (reclaim == NULL || reclaim->is_forgotten ||
			reclaim->first_ruling > member->grant->first_ruling);
}

/* grants.c has judged whether a forgotten lease could be overlapped. */
static bool
is_excused(int earlier, int later)
{
	const Issuer *a = &issuers[earlier];
	const Issuer *b = &issuers[later];

	if (a->line == b->line)
		return false;
	if (a->is_shared || b->is_shared)
		return true;

	/* A restore can forget that one clone has left, and let the other too. */
	if (a->grant != NULL && b->grant != NULL)
		return (a->grant != b->grant || a->grant->was_for_good) &&
			   (a->grant->is_forgotten || b->grant->is_forgotten);
	if (a->grant != NULL)
		return is_unrelated(b, a);
	return b->grant == NULL || is_unrelated(a, b);
}

static const Promise *
promise_for(const Server *server, int32_t machine_id, int64_t time_ms)
{
	const Testimony *file = &server->disk.visible.testimony;

	if (file->promises == NULL || file->is_revoked ||
		!is_made_to(file->promises, server))
		return NULL;
	for (const Promise *promise = file->promises; promise != NULL;
		 promise = promise->earlier)
	{
		if (promise->terms.machine_id == machine_id &&
			promise->terms.from_ms <= time_ms &&
			time_ms < promise->terms.until_ms)
			return promise;
	}
	return NULL;
}

static Issuer
identify_issuer(const Server *server, IdFields id)
{
	const Testimony *file = &server->disk.visible.testimony;
	int64_t time_ms = layout_tick_start_ms(layout_in_use(server), id.tick);
	const Promise *promise = promise_for(server, id.machine_id, time_ms);
	Issuer issuer = {.line = server->line, .heard_of = file->heard_of};

	if (promise == NULL)
	{
		if (server->settings.has_coordinator ||
			fleet_oracle_is_member(server) || file->current == 0)
			fail(server, "an ID lies outside the server's leases");
		issuer.tenure = file->current;
		return issuer;
	}

	issuer.grant = promise->grant;
	issuer.is_shared = promise->is_shared;
	if (!promise->is_shared)
	{
		if (time_ms >= promise->grant->until_ms)
			fail(server, "an ID lies past the point where its lease was cut");
		raise_to(&promise->grant->stamped_until_ms, time_ms + 1);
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
	ledger_enter(server, run, server->past.last_id, issuer_count++, is_excused);
	server->past.last_id = last_of_run(run);
}

const Oracle fleet_oracle = {decided, commanded, opened, checked, issued};

/* A clock can step to any tick of the window, so all must be promised. */
static void
check_window_is_promised(const Server *server)
{
	const Generator *generator = &server->memory.generator;
	int64_t tick = generator->next >> generator->layout.sequence_bits;

	if (!server->settings.has_coordinator || !server->memory.lease_trusted ||
		server->memory.sessions[0].checked_generation !=
			server->memory.generation)
		return;
	while (tick < generator->end_tick)
	{
		const Promise *promise =
			promise_for(server, generator->machine_id,
						layout_tick_start_ms(&generator->layout, tick));

		if (promise == NULL)
			fail(server, "a window reaches outside the server's leases");
		tick =
			layout_tick_at(&generator->layout, promise->terms.until_ms - 1) + 1;
	}
}

void
fleet_oracle_check_windows(void)
{
	for (int i = 0; i < SERVER_COUNT; i++)
	{
		if (!has_window(&world.servers[i]))
			continue;
		check_horizon(&world.servers[i]);
		check_window_is_promised(&world.servers[i]);
	}
}
