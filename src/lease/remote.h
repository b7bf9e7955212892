/*
 * remote.h
 *	  Queries on another server.  All that uses libpq is in a second library, as
 *	  with libpqwalreceiver, so that embedded servers do not pay for loading it.
 */
#ifndef IDGEN_LEASE_REMOTE_H
#define IDGEN_LEASE_REMOTE_H

/* Raise this with any change below. */
#define REMOTE_VERSION 1

typedef struct Remote
{
	/* The longest wait for one host, or for one answer. */
	int timeout_ms;

	/* By the monotonic clock: when all waiting ends, or 0. */
	int64 deadline_us;

	/* Called whenever the latch is set.  True ends the wait, as a failure. */
	bool (*should_stop)(void);

	struct pg_conn *connection;

	/* Hosts that have timed out are passed over, until all others fail too. */
	char slow_hosts[1024];

	/* The last failure.  It has an SQLSTATE if the other server gave one. */
	int sqlstate;
	char *error;
} Remote;

typedef struct RemoteLibrary
{
	int version;

	/* Returns what is wrong with the syntax, or NULL. */
	char *(*examine)(const char *conninfo, bool *has_secret);

	/* Tries each host in turn, for one that can write. */
	bool (*connect)(Remote *remote, const char *conninfo);

	/* Gives the first row, or NULL.  Whatever the query wrote is committed. */
	bool (*query)(Remote *remote, const char *sql, int count,
				  const char *const *parameters, char ***row);

	void (*disconnect)(Remote *remote);
} RemoteLibrary;

/* Loads it on first use. */
extern const RemoteLibrary *remote_library(void);

#endif
