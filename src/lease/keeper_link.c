/*
 * keeper_link.c
 *	  The link between backends and the keeper: a small struct in shared memory,
 *	  through which backends start the keeper, wait for it and learn of its
 *	  failures.  It touches neither the network nor the state file.
 *
 * idgen_shared->lock protects the struct.  It is allocated apart from the rest,
 * so that a server without a coordinator needs no room for it unless idgen is
 * preloaded.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "storage/shmem.h"

#include "lease/lease.h"
#include "snowflake/shared.h"
#include "snowflake/snowflake.h"
#include "util/clock.h"
#include "util/errors.h"
#include "util/named_memory.h"

#define HINT_OUTAGE                                                            \
	"Bring the coordinator back, or correct idgen.coordinator and reload. "    \
	"The keeper keeps trying."

#define KEEPER_NAME "idgen keeper"

#define RESTART_AFTER_S 1

/* See keeper_use_lease_if_slow(). */
#define USABLE_AFTER_US (2 * USECS_PER_SEC)

/*
 * A backend waits this long for the keeper.  A round that takes longer counts
 * as failed.
 */
#define LEASE_WAIT_US (10 * USECS_PER_SEC)
#define POLL_US		  2000

/* The failures that have a hint of their own.  Any other is an outage. */
static const struct
{
	int sqlstate;
	bool needs_operator;
	const char *hint;
} causes[] = {
	{ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION, true,
	 "Correct the password in the passfile or service file, the user in "
	 "idgen.coordinator, or the coordinator's pg_hba.conf. A passfile must "
	 "belong to the server's system user, with mode 0600."},
	{ERRCODE_INVALID_CATALOG_NAME, true,
	 "Create the database on the coordinator, or correct idgen.coordinator "
	 "and reload."},
	{ERRCODE_UNDEFINED_FUNCTION, true,
	 "Run CREATE EXTENSION idgen in the coordinator's database."},
	{ERRCODE_INSUFFICIENT_PRIVILEGE, true,
	 "On the coordinator, grant the role CONNECT on the database, USAGE on "
	 "idgen's schema, and EXECUTE on idgen_lease_acquire, idgen_lease_renew "
	 "and idgen_lease_release."},
	{ERRCODE_INVALID_PARAMETER_VALUE, true,
	 "Make idgen.layout, idgen.region and idgen.machine_id fit the fleet, and "
	 "reload."},
	{ERRCODE_DATETIME_VALUE_OUT_OF_RANGE, true,
	 "Correct this server's clock or the coordinator's."},
	{ERRCODE_IDGEN_OPERATOR, true, "Mend that. The keeper keeps trying."},
	{ERRCODE_IDGEN_RETRY, false,
	 "Try again later. If it persists, stop a server that holds a lease, or "
	 "change idgen.region or idgen.machine_id."},
	{ERRCODE_LOCK_NOT_AVAILABLE, false,
	 "End the transaction that holds the lock on the coordinator."},
};

/* Raise SHARED_VERSION with any change to this. */
typedef struct KeeperShared
{
	Latch *latch;			 /* or NULL if there is no keeper */
	bool is_requested;		 /* one is registered, and has yet to appear */
	bool exchange_is_wanted; /* by idgen_switch_machine_id() */

	/* Of the round in progress; the time is monotonic, or 0. */
	int64 round_began_us;
	uint64 round_settings_version;

	KeeperReport report;
} KeeperShared;

static KeeperShared *keeper_shared;

const KeeperJob *keeper_side_job;

/*
 * The message may be in any encoding, and backends show it in any other, so
 * only ASCII is kept.  A final full stop goes, since our messages add their
 * own.
 */
LeaseFailure
lease_failure(int sqlstate, const char *message)
{
	LeaseFailure failure = {
		.sqlstate = sqlstate != 0 ? sqlstate : ERRCODE_CONNECTION_FAILURE};
	size_t length = strlcpy(failure.message, message, sizeof(failure.message));

	for (char *c = failure.message; *c != '\0'; c++)
	{
		if (*c < ' ' || *c > '~')
			*c = '?';
	}
	if (length > 0 && length < sizeof(failure.message) &&
		message[length - 1] == '.')
		failure.message[length - 1] = '\0';
	return failure;
}

LeaseFailure
keeper_timeout_failure(void)
{
	return lease_failure(0, psprintf("no answer has come in %d s",
									 (int) (LEASE_WAIT_US / USECS_PER_SEC)));
}

static int
find_cause(const LeaseFailure *failure)
{
	int sqlstate = failure->sqlstate == ERRCODE_INVALID_PASSWORD
					   ? ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION
					   : failure->sqlstate;

	for (int i = 0; i < (int) lengthof(causes); i++)
	{
		if (causes[i].sqlstate == sqlstate)
			return i;
	}
	return -1;
}

const char *
lease_failure_hint(const LeaseFailure *failure)
{
	int cause = find_cause(failure);

	return cause >= 0 ? causes[cause].hint : HINT_OUTAGE;
}

int
lease_failure_class(const LeaseFailure *failure)
{
	int cause = find_cause(failure);

	return cause >= 0 && causes[cause].needs_operator ? ERRCODE_IDGEN_OPERATOR
													  : ERRCODE_IDGEN_RETRY;
}

static void
raise_no_lease(const Generator *ended_or_null, const LeaseFailure *failure)
{
	const char *ending = "";

	if (ended_or_null != NULL)
		ending =
			psprintf("Its lease on machine ID %d ran out at %s. ",
					 ended_or_null->machine_id,
					 unix_ms_to_cstring(layout_tick_start_ms(
						 &ended_or_null->layout, ended_or_null->end_tick)));
	ereport(ERROR, errcode(lease_failure_class(failure)),
			errmsg("could not issue an ID because this server has no lease "
				   "from the coordinator"),
			errdetail("%sThe last attempt to get one failed: %s.", ending,
					  failure->message),
			errhint("%s", lease_failure_hint(failure)));
}

static void
raise_no_keeper(bool has_slot)
{
	if (has_slot)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("could not start idgen's keeper"),
				errdetail("It has a worker slot, but has not appeared."),
				errhint("See the server log. If idgen's files have been "
						"replaced, restart the server."));
	ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
			errmsg("could not start idgen's keeper"),
			errdetail("No background worker slot is free."),
			errhint("Try again when parallel queries have ended, or raise "
					"max_worker_processes and restart."));
}

static void
raise_left_without_machine_id(void)
{
	ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
			errmsg("this server has left its fleet without a machine ID"),
			errdetail("idgen.coordinator was removed while no keeper was "
					  "running, so the coordinator can lease this server's "
					  "machine ID to another."),
			errhint("Set idgen.coordinator again and reload; once IDs flow, "
					"remove it and reload. Or, if the fleet is gone for good, "
					"call idgen_take_over()."));
}

void
keeper_reserve(void)
{
	RequestAddinShmemSpace(sizeof(KeeperShared));
}

void
keeper_attach(void)
{
	keeper_shared = named_memory_find(KEEPER_NAME, sizeof(KeeperShared), NULL);
}

static void
lock_shared(LWLockMode mode)
{
	if (keeper_shared == NULL)
		keeper_attach();
	LWLockAcquire(&idgen_shared->lock, mode);
}

static void
unlock_shared(void)
{
	LWLockRelease(&idgen_shared->lock);
}

/* It connects to no database.  The flag makes it show in pg_stat_activity. */
static BackgroundWorker
describe_worker(void)
{
	return (BackgroundWorker){.bgw_name = KEEPER_NAME,
							  .bgw_type = KEEPER_NAME,
							  .bgw_flags = BGWORKER_SHMEM_ACCESS |
										   BGWORKER_BACKEND_DATABASE_CONNECTION,
							  .bgw_start_time = BgWorkerStart_ConsistentState,
							  .bgw_restart_time = RESTART_AFTER_S,
							  .bgw_library_name = "$libdir/idgen",
							  .bgw_function_name = "idgen_keeper_main"};
}

void
keeper_start_with_server(void)
{
	BackgroundWorker worker = describe_worker();

	RegisterBackgroundWorker(&worker);
}

/*
 * Registers a keeper unless one runs or is on its way, and returns false if no
 * worker slot is free.  A worker that cannot start keeps its slot, so asking
 * again would use up the slots.  We do not know of one that the postmaster is
 * about to start or restart; then there are two, and the later exits in
 * keeper_check_in().
 */
static bool
start_keeper(void)
{
	BackgroundWorker worker = describe_worker();
	bool is_needed;

	lock_shared(LW_EXCLUSIVE);
	is_needed = keeper_shared->latch == NULL && !keeper_shared->is_requested;
	keeper_shared->is_requested |= is_needed;
	unlock_shared();

	if (!is_needed || RegisterDynamicBackgroundWorker(&worker, NULL))
		return true;

	lock_shared(LW_EXCLUSIVE);
	keeper_shared->is_requested = false;
	unlock_shared();
	return false;
}

static int64
round_age_us(const KeeperShared *seen)
{
	return seen->round_began_us != 0
			   ? clock_monotonic_us() - seen->round_began_us
			   : 0;
}

/*
 * A keeper that is stuck, say in the lookup of a name, cannot report that.  So
 * if its round is overdue, the copy shows a failure.
 */
static KeeperShared
copy_shared(void)
{
	KeeperShared seen;

	lock_shared(LW_SHARED);
	seen = *keeper_shared;
	unlock_shared();

	if (round_age_us(&seen) > LEASE_WAIT_US &&
		(seen.report.failure.sqlstate == 0 ||
		 seen.report.settings_version != seen.round_settings_version))
	{
		seen.report.failure = keeper_timeout_failure();
		seen.report.settings_version = seen.round_settings_version;
	}
	return seen;
}

KeeperReport
keeper_last_report(void)
{
	return copy_shared().report;
}

void
keeper_use_lease_if_slow(void)
{
	KeeperShared seen = copy_shared();

	if (round_age_us(&seen) > USABLE_AFTER_US)
		shared_set_lease_usable(true);
}

/*
 * Raises an error if waiting is pointless.  Once idgen.coordinator is removed,
 * only a keeper that was already running knows which coordinator to take leave
 * of.  And a failure counts only if the settings have not changed since.
 */
static void
raise_if_stuck(const SharedState *state, const KeeperShared *seen,
			   const Generator *ended_or_null)
{
	if (seen->latch == NULL && state->settings.coordinator_hash == 0)
		raise_left_without_machine_id();
	if (seen->report.settings_version == state->settings_version &&
		seen->report.failure.sqlstate != 0)
		raise_no_lease(ended_or_null, &seen->report.failure);
}

void
keeper_raise_if_stuck(const Generator *ended_or_null)
{
	KeeperShared seen = copy_shared();
	SharedState state;

	(void) shared_copy(&state);
	raise_if_stuck(&state, &seen, ended_or_null);
	if (!start_keeper())
		raise_no_keeper(false);
}

static KeeperPresence
find_or_start_keeper(const KeeperShared *seen)
{
	if (seen->latch != NULL)
		return KEEPER_RUNS;
	return start_keeper() ? KEEPER_IS_COMING : KEEPER_HAS_NO_SLOT;
}

KeeperPresence
keeper_wake(void)
{
	KeeperShared seen = copy_shared();

	if (seen.latch != NULL)
		SetLatch(seen.latch);
	return find_or_start_keeper(&seen);
}

bool
keeper_has_timed_out(KeeperPresence keeper, int64 waited_us)
{
	/*
	 * A keeper that has died keeps its slot until the postmaster restarts it,
	 * so give that time to happen even if no slot is free.
	 */
	if (waited_us < (keeper == KEEPER_HAS_NO_SLOT
						 ? USECS_PER_SEC * 2 * RESTART_AFTER_S
						 : LEASE_WAIT_US))
		return false;
	if (keeper != KEEPER_RUNS)
		raise_no_keeper(keeper == KEEPER_IS_COMING);
	return true;
}

static void
raise_if_out_of_patience(const LeaseWait *wait, KeeperPresence keeper,
						 const Generator *ended_or_null)
{
	LeaseFailure failure;

	if (!keeper_has_timed_out(keeper, clock_monotonic_us() - wait->began_us))
		return;
	failure = keeper_timeout_failure();
	raise_no_lease(ended_or_null, &failure);
}

/*
 * Implements LeaseHooks.wait: returns when a round has ended or the generation
 * has changed since this wait last returned.
 *
 * The first call only notes those two counters, wakes the keeper and returns.
 * The lease may have come between the caller's look and ours, and we would then
 * wait for a change that has already happened.
 */
static void
keeper_await(LeaseWait *wait, const Generator *ended_or_null)
{
	bool is_first = wait->began_us == 0;

	if (is_first)
		wait->began_us = clock_monotonic_us();
	for (;;)
	{
		KeeperShared seen = copy_shared();
		SharedState state;
		uint64 generation = shared_copy(&state);

		if (is_first || seen.report.rounds != wait->rounds ||
			generation != wait->generation)
		{
			raise_if_out_of_patience(
				wait, seen.latch ? KEEPER_RUNS : KEEPER_IS_COMING,
				ended_or_null);
			wait->rounds = seen.report.rounds;
			wait->generation = generation;
			if (seen.latch != NULL && is_first)
				SetLatch(seen.latch);
			return;
		}

		keeper_use_lease_if_slow();
		if (shared_generation() != generation)
			continue;
		raise_if_stuck(&state, &seen, ended_or_null);
		raise_if_out_of_patience(wait, find_or_start_keeper(&seen),
								 ended_or_null);
		shared_wait(POLL_US);
	}
}

static void
set_exchange_wanted(bool is_wanted)
{
	lock_shared(LW_EXCLUSIVE);
	keeper_shared->exchange_is_wanted = is_wanted;
	unlock_shared();
}

bool
keeper_exchange_is_wanted(void)
{
	return copy_shared().exchange_is_wanted;
}

void
keeper_withdraw_exchange(void)
{
	set_exchange_wanted(false);
}

/*
 * Implements LeaseHooks.exchange.  The keeper gives the lease up only once it
 * has reached the coordinator, and an error here withdraws the wish, so a
 * switch that is tried during an outage does not cost the lease.
 */
static void
keeper_request_exchange(void)
{
	LeaseWait wait = {0};

	set_exchange_wanted(true);
	PG_TRY();
	{
		while (keeper_exchange_is_wanted())
			keeper_await(&wait, NULL);
	}
	PG_FINALLY();
	{
		keeper_withdraw_exchange();
	}
	PG_END_TRY();
}

void
lease_init(const KeeperJob *side_job)
{
	lease_hooks =
		(LeaseHooks){.wait = keeper_await, .exchange = keeper_request_exchange};
	keeper_side_job = side_job;
}

static void
check_out(int code, Datum arg)
{
	/* A FATAL error may have come while we held the lock. */
	LWLockReleaseAll();

	lock_shared(LW_EXCLUSIVE);
	keeper_shared->latch = NULL;
	keeper_shared->round_began_us = 0;
	keeper_shared->report.settings_version = 0;
	unlock_shared();
}

bool
keeper_check_in(void)
{
	bool is_only;

	lock_shared(LW_EXCLUSIVE);
	is_only = keeper_shared->latch == NULL;
	if (is_only)
		keeper_shared->latch = &MyProc->procLatch;
	keeper_shared->is_requested = false;
	unlock_shared();

	if (is_only)
		before_shmem_exit(check_out, 0);
	return is_only;
}

void
keeper_begin_round(uint64 settings_version)
{
	int64 now_us = clock_monotonic_us();

	lock_shared(LW_EXCLUSIVE);
	keeper_shared->round_began_us = now_us;
	keeper_shared->round_settings_version = settings_version;
	unlock_shared();
}

void
keeper_end_round(int64 began_ms, int64 duration_us, uint64 settings_version,
				 const LeaseFailure *failure)
{
	KeeperReport *report;

	lock_shared(LW_EXCLUSIVE);
	keeper_shared->round_began_us = 0;
	report = &keeper_shared->report;
	report->rounds++;
	report->failed_rounds += failure->sqlstate != 0;
	report->settings_version = settings_version;
	report->began_ms = began_ms;
	report->duration_us = duration_us;
	report->failure = *failure;
	unlock_shared();
}
