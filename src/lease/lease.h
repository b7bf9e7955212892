/*
 * lease.h
 *	  How backends start the keeper, wait for it, and learn how it fares.
 */
#ifndef IDGEN_LEASE_LEASE_H
#define IDGEN_LEASE_LEASE_H

#include "snowflake/generator.h"

/* Why the keeper's round failed.  Small, because it is in shared memory. */
typedef struct LeaseFailure
{
	int sqlstate; /* 0 if it did not */
	char message[508];
} LeaseFailure;

/* An SQLSTATE of 0 stands for a coordinator that could not be reached. */
extern LeaseFailure lease_failure(int sqlstate, const char *message);
extern const char *lease_failure_hint(const LeaseFailure *failure);

/* The SQLSTATE that tells a caller whether to try again. */
extern int lease_failure_class(const LeaseFailure *failure);

extern void raise_no_lease(const Generator *ended_or_null,
						   const LeaseFailure *failure);
extern void raise_no_keeper(bool has_slot);
extern void raise_left_without_machine_id(void);

/* The keeper's last round of calls on the coordinator. */
typedef struct KeeperReport
{
	int64 rounds; /* 0 if there has been none */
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

typedef struct KeeperTurn
{
	const char *conninfo;
	uint64 coordinator_hash;
	int timeout_ms;
	bool (*should_stop)(void);

	/* Each sequence is looked at once for each value of this. */
	uint64 round;

	/* If so, time-outs are worth it only for a caller who waits. */
	bool is_cut_off;
} KeeperTurn;

/* Work that the keeper does between its rounds, on a connection of its own. */
typedef struct KeeperJob
{
	/* Works for a moment at most.  Returns whether there may be more to do. */
	bool (*run)(const KeeperTurn *turn);
	void (*disconnect)(void);
} KeeperJob;

extern char *coordinator_conninfo;
extern int lease_ttl_ms;

/* Call both when the library is loaded. */
extern void lease_define_settings(void);
extern void lease_init(const KeeperJob *side_job);
extern const KeeperJob *keeper_side_job;

/* For shared_preload_libraries. */
extern void keeper_reserve(void);
extern void keeper_attach(void);
extern void keeper_start_with_server(void);

extern KeeperReport keeper_last_report(void);

/* Lets a lease be used unvetted if the coordinator is slow to answer. */
extern void keeper_trust_lease_if_slow(void);

/*
 * For a server with no lease, or with this one that has ended.  Starts the
 * keeper, and raises an error if there is no hope of a lease soon.
 */
extern void keeper_raise_if_stuck(const Generator *ended_or_null);

/* Starts it if need be. */
extern KeeperPresence keeper_wake(void);

/* Has a call waited long enough?  If so, no keeper at all is an error. */
extern bool keeper_has_timed_out(KeeperPresence keeper, int64 waited_us);
extern LeaseFailure keeper_timeout_failure(void);

/* The rest is for the keeper.  False if the server has one already. */
extern bool keeper_check_in(void);
extern bool keeper_exchange_is_wanted(void);
extern void keeper_withdraw_exchange(void);
extern void keeper_begin_round(uint64 settings_version);
extern void keeper_end_round(int64 began_ms, int64 duration_us,
							 uint64 settings_version,
							 const LeaseFailure *failure);

#endif
