/*
 * keeper.c
 *	  The background worker that acquires, renews and releases the lease, and in
 *	  between runs a side job, which fetches tickets.  It carries out the rules
 *	  of request.c on the state file and the shared generator, and opens no
 *	  local database.
 *
 * It works in rounds, with a new connection for each.  So a thousand servers do
 * not tie up a thousand connections, a change of leader needs no special case,
 * and a server that leases from itself keeps no database open.
 *
 * The keeper holds no lock during a call.  Backends need the file lock to move
 * the horizon, so a coordinator that hangs would otherwise stop IDs that the
 * lease still allows.  Each request therefore takes the lock twice, in
 * prepare_request() and in conclude_request(), and reads the file anew each
 * time.
 *
 * The file lock comes first.  The shared_ functions take idgen_shared->lock
 * under it, for a moment each; never take the two in the other order.
 */
#include "postgres.h"

#include "compat.h"

#include "common/pg_prng.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "lease/calls.h"
#include "lease/lease.h"
#include "lease/schedule.h"
#include "snowflake/session.h"
#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"
#include "util/clock.h"
#include "util/errors.h"
#include "util/random.h"

/*
 * A lease ends by the wall clock, which can leap, and a paused machine's
 * monotonic clock stops.  So look at the lease this often, whatever is due.
 */
#define LONGEST_SLEEP_MS 1000

/* lease_request_next() or lease_request_at_shutdown(). */
typedef LeaseRequestKind (*RequestChooser)(const ServerFacts *,
										   const StateFile *);

typedef struct Keeper
{
	/*
	 * The last idgen.coordinator that was not empty.  A server leaves its fleet
	 * when the setting is removed, and must still tell that coordinator.
	 */
	char *conninfo;

	Coordinator coordinator;

	/* A change of these makes a round due at once. */
	uint64 settings_version;
	int64 ttl_ms;

	Schedule schedule;
	LeaseFailure failure; /* of the last round */
	int64 warned_us;
	bool is_shutting_down;

	/*
	 * After an error of our own, such as a failed write, the file may still
	 * show a lease that the coordinator has told us is lost.  Until a round
	 * succeeds, a failed round must not make that lease usable again.
	 */
	bool file_in_doubt;
} Keeper;

static Keeper keeper;

extern PGDLLEXPORT void idgen_keeper_main(Datum arg);

static ServerFacts
keeper_facts(const SharedState *state)
{
	ServerFacts facts = gather_facts(state);

	facts.lease_ttl_ms = lease_ttl_ms;
	return facts;
}

static StateFile
lock_and_read(ServerFacts *facts)
{
	SharedState state;

	shared_lock_file();
	(void) shared_copy(&state);
	*facts = keeper_facts(&state);
	return state_file_read(&state.settings.layout);
}

static void
write_and_unlock(const StateFile *file)
{
	state_file_write(file);
	shared_unlock_file();
}

/* Chooses a request, and flushes all that must be on disk before it is sent. */
static LeaseRequest
prepare_request(RequestChooser choose)
{
	ServerFacts facts;
	StateFile file = lock_and_read(&facts);
	LeaseRequest request = {.kind = choose(&facts, &file)};
	SharedState state;
	Token token;

	if (request.kind == REQUEST_NONE)
	{
		shared_unlock_file();
		return request;
	}
	if (lease_request_shortens_lease(request.kind, &file))
	{
		(void) shared_stop_generator(&state);
		facts_note_generator(&state.generator, &facts);
	}

	random_fill_unpooled(&token, sizeof(token));
	request = lease_request_prepare(request.kind, &facts, &token, &file);
	write_and_unlock(&file);

	if (cluster_name[0] != '\0')
		request.label = pnstrdup(cluster_name, NAMEDATALEN - 1);
	return request;
}

/*
 * Writes the reply to the file.  The generator follows a longer lease only
 * after the flush, so that it never issues an ID which the file does not allow.
 */
static void
conclude_request(const LeaseRequest *request, const LeaseReply *reply_or_null)
{
	ServerFacts facts;
	StateFile file = lock_and_read(&facts);
	bool only_grows =
		lease_request_conclude(request, reply_or_null, &facts, &file);
	SharedState state;

	/*
	 * Stop before the write, which may fail and leave the old lease in the
	 * file.  Backends must not start the generator again from that, so mark it
	 * as unusable.
	 */
	if (!only_grows)
	{
		shared_set_lease_usable(false);
		(void) shared_stop_generator(&state);
	}
	state_file_write(&file);
	if (only_grows)
		shared_extend_lease(&file.lease);
	shared_set_lease_usable(true);
	shared_unlock_file();
}

/* Makes the next requests release the lease, and get another machine ID. */
static void
give_up_lease(void)
{
	ServerFacts facts;
	StateFile file = lock_and_read(&facts);
	SharedState state;

	(void) shared_stop_generator(&state);
	file.lease.given_up = true;
	write_and_unlock(&file);
}

/* Obeys a pending reload, and returns the shared state as it is afterwards. */
static SharedState
follow_settings(void)
{
	SharedState state;

	if (ConfigReloadPending)
	{
		ConfigReloadPending = false;
		ProcessConfigFile(PGC_SIGHUP);
	}
	(void) shared_snapshot(&state);
	return state;
}

/* Keeps keeper.conninfo up to date.  Returns whether it has changed. */
static bool
follow_conninfo(void)
{
	if (coordinator_conninfo[0] == '\0' ||
		(keeper.conninfo && strcmp(keeper.conninfo, coordinator_conninfo) == 0))
		return false;
	if (keeper.conninfo != NULL)
		pfree(keeper.conninfo);
	keeper.conninfo =
		MemoryContextStrdup(TopMemoryContext, coordinator_conninfo);
	return true;
}

/*
 * Should a wait for the coordinator be abandoned?  A change of settings may
 * name another coordinator, and a shutdown has its own short round.
 */
static bool
round_is_overtaken(void)
{
	return !keeper.is_shutting_down &&
		   (ShutdownRequestPending ||
			follow_settings().settings_version != keeper.settings_version);
}

static WaitResult
wait_unless_overtaken(int socket, short events, int64_t deadline_us)
{
	return remote_wait_on_latch(socket, events, deadline_us,
								round_is_overtaken);
}

static void
log_result(const LeaseRequest *request, CallResult result)
{
	if (result == CALL_NO_LEASE && request->kind != REQUEST_RELEASE &&
		request->kind != REQUEST_RECLAIM)
		ereport(WARNING, errmsg("idgen has lost its lease"),
				errdetail("It has gone to another server or to a clone of this "
						  "one, or the coordinator has forgotten it."));
	else if (result == CALL_LEASED && request->kind == REQUEST_LEAVE)
		ereport(LOG,
				errmsg("idgen has left the fleet, and keeps its machine ID"));
}

/*
 * Sends requests until one brings a lease or none is left to send.  Returns
 * false if a call failed.
 */
static bool
run_requests(RequestChooser choose)
{
	for (int i = 0; i < MAX_REQUESTS_PER_ROUND; i++)
	{
		LeaseRequest request = prepare_request(choose);
		LeaseReply reply;
		CallResult result;

		if (request.kind == REQUEST_NONE)
			break;
		result = coordinator_call(&keeper.coordinator, &request, &reply);
		if (result == CALL_FAILED)
			return false;

		conclude_request(&request, result == CALL_LEASED ? &reply : NULL);
		log_result(&request, result);
		if (result == CALL_LEASED)
			break;
	}
	return true;
}

/* Warns of each new kind of failure, and of the same kind once a minute. */
static void
report_failure(const LeaseFailure *failure, const char *whole_message)
{
	int64 now_us = clock_monotonic_us();

	if (failure->sqlstate == keeper.failure.sqlstate &&
		now_us - keeper.warned_us < REPEAT_WARNING_US)
		return;
	keeper.warned_us = now_us;
	ereport(WARNING, errmsg("idgen could not get or renew its lease"),
			errdetail_internal("%s", whole_message),
			errhint("%s", lease_failure_hint(failure)));
}

/*
 * Schedules the next round and publishes this one, which has failed unless
 * message is NULL.
 */
static void
finish_round(int64 began_ms, int64 began_us, int64 ttl_ms, int sqlstate,
			 const char *message)
{
	int64 now_us = clock_monotonic_us();
	uint32 random = pg_prng_uint32(&pg_global_prng_state);
	LeaseFailure failure = {0};

	if (message != NULL)
	{
		failure = lease_failure(sqlstate, message);
		report_failure(&failure, message);
		schedule_after_failure(&keeper.schedule, now_us, ttl_ms,
							   sqlstate == ERRCODE_TOO_MANY_CONNECTIONS,
							   random);
	}
	else
	{
		if (keeper.failure.sqlstate != 0)
			ereport(LOG, errmsg("idgen has a lease again"));
		schedule_after_success(&keeper.schedule, began_us, ttl_ms, random);
	}
	keeper.failure = failure;
	shared_note_renewal(message != NULL);
	keeper_end_round(began_ms, now_us - began_us, keeper.settings_version,
					 &failure);
}

static void
do_round(const ServerFacts *facts)
{
	Remote *remote = &keeper.coordinator.remote;
	int64 ttl_ms = facts->lease_ttl_ms;
	int64 began_us = clock_monotonic_us();
	bool succeeded;

	remote->timeout_ms = schedule_timeout_ms(ttl_ms);
	keeper_begin_round(keeper.settings_version);
	succeeded = coordinator_connect(&keeper.coordinator, keeper.conninfo);
	if (succeeded && keeper_exchange_is_wanted())
	{
		give_up_lease();
		keeper_withdraw_exchange();
	}
	succeeded = succeeded && run_requests(lease_request_next);
	coordinator_disconnect(&keeper.coordinator);
	if (!succeeded && round_is_overtaken())
		return;

	/*
	 * We have asked, and the coordinator has not said that the lease is lost.
	 * So a lease from before a restart may be used now, even if the round
	 * failed.
	 */
	keeper.file_in_doubt &= !succeeded;
	if (!keeper.file_in_doubt)
		shared_set_lease_usable(true);
	finish_round(facts->now_ms, began_us, ttl_ms, remote_errcode(remote),
				 succeeded ? NULL : remote->error);
}

/* Does a round if one is due.  Returns false if there will never be one. */
static bool
do_round_if_due(void)
{
	SharedState state = follow_settings();
	ServerFacts facts = keeper_facts(&state);
	StateFile file;
	LeaseRequestKind kind;

	if (follow_conninfo() ||
		state.settings_version != keeper.settings_version ||
		facts.lease_ttl_ms != keeper.ttl_ms)
		keeper.schedule = (Schedule){0};
	keeper.settings_version = state.settings_version;
	keeper.ttl_ms = facts.lease_ttl_ms;

	if (keeper.conninfo == NULL && !facts.has_coordinator)
		return false;
	if (keeper.conninfo == NULL)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("cannot tell the server's value of %s",
					   "idgen.coordinator"));

	file = state_file_read(&facts.layout);
	kind = lease_request_next(&facts, &file);
	if (kind != REQUEST_NONE &&
		schedule_is_due(&keeper.schedule, clock_monotonic_us(), &facts, &file,
						keeper_exchange_is_wanted()))
		do_round(&facts);
	return kind != REQUEST_NONE;
}

/* Returns whether there may be more to do at once. */
static bool
run_side_job(void)
{
	SharedState state = follow_settings();
	int64 ttl_ms = lease_ttl_ms;

	/*
	 * Backends name the coordinator by a hash of the setting.  Our own copy of
	 * the string may be older or newer than theirs, and must then not be used.
	 */
	if (state.settings.coordinator_hash == 0 ||
		state.settings.coordinator_hash !=
			settings_read().values.coordinator_hash)
		return false;
	return keeper_side_job->run(&(KeeperTurn){
		.conninfo = pstrdup(coordinator_conninfo),
		.coordinator_hash = state.settings.coordinator_hash,
		.timeout_ms = schedule_timeout_ms(ttl_ms),
		.should_stop = round_is_overtaken,
		.wait = wait_unless_overtaken,
		.period = (uint64) (clock_monotonic_us() / 1000 /
							(ttl_ms / RENEWALS_PER_TTL)),
		.is_cut_off = keeper.failure.sqlstate == ERRCODE_CONNECTION_FAILURE});
}

/*
 * Runs a job, and turns an error of our own, such as a full disk, into a failed
 * round.  Backends can then report it, and the keeper lives to try again.
 * There is no transaction to abort, so locks and files are released here.
 */
static bool
run_or_report(bool (*job)(void), bool result_of_error)
{
	MemoryContext context = CurrentMemoryContext;
	volatile bool result = result_of_error;

	PG_TRY();
	{
		CHECK_FOR_INTERRUPTS();
		result = job();
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();

		LWLockReleaseAll();
		pgstat_report_wait_end();
		AtEOXact_Files(false);
		coordinator_disconnect(&keeper.coordinator);
		keeper_side_job->disconnect();

		keeper.file_in_doubt = true;
		finish_round(clock_wall_ms(), clock_monotonic_us(),
					 PAUSES_PER_TTL * (int64) LONGEST_SLEEP_MS,
					 ERRCODE_IDGEN_OPERATOR, error->message);
	}
	PG_END_TRY();
	return result;
}

static void
sleep_until_due(void)
{
	int64 wait_ms =
		(keeper.schedule.next_round_us - clock_monotonic_us()) / 1000 + 1;

	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
					 Min(Max(wait_ms, 1), LONGEST_SLEEP_MS), PG_WAIT_EXTENSION);
}

static bool
has_shutdown_request(void)
{
	SharedState state;
	ServerFacts facts;
	StateFile file;

	(void) shared_copy(&state);
	if (keeper.conninfo == NULL || state.settings_version == 0)
		return false;
	facts = keeper_facts(&state);
	file = state_file_peek(&facts.layout);
	return lease_request_at_shutdown(&facts, &file) != REQUEST_NONE;
}

/*
 * A release cuts the lease short in the file before it is sent, so if it fails
 * the next start has no lease.  A renewal therefore goes first, as a test: if
 * the coordinator cannot commit that, we stop, and the lease stays whole.  The
 * renewal also resolves which token is current, if a reply was lost.
 */
static void
release_at_shutdown(void)
{
	Remote *remote = &keeper.coordinator.remote;

	if (!has_shutdown_request())
		return;
	keeper.is_shutting_down = true;
	remote->deadline_us =
		clock_monotonic_us() + SHUTDOWN_TIMEOUT_MS * INT64CONST(1000);
	remote->timeout_ms = SHUTDOWN_TIMEOUT_MS;
	if (!coordinator_connect(&keeper.coordinator, keeper.conninfo) ||
		!run_requests(lease_request_next) ||
		!run_requests(lease_request_at_shutdown))
		ereport(LOG, errmsg("idgen could not release its lease"),
				errdetail_internal("%s", remote->error));
	coordinator_disconnect(&keeper.coordinator);
}

void
idgen_keeper_main(Datum arg)
{
	MemoryContext context;

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);

	shared_attach();
	if (!keeper_check_in())
		proc_exit(0);
	keeper.coordinator.remote.wait = wait_unless_overtaken;
	keeper.coordinator.remote.allocate = palloc0;

	/* For our whole life, keep room for our connection and the side job's. */
	ReserveExternalFD();
	ReserveExternalFD();
	context = AllocSetContextCreate(TopMemoryContext, "idgen keeper",
									ALLOCSET_SMALL_SIZES);

	for (;;)
	{
		MemoryContextReset(context);
		MemoryContextSwitchTo(context);
		ResetLatch(MyLatch);
		if (ShutdownRequestPending)
			break;
		if (!run_or_report(do_round_if_due, true))
		{
			keeper_side_job->disconnect();
			shared_set_lease_usable(false);
			proc_exit(0);
		}
		if (!ShutdownRequestPending && !run_or_report(run_side_job, false) &&
			!ShutdownRequestPending)
			sleep_until_due();
	}
	keeper_side_job->disconnect();
	release_at_shutdown();

	/* Unless the server is stopping, this has the postmaster start us again. */
	proc_exit(1);
}
