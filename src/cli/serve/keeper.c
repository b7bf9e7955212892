/*
 * keeper.c
 *	  Acquires, renews and releases the service's lease, and has the generator
 *	  follow it.
 *
 * Like a server's keeper, it follows lease/request.c and lease/schedule.c.  The
 * StateFile that those work on is only in memory here, and has only a lease in
 * it.  When the process dies, the lease's token is lost with it, so nobody can
 * issue IDs under that lease again.
 */
#include <sodium.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/arena.h"
#include "cli/serve/keeper.h"
#include "cli/serve/snowflakes.h"
#include "cli/serve/thread.h"
#include "lease/calls.h"
#include "lease/schedule.h"
#include "util/pure.h"

/* How often we look for a shutdown, and for a leap of the clock. */
#define WATCH_INTERVAL_MS 50

/* Time for the release, and as long again for a host's name to be looked up. */
#define STOP_TIMEOUT_US (SHUTDOWN_TIMEOUT_MS * INT64_C(1000) * 2)

#define MAX_HOST_NAME_LENGTH 100

typedef struct Failure
{
	const char *sqlstate; /* or the start of one */
	const char *trouble;  /* see KeeperStatus */
	const char *hint;
} Failure;

/* The first that matches counts. */
static const Failure failures[] = {
	{"28", "The coordinator refuses the service's login.",
	 "Correct the password in the passfile or PGPASSWORD, the user name, or "
	 "the coordinator's pg_hba.conf. A passfile must belong to the service's "
	 "user, with mode 0600."},
	{"3D000", "The coordinator's database does not exist.",
	 "Create the database, or correct --dbname."},
	{SQLSTATE_NO_EXTENSION, "The coordinator's database lacks idgen.",
	 "Run CREATE EXTENSION idgen in that database, or idgen-portable.sql."},
	{"42501", "The service's role may not take leases.",
	 "Connect as the database's owner, or have a superuser grant the role "
	 "EXECUTE on idgen_lease_acquire, idgen_lease_renew and "
	 "idgen_lease_release. In the portable edition, their owner can grant it."},
	{SQLSTATE_MISFIT, "The service's layout or region does not fit its fleet.",
	 "Restart the service without --layout or with the coordinator's, and with "
	 "a --region that this layout has."},
	{SQLSTATE_OTHER_FLEET,
	 "The service's database may not be its fleet's coordinator.",
	 "Point --dbname at the database that SHOW idgen.coordinator names there, "
	 "as leases from two databases could give the same IDs. If it is that one, "
	 "its idgen_status tells why its own server has no lease."},
	{"22008", "The service's clock is too far from the coordinator's.",
	 "Correct this machine's clock or the coordinator's."},
	{SQLSTATE_NOT_FREE, "The coordinator has no machine ID to give now.",
	 "Wait for the hold or a lease to end. If the region is full, you can also "
	 "choose another --region."},
	{"", "The service cannot reach its coordinator.",
	 "Bring the database back, or correct the connection options. The service "
	 "keeps trying."}};

/* Only the keeper's thread uses these, once it has started. */
static KeeperOptions options;
static char label[2 * MAX_HOST_NAME_LENGTH];
static Coordinator coordinator;
static StateFile state;
static Schedule schedule;
static const Failure *last_failure;
static int64_t warned_us;
static bool has_had_lease;
static bool is_releasing;

/* The machine ID of our IDs from the last leap of the clock, and their end. */
static int32_t spent_machine_id;
static int64_t spent_until_ms;

static pthread_t thread;
static atomic_bool should_stop;
static atomic_bool has_stopped;

static pthread_mutex_t status_lock = PTHREAD_MUTEX_INITIALIZER;
static KeeperStatus status;

static WaitResult
wait_unless_stopping(int socket, short events, int64_t deadline_us)
{
	struct pollfd watched = {.fd = socket, .events = events};

	while (is_releasing || !should_stop)
	{
		int64_t left_ms = (deadline_us - clock_monotonic_us() + 999) / 1000;

		if (poll(&watched, 1, (int) MIN(MAX(left_ms, 0), WATCH_INTERVAL_MS)) >
			0)
			return WAIT_READY;
		if (left_ms <= 0)
			return WAIT_TIMED_OUT;
	}
	return WAIT_INTERRUPTED;
}

static ServerFacts
gather_facts(void)
{
	SnowflakeStatus snowflakes = snowflakes_status();

	return (ServerFacts){
		.pin = NO_MACHINE_ID,
		.region = options.region,
		.layout = options.layout,
		.runs_ahead = true,
		.has_coordinator = true,
		.lease_ttl_ms = options.ttl_ms,

		/* With the same name, a restart usually gets the same machine ID. */
		.self = holder_from_text(label),

		/* Our lease never outlives us, so a constant will do.  0 is none. */
		.boot = 1,

		/* Counting all our IDs against this lease errs on the safe side. */
		.used_machine_id = state.lease.machine_id,
		.used_until_ms = snowflakes.used_until_ms,
		.generator_floor_ms =
			snowflakes.is_running ? snowflakes.generator.floor_ms : 0,
		.now_ms = snowflakes.now_ms,
		.allocate = arena_allocate};
}

/*
 * Asks not to get the machine ID that we used during a leap of the clock.  The
 * coordinator would avoid it by itself, unless it has been restored since.
 */
static void
avoid_spent_machine_id(const ServerFacts *facts, LeaseRequest *request)
{
	if (is_far_ahead(facts->used_until_ms, facts->now_ms))
	{
		spent_machine_id = facts->used_machine_id;
		spent_until_ms = facts->used_until_ms;
	}
	request->avoid = &spent_machine_id;
	request->avoid_count = spent_until_ms > facts->now_ms ? 1 : 0;
}

static LeaseRequest
prepare_request(LeaseRequestKind kind)
{
	LeaseRequest request;
	ServerFacts facts;
	Token token;

	if (lease_request_shortens_lease(kind, &state))
		snowflakes_pause();
	facts = gather_facts();
	randombytes_buf(&token, sizeof(token));
	request = lease_request_prepare(kind, &facts, &token, &state);
	request.label = label;
	if (kind == REQUEST_ACQUIRE)
		avoid_spent_machine_id(&facts, &request);
	return request;
}

/*
 * Only an acquisition may leave the IDs of a leap behind, since the coordinator
 * has then chosen a machine ID that is free at the time that we gave it.  Any
 * other lease can reach back over our own IDs.
 */
static LeaseChange
change_of(const LeaseRequest *request, const ServerFacts *facts,
		  bool only_grows)
{
	if (only_grows)
		return LEASE_GROWS;
	return request->kind == REQUEST_ACQUIRE &&
				   is_far_ahead(facts->used_until_ms, request->clock_ms)
			   ? LEASE_ENDS_LEAP
			   : LEASE_IS_NEW;
}

static void
conclude_request(const LeaseRequest *request, const LeaseReply *reply_or_null)
{
	ServerFacts facts = gather_facts();
	LeaseChange change = change_of(
		request, &facts,
		lease_request_conclude(request, reply_or_null, &facts, &state));

	/* The retry of a lost request can bring a lease that no longer suits us. */
	if (reply_or_null == NULL || !lease_suits(&facts, &state))
	{
		snowflakes_pause();
		if (request->kind == REQUEST_RENEW)
			log_warning("It has gone to another holder, or the coordinator has "
						"forgotten it.",
						NULL, "the lease is lost");
		return;
	}

	/* Publish the layout before the first ID, so that we can read any. */
	pthread_mutex_lock(&status_lock);
	status.layout = options.layout;
	status.has_layout = has_had_lease = true;
	pthread_mutex_unlock(&status_lock);

	snowflakes_follow_lease(&state.lease, change);
	if (change == LEASE_ENDS_LEAP)
		log_warning("The clock is more than a day behind the last of them.",
					"They are still unique. Check that the clock is now right.",
					"new Snowflakes sort before earlier ones");
	if (change != LEASE_GROWS || last_failure != NULL)
		log_info("issuing Snowflakes under machine ID %d",
				 state.lease.machine_id);
}

/*
 * Sends requests until one brings a lease or none is left to send.  Returns
 * false if a call failed.
 */
static bool
run_requests(void)
{
	for (int i = 0; i < MAX_REQUESTS_PER_ROUND; i++)
	{
		ServerFacts facts = gather_facts();
		LeaseRequestKind kind = is_releasing
									? lease_request_at_shutdown(&facts, &state)
									: lease_request_next(&facts, &state);
		LeaseRequest request;
		LeaseReply reply;
		CallResult result;

		if (kind == REQUEST_NONE)
			break;
		request = prepare_request(kind);
		result = coordinator_call(&coordinator, &request, &reply);
		if (result == CALL_FAILED)
			return false;
		conclude_request(&request, result == CALL_LEASED ? &reply : NULL);
		if (result == CALL_LEASED)
			break;
	}
	return true;
}

/*
 * Our layout is fixed from the first lease on, or our IDs could repeat.  And a
 * database's first lease fixes the layout there, which deserves a warning if
 * that is not the one that its own server has.
 */
static bool
get_first_lease(void)
{
	Layout theirs;

	if (!coordinator_read_layout(&coordinator, &theirs))
		return false;
	if (!options.has_layout)
		options.layout = theirs;
	if (!run_requests())
		return false;
	if (!layout_equal(&options.layout, &theirs))
		log_warning(
			"snowflake_next() refuses there, unless the database is set to "
			"the same layout.",
			"If that was a mistake, stop the service and run DELETE "
			"FROM idgen_leases WHERE kind = 'lease' in that database.",
			"--layout has changed the layout of the coordinator's database");
	return true;
}

static bool
run_round(void)
{
	bool succeeded = coordinator_connect(&coordinator, options.conninfo) &&
					 (is_releasing || coordinator_check_fleet(&coordinator)) &&
					 (has_had_lease ? run_requests() : get_first_lease());

	coordinator_disconnect(&coordinator);
	return succeeded;
}

/* Warns of each new kind of failure, and of the same kind once a minute. */
static const Failure *
report_failure(const Remote *remote)
{
	const Failure *failure = failures;
	int64_t now_us = clock_monotonic_us();

	while (strncmp(remote->sqlstate, failure->sqlstate,
				   strlen(failure->sqlstate)) != 0)
		failure++;
	if (failure != last_failure || now_us - warned_us >= REPEAT_WARNING_US)
	{
		warned_us = now_us;
		log_warning(remote->error, failure->hint,
					"could not get or renew the lease");
	}
	return failure;
}

static void
keep_lease(void)
{
	const Remote *remote = &coordinator.remote;
	int64_t began_us = clock_monotonic_us();

	if (run_round())
	{
		last_failure = NULL;
		schedule_after_success(&schedule, began_us, options.ttl_ms,
							   randombytes_random());
	}
	else if (!should_stop)
	{
		last_failure = report_failure(remote);
		schedule_after_failure(&schedule, clock_monotonic_us(), options.ttl_ms,
							   remote_failed_with(remote, SQLSTATE_CROWDED),
							   randombytes_random());
	}

	pthread_mutex_lock(&status_lock);
	status.failed_rounds += last_failure != NULL;
	status.trouble = last_failure != NULL ? last_failure->trouble : NULL;
	pthread_mutex_unlock(&status_lock);
}

/* This thread logs the steps that requests have noticed, as they must not. */
static void
report_clock_steps(void)
{
	static ClockWatch reported;
	ClockWatch seen = snowflakes_status().clock;
	bool went_back = seen.steps_back != reported.steps_back;

	reported.monotonic_us = seen.monotonic_us;
	if ((!went_back && seen.steps_forward == reported.steps_forward) ||
		!clock_watch_may_report(&reported, REPORT_STEP))
		return;
	reported.steps_back = seen.steps_back;
	reported.steps_forward = seen.steps_forward;
	log_warning("IDs stay unique.", "Have the time service slew the clock.",
				"the clock has stepped %s", went_back ? "back" : "forward");
}

static void
release_lease(void)
{
	Remote *remote = &coordinator.remote;

	if (!token_is_set(&state.lease.token))
		return;
	is_releasing = true;
	remote->timeout_ms = SHUTDOWN_TIMEOUT_MS;
	remote->deadline_us =
		clock_monotonic_us() + SHUTDOWN_TIMEOUT_MS * INT64_C(1000);
	if (run_round())
		log_info("released the lease");
	else
		log_warning(remote->error,
					"Its machine ID becomes free when the lease ends.",
					"could not release the lease");
}

static void *
keeper_main(void *unused)
{
	while (!should_stop)
	{
		ServerFacts facts = gather_facts();

		if (schedule_is_due(&schedule, clock_monotonic_us(), &facts, &state,
							false))
			keep_lease();
		arena_reset();
		report_clock_steps();
		thread_sleep(WATCH_INTERVAL_MS * INT64_C(1000));
	}
	release_lease();
	arena_reset();
	has_stopped = true;
	return NULL;
}

void
keeper_init(const KeeperOptions *given)
{
	char host[MAX_HOST_NAME_LENGTH + 1] = "";

	options = *given;
	(void) gethostname(host, MAX_HOST_NAME_LENGTH);
	(void) snprintf(label, sizeof(label), "pg_idgen on %s, %s", host,
					options.address);
	state = state_file_blank(&options.layout);
	coordinator.remote =
		(Remote){.wait = wait_unless_stopping,
				 .allocate = arena_allocate,
				 .timeout_ms = schedule_timeout_ms(options.ttl_ms)};
	status = (KeeperStatus){.ttl_ms = options.ttl_ms,
							.has_layout = options.has_layout,
							.layout = options.layout};
}

void
keeper_start(void)
{
	thread = thread_start(keeper_main, NULL);
}

void
keeper_stop(void)
{
	int64_t until_us = clock_monotonic_us() + STOP_TIMEOUT_US;

	should_stop = true;
	while (!has_stopped && clock_monotonic_us() < until_us)
		thread_sleep(1000);

	/*
	 * The lookup of a host's name cannot be interrupted.  exit() would clean up
	 * libraries that the keeper is still using.
	 */
	if (!has_stopped)
		_exit(EXIT_SUCCESS);
	pthread_join(thread, NULL);
}

KeeperStatus
keeper_status(void)
{
	KeeperStatus copy;

	pthread_mutex_lock(&status_lock);
	copy = status;
	pthread_mutex_unlock(&status_lock);
	return copy;
}
