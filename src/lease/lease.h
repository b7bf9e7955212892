/*
 * lease.h
 *	  What the rest of idgen may use of leases: how backends start the keeper,
 *	  wait for it, and learn how it fares.  The keeper is the background worker
 *	  that calls the coordinator, in rounds; see keeper.c.
 *
 * The keeper_ functions take idgen_shared->lock, so the caller must have
 * attached to shared memory and must not hold that lock.
 */
#ifndef IDGEN_LEASE_LEASE_H
#define IDGEN_LEASE_LEASE_H

#include "lease/remote.h"
#include "snowflake/generator.h"

/* Why the keeper's round failed.  Small, because it is in shared memory. */
typedef struct LeaseFailure
{
	int sqlstate; /* 0 if it did not */
	char message[508];
} LeaseFailure;

/*
 * Copies the message, cut to fit and reduced to ASCII.  An SQLSTATE of 0 stands
 * for a coordinator that could not be reached.
 */
extern LeaseFailure lease_failure(int sqlstate, const char *message);

/* What the operator should do about it.  Never NULL. */
extern const char *lease_failure_hint(const LeaseFailure *failure);

/*
 * The SQLSTATE for our own caller: ERRCODE_IDGEN_RETRY if the failure may pass
 * by itself, or else ERRCODE_IDGEN_OPERATOR.
 */
extern int lease_failure_class(const LeaseFailure *failure);

/* The SQLSTATE of a Remote's last failure as a number, or 0 if it has none. */
extern int remote_errcode(const Remote *remote);

/* A SocketWait, which asks should_stop() whenever the latch is set. */
extern WaitResult remote_wait_on_latch(int socket, short events,
									   int64 deadline_us,
									   bool (*should_stop)(void));

/* The keeper's last round of calls on the coordinator. */
typedef struct KeeperReport
{
	int64 rounds; /* in all, so 0 if there has been none */
	int64 failed_rounds;
	uint64 settings_version; /* that it was made under */
	int64 began_ms;
	int64 duration_us;
	LeaseFailure failure;
} KeeperReport;

typedef enum KeeperPresence
{
	KEEPER_RUNS,
	KEEPER_IS_COMING,
	KEEPER_HAS_NO_SLOT
} KeeperPresence;

/* What the keeper tells its side job each time that it runs it. */
typedef struct KeeperTurn
{
	const char *conninfo;
	uint64 coordinator_hash;
	int timeout_ms;
	bool (*should_stop)(void); /* true after a change of settings, or SIGTERM */
	SocketWait wait;		   /* which gives up when that is true */

	/* Goes up four times in each idgen.lease_ttl, to time periodic work. */
	uint64 period;

	/*
	 * The last round could not reach the coordinator.  A call will probably
	 * time out, so make one only if a backend is waiting for it.
	 */
	bool is_cut_off;
} KeeperTurn;

/* Work that the keeper does between its rounds, on a connection of its own. */
typedef struct KeeperJob
{
	/* Works for a moment at most.  Returns whether there may be more to do. */
	bool (*run)(const KeeperTurn *turn);
	void (*disconnect)(void);
} KeeperJob;

/* idgen.coordinator and idgen.lease_ttl, as this process has them. */
extern char *coordinator_conninfo;
extern int lease_ttl_ms;

/* Call both when the library is loaded. */
extern void lease_define_settings(void);
extern void lease_init(const KeeperJob *side_job);

/*
 * For shared_preload_libraries: the shmem request hook, the shmem startup hook,
 * and _PG_init().  Without them, the first use does the same.
 */
extern void keeper_reserve(void);
extern void keeper_attach(void);
extern void keeper_start_with_server(void);

/* A round that has hung for ten seconds is reported as a failure. */
extern KeeperReport keeper_last_report(void);

/*
 * After a restart, the lease in the state file is not used until the keeper has
 * tried to renew it.  This lifts that rule once the keeper's round has taken
 * two seconds, so that a coordinator that hangs does not stop IDs.
 */
extern void keeper_use_lease_if_slow(void);

/*
 * For a server with no lease, or whose generator has reached the end of one.
 * Raises an error if the keeper's last round under the current settings failed,
 * or if there can be no keeper.  Else starts one if need be, and does not wait.
 */
extern void keeper_raise_if_stuck(const Generator *ended_or_null);

/* Wakes the keeper, or starts one if there is none.  Does not wait. */
extern KeeperPresence keeper_wake(void);

/*
 * Has a backend waited long enough for the keeper?  If it has, and no keeper is
 * running, this raises an error.
 */
extern bool keeper_has_timed_out(KeeperPresence keeper, int64 waited_us);

/* What to report when keeper_has_timed_out() returns true. */
extern LeaseFailure keeper_timeout_failure(void);

/* The rest is for keeper.c alone. */
extern const KeeperJob *keeper_side_job;

/*
 * Makes us the server's keeper until we exit.  False if there is one already.
 */
extern bool keeper_check_in(void);

/*
 * Is a backend in idgen_switch_machine_id() waiting for the keeper to give up
 * the lease?  Withdrawing the wish ends that wait.
 */
extern bool keeper_exchange_is_wanted(void);
extern void keeper_withdraw_exchange(void);

/* These publish the progress of a round, for backends and idgen_status. */
extern void keeper_begin_round(uint64 settings_version);
extern void keeper_end_round(int64 began_ms, int64 duration_us,
							 uint64 settings_version,
							 const LeaseFailure *failure);

#endif
