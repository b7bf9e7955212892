/*
 * keeper.h
 *	  The thread that holds the service's lease.
 */
#ifndef IDGEN_CLI_SERVE_KEEPER_H
#define IDGEN_CLI_SERVE_KEEPER_H

#include "snowflake/layout.h"

typedef struct KeeperOptions
{
	const char *conninfo;
	const char *address; /* that we listen on, which names us as a holder */
	int32_t region;
	int64_t ttl_ms;
	bool has_layout; /* or else it is the coordinator's */
	Layout layout;
} KeeperOptions;

typedef struct KeeperStatus
{
	int64_t ttl_ms;
	bool has_layout; /* from the options, or from the first lease */
	Layout layout;
	int64_t failed_rounds;

	/*
	 * Why the last round failed, or NULL.  Anyone may be shown this sentence:
	 * the names of hosts and roles are only in the log.
	 */
	const char *trouble;
} KeeperStatus;

/* keeper_status() works from the first of these on. */
extern void keeper_init(const KeeperOptions *options);
extern void keeper_start(void);

/* Releases the lease, if that takes no more than a second or two. */
extern void keeper_stop(void);

/* Never waits for the coordinator. */
extern KeeperStatus keeper_status(void);

#endif
