/*
 * remote.h
 *	  Queries on another server, for the keeper and for pg_idgen.  All that uses
 *	  libpq is in idgen_libpq.c.  In a server that is a second library, as
 *	  libpqwalreceiver is, so that only a member of a fleet loads libpq.
 *
 * Plain C.
 */
#ifndef IDGEN_LEASE_REMOTE_H
#define IDGEN_LEASE_REMOTE_H

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/allocator.h"

/* Raise this with any change below. */
#define REMOTE_VERSION 3

#define SQLSTATE_SIZE 6

typedef enum WaitResult
{
	WAIT_READY,
	WAIT_TIMED_OUT,
	WAIT_INTERRUPTED
} WaitResult;

/*
 * Waits for POLLIN or POLLOUT on a socket, until a time by the monotonic clock.
 * It may give up sooner if the process has something better to do.
 */
typedef WaitResult (*SocketWait)(int socket, short events, int64_t deadline_us);

typedef struct Remote
{
	/* How this process waits, and gets memory for rows and errors. */
	SocketWait wait;
	Allocator allocate;

	/* The longest wait for one host, or for one query. */
	int timeout_ms;

	/* By the monotonic clock: when all waiting ends, or 0. */
	int64_t deadline_us;

	struct pg_conn *connection;

	/* The hosts that timed out when last tried, which are now tried last. */
	char slow_hosts[1024];

	/* The last failure.  The SQLSTATE is empty if the server gave none. */
	char sqlstate[SQLSTATE_SIZE];
	char *error;
} Remote;

static inline bool
remote_failed_with(const Remote *remote, const char *sqlstate)
{
	return strcmp(remote->sqlstate, sqlstate) == 0;
}

/* Notes a failure that the caller has found.  Returns false. */
static inline bool
remote_fail(Remote *remote, const char *sqlstate, const char *message)
{
	(void) snprintf(remote->sqlstate, SQLSTATE_SIZE, "%s", sqlstate);
	remote->error = allocate_printf(remote->allocate, "%s", message);
	return false;
}

/* Adds an option to a connection string.  It overrides any earlier value. */
static inline char *
conninfo_with(Allocator allocate, const char *conninfo, const char *keyword,
			  const char *value)
{
	char *escaped = allocate(2 * strlen(value) + 1);

	for (char *next = escaped; *value != '\0'; *next++ = *value++)
	{
		if (*value == '\'' || *value == '\\')
			*next++ = '\\';
	}
	return allocate_printf(allocate, "%s %s='%s'", conninfo, keyword, escaped);
}

/*
 * Runs the first statement on a new connection.  If the host turns out to be of
 * no use, it returns false, with the reason in the Remote.
 */
typedef bool (*RemoteGreeting)(void *arg);

typedef struct RemoteLibrary
{
	int version;

	/* Returns what is wrong with the syntax, or NULL.  Connects to nothing. */
	char *(*examine)(const char *conninfo, bool *has_secret,
					 Allocator allocate);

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
 * A server loads idgen_libpq on first use, and raises an error if that is
 * missing or of another version.  pg_idgen has it built in.
 */
extern const RemoteLibrary *remote_library(void);

#endif
