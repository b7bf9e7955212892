/*
 * remote.h
 *	  Queries on another server.  All that uses libpq is in a second library,
 *	  idgen_libpq, as with libpqwalreceiver, so that servers without a
 *	  coordinator need not load libpq.
 */
#ifndef IDGEN_LEASE_REMOTE_H
#define IDGEN_LEASE_REMOTE_H

/* Raise this with any change below. */
#define REMOTE_VERSION 2

typedef struct Remote
{
	/* The longest wait for one host, or for one query. */
	int timeout_ms;

	/* By the monotonic clock: when all waiting ends, or 0. */
	int64 deadline_us;

	/* Called whenever the latch is set.  True ends the wait, as a failure. */
	bool (*should_stop)(void);

	struct pg_conn *connection;

	/* The hosts that timed out when last tried, which are now tried last. */
	char slow_hosts[1024];

	/* The last failure.  It has an SQLSTATE if the other server gave one. */
	int sqlstate;
	char *error;
} Remote;

/*
 * Runs the first statement on a new connection.  If the host turns out to be of
 * no use, it returns false, with the reason in the Remote.
 */
typedef bool (*RemoteGreeting)(void *arg);

typedef struct RemoteLibrary
{
	int version;

	/* Returns what is wrong with the syntax, or NULL.  Connects to nothing. */
	char *(*examine)(const char *conninfo, bool *has_secret);

	/*
	 * Tries each host in turn, for one that can write and passes the greeting.
	 * If none does, the error tells of each, and the caller must still
	 * disconnect.
	 */
	bool (*connect)(Remote *remote, const char *conninfo, RemoteGreeting greet,
					void *arg);

	/*
	 * Runs one statement, and gives its first row, or NULL.  True means that it
	 * is committed, and that no wait for a synchronous standby was cut short.
	 * After false it may or may not be.  The sign of a cut wait is a warning,
	 * so a statement that writes must keep client_min_messages from hiding
	 * that.
	 */
	bool (*query)(Remote *remote, const char *sql, int count,
				  const char *const *parameters, char ***row);

	void (*disconnect)(Remote *remote);
} RemoteLibrary;

/*
 * Loads idgen_libpq on first use.  Raises an error if it is missing or of
 * another version.
 */
extern const RemoteLibrary *remote_library(void);

#endif
