/*
 * keeper_link.h
 *	  How backends start the keeper, wait for it, and learn how it fares.
 */
#ifndef IDGEN_KEEPER_LINK_H
#define IDGEN_KEEPER_LINK_H

#include "base/lease_errors.h"
#include "state/shared.h"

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

/* One call's wait, across its attempts.  Starts as zero. */
typedef struct KeeperWait
{
	int64 began_us;
	int64 rounds;
	uint64 generation;
} KeeperWait;

/* For shared_preload_libraries. */
extern void keeper_reserve(void);
extern void keeper_attach(void);
extern void keeper_start_with_server(void);

/* Starts the keeper unless it runs.  Returns whether it does, or soon will. */
extern bool keeper_start(void);

extern KeeperReport keeper_last_report(void);

/*
 * For a server with no lease, or with this one that has ended.  The first
 * raises an error if there is no hope of a lease soon.  The second does too,
 * and otherwise returns when it is worth looking again.
 */
extern void keeper_raise_if_stuck(const Generator *ended_or_null);
extern void keeper_await(KeeperWait *wait, const Generator *ended_or_null);

/* The rest is for the keeper.  False if the server has one already. */
extern bool keeper_take_post(void);
extern void keeper_publish(int64 began_ms, int64 duration_us,
						   uint64 settings_version,
						   const LeaseFailure *failure);

#endif
