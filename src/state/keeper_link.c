/*
 * keeper_link.c
 *	  The keeper's part of shared memory, which "lock" protects.  It is apart
 *	  from the rest so that an embedded server needs no room for it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "storage/shmem.h"

#include "base/clock.h"
#include "state/keeper_link.h"

#define KEEPER_NAME "idgen keeper"

#define RESTART_AFTER_S 1

/* A keeper that was asked for and has not appeared by then is asked for anew.
 */
#define START_TIMEOUT_US (5 * USECS_PER_SEC)

/* The longest that a call waits for a keeper that is still trying. */
#define LEASE_WAIT_US (10 * USECS_PER_SEC)
#define POLL_US		  2000

/* SHARED_VERSION covers this too. */
typedef struct KeeperPost
{
	Latch *latch;		/* or NULL if there is no keeper */
	int64 requested_us; /* when one was last asked for, or 0 */
	KeeperReport report;
} KeeperPost;

static KeeperPost *post;

void
keeper_reserve(void)
{
	RequestAddinShmemSpace(sizeof(KeeperPost));
}

void
keeper_attach(void)
{
	bool found;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	post = shared_find(KEEPER_NAME, sizeof(KeeperPost), &found);
	if (!found)
		memset(post, 0, sizeof(KeeperPost));
	LWLockRelease(AddinShmemInitLock);
}

static void
lock_post(LWLockMode mode)
{
	if (post == NULL)
		keeper_attach();
	LWLockAcquire(&idgen_shared->lock, mode);
}

static void
unlock_post(void)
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

/* If this makes a second keeper, one of the two finds the post taken. */
bool
keeper_start(void)
{
	BackgroundWorker worker = describe_worker();
	int64 now_us = clock_monotonic_us();
	bool is_needed;

	lock_post(LW_EXCLUSIVE);
	is_needed =
		post->latch == NULL && (post->requested_us == 0 ||
								now_us - post->requested_us > START_TIMEOUT_US);
	if (is_needed)
		post->requested_us = now_us;
	unlock_post();

	if (!is_needed || RegisterDynamicBackgroundWorker(&worker, NULL))
		return true;

	lock_post(LW_EXCLUSIVE);
	post->requested_us = 0;
	unlock_post();
	return false;
}

static Latch *
read_post(KeeperReport *report)
{
	Latch *latch;

	lock_post(LW_SHARED);
	latch = post->latch;
	*report = post->report;
	unlock_post();
	return latch;
}

KeeperReport
keeper_last_report(void)
{
	KeeperReport report;

	(void) read_post(&report);
	return report;
}

/* Only a keeper that is running knows which coordinator a server is leaving. */
static void
raise_if_stuck(const ServerState *state, const KeeperReport *report,
			   bool is_running, const Generator *ended_or_null)
{
	if (!is_running && state->settings.coordinator_hash == 0)
		raise_left_without_machine_id();
	if (is_running && report->settings_version == state->settings_version &&
		report->failure.sqlstate != 0)
		raise_no_lease(ended_or_null, &report->failure);
}

void
keeper_raise_if_stuck(const Generator *ended_or_null)
{
	KeeperReport report;
	bool is_running = read_post(&report) != NULL;
	ServerState state;

	(void) shared_copy(&state);
	raise_if_stuck(&state, &report, is_running, ended_or_null);
	if (!keeper_start())
		raise_no_worker_slot();
}

static void
raise_out_of_patience(bool could_start, const Generator *ended_or_null)
{
	LeaseFailure failure = {.sqlstate = ERRCODE_CONNECTION_FAILURE};

	if (!could_start)
		raise_no_worker_slot();
	snprintf(failure.message, sizeof(failure.message),
			 "no answer has come in %d s",
			 (int) (LEASE_WAIT_US / USECS_PER_SEC));
	raise_no_lease(ended_or_null, &failure);
}

/*
 * The first pass only notes what is known and wakes the keeper: its news may
 * have come since the caller looked.
 */
void
keeper_await(KeeperWait *wait, const Generator *ended_or_null)
{
	bool is_first = wait->began_us == 0;

	if (is_first)
		wait->began_us = clock_monotonic_us();
	for (;;)
	{
		KeeperReport report;
		Latch *latch = read_post(&report);
		ServerState state;
		uint64 generation = shared_copy(&state);
		int64 waited_us = clock_monotonic_us() - wait->began_us;
		bool has_news = is_first || report.rounds != wait->rounds ||
						generation != wait->generation;
		int64 patience_us = LEASE_WAIT_US;
		bool could_start = true;

		if (!has_news)
		{
			raise_if_stuck(&state, &report, latch != NULL, ended_or_null);
			could_start = keeper_start();
		}

		/* A keeper that has died keeps its slot until it is started again. */
		if (!could_start)
			patience_us = 2 * RESTART_AFTER_S * USECS_PER_SEC;
		if (waited_us > patience_us)
			raise_out_of_patience(could_start, ended_or_null);

		if (has_news)
		{
			wait->rounds = report.rounds;
			wait->generation = generation;
			if (latch != NULL && is_first)
				SetLatch(latch);
			return;
		}
		shared_wait(POLL_US);
	}
}

static void
leave_post(int code, Datum arg)
{
	/* An error may have ended us with it held. */
	LWLockReleaseAll();

	lock_post(LW_EXCLUSIVE);
	post->latch = NULL;
	post->report.settings_version = 0;
	unlock_post();
}

bool
keeper_take_post(void)
{
	bool is_vacant;

	lock_post(LW_EXCLUSIVE);
	is_vacant = post->latch == NULL;
	if (is_vacant)
		post->latch = &MyProc->procLatch;
	post->requested_us = 0;
	unlock_post();

	if (is_vacant)
		before_shmem_exit(leave_post, 0);
	return is_vacant;
}

void
keeper_publish(int64 began_ms, int64 duration_us, uint64 settings_version,
			   const LeaseFailure *failure)
{
	KeeperReport *report;

	lock_post(LW_EXCLUSIVE);
	report = &post->report;
	report->rounds++;
	report->failed_rounds += failure->sqlstate != 0;
	report->settings_version = settings_version;
	report->began_ms = began_ms;
	report->duration_us = duration_us;
	report->failure = *failure;
	unlock_post();
}
