/*
 * idgen_libpq.c
 *	  A library of its own, which implements remote.h.  It calls nothing in the
 *	  main library.
 *
 * It uses libpq's non-blocking calls and waits on the latch, so that a reload
 * or a shutdown can end any wait.  Only the lookup of a host's name blocks.
 */
#include "postgres.h"

#include "compat.h"

#include <libpq-fe.h>

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "lease/remote.h"
#include "util/clock.h"

#define MAX_OPTIONS 128

PG_MODULE_MAGIC;

/* In the form that PQconnectStartParams() takes: both lists end with NULL. */
typedef struct Options
{
	const char *keywords[MAX_OPTIONS + 1];
	const char *values[MAX_OPTIONS + 1];
	int count;
} Options;

typedef enum WaitResult
{
	WAIT_READY,
	WAIT_TIMED_OUT,
	WAIT_FAILED
} WaitResult;

/* Has the other server sent a warning?  See query(). */
static bool has_warning;

static char *
examine(const char *conninfo, bool *has_secret)
{
	char *message = NULL;
	PQconninfoOption *options = PQconninfoParse(conninfo, &message);
	char *problem;

	*has_secret = false;
	if (options == NULL)
	{
		problem = pchomp(message != NULL ? message : "out of memory");
		PQfreemem(message);
		return problem;
	}
	for (const PQconninfoOption *option = options; option->keyword; option++)
		*has_secret |=
			option->val != NULL && (strchr(option->dispchar, '*') != NULL ||
									strncmp(option->keyword, "scram_", 6) == 0);
	PQconninfoFree(options);
	return NULL;
}

static const char *
get_option(const Options *options, const char *keyword)
{
	for (int i = options->count - 1; i >= 0; i--)
	{
		if (strcmp(options->keywords[i], keyword) == 0)
			return options->values[i];
	}
	return NULL;
}

/* libpq takes the last value of a keyword. */
static void
add_option(Options *options, const char *keyword, const char *value)
{
	if (options->count == MAX_OPTIONS)
		elog(ERROR, "too many connection options");
	options->keywords[options->count] = pstrdup(keyword);
	options->values[options->count++] = pstrdup(value);
}

/* Frees the list. */
static Options
options_from(PQconninfoOption *list)
{
	Options options = {0};

	if (list == NULL)
		elog(ERROR, "could not read the connection options");
	for (const PQconninfoOption *option = list; option->keyword; option++)
	{
		if (option->val != NULL)
			add_option(&options, option->keyword, option->val);
	}
	PQconninfoFree(list);
	return options;
}

/* As libpq splits lists of hosts and ports: at every comma. */
static List *
split_option(const Options *options, const char *keyword)
{
	const char *value = get_option(options, keyword);
	List *items = NIL;

	while (value != NULL && (items != NIL || value[0] != '\0'))
	{
		size_t length = strcspn(value, ",");

		items = lappend(items, pnstrdup(value, length));
		value = value[length] == ',' ? value + length + 1 : NULL;
	}
	return items;
}

/* An item that is left out stands for the default, whatever that is. */
static bool
may_name(List *items, int index, const char *name)
{
	const char *item = index < list_length(items) ? list_nth(items, index) : "";

	return item[0] == '\0' || strcmp(item, name) == 0;
}

static void
drop_item(Options *options, const char *keyword, int index)
{
	List *items = split_option(options, keyword);
	StringInfo rest = makeStringInfo();
	ListCell *cell;

	if (list_length(items) < 2)
		return;
	items = list_delete_nth_cell(items, index);
	foreach (cell, items)
		appendStringInfo(rest, "%s%s", cell == list_head(items) ? "" : ",",
						 (const char *) lfirst(cell));

	for (int i = 0; i < options->count; i++)
	{
		if (strcmp(options->keywords[i], keyword) == 0)
			options->values[i] = rest->data;
	}
}

/*
 * Gives the connection's options without the host that it is trying, or returns
 * false if no other host is left.  They come from the connection, not from our
 * string, because a service file may list the hosts.
 */
static bool
drop_current_host(PGconn *connection, Options *options)
{
	List *hosts;
	List *ports;

	*options = options_from(PQconninfo(connection));
	ports = split_option(options, "port");
	hosts = split_option(options, "host");
	if (hosts == NIL)
		hosts = split_option(options, "hostaddr");

	for (int i = 0; list_length(hosts) > 1 && i < list_length(hosts); i++)
	{
		if (may_name(hosts, i, PQhost(connection)) &&
			may_name(ports, i, PQport(connection)))
		{
			drop_item(options, "host", i);
			drop_item(options, "hostaddr", i);
			drop_item(options, "port", i);
			return true;
		}
	}
	return false;
}

/* Appends to remote->error, which may tell of several hosts.  Returns false. */
static bool
fail(Remote *remote, const char *message)
{
	remote->error = remote->error != NULL
						? psprintf("%s; %s", remote->error, message)
						: pstrdup(message);
	return false;
}

static int
sqlstate_of(const char *code)
{
	return MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]);
}

/*
 * Notes the SQLSTATE in a line of a login error, and cuts it out of the line.
 *
 * libpq, up to version 19, gives no PGresult for an error at login and has no
 * function for its SQLSTATE.  It only prints it, under PQERRORS_VERBOSE, as in
 * "FATAL:  28P01: ...".  Should that format change, we find no SQLSTATE and the
 * failure counts as an outage: the keeper gets no lease and retries as before.
 * Callers then see 55006 and a general hint in place of 55000, and a
 * coordinator that is out of connections is retried sooner.
 * test/t/036_keeper_logins.pl would notice.
 */
static char *
take_sqlstate(Remote *remote, char *line)
{
	char *label_end = strstr(line, ":  ");
	char *code = label_end != NULL ? label_end + 3 : line;

	if (label_end != NULL &&
		strspn(code, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 5 &&
		strncmp(code + 5, ": ", 2) == 0)
	{
		remote->sqlstate = sqlstate_of(code);
		memmove(code - 1, code + 7, strlen(code + 7) + 1);
	}
	return line;
}

/* Keeps one line for each host, and drops the advice and source locations. */
static bool
fail_as_libpq_says(Remote *remote)
{
	char *lines = pstrdup(PQerrorMessage(remote->connection));
	char *rest = NULL;

	for (char *line = strtok_r(lines, "\n", &rest); line != NULL;
		 line = strtok_r(NULL, "\n", &rest))
	{
		if (line[0] != '\t' && strncmp(line, "LOCATION:", 9) != 0)
			fail(remote, take_sqlstate(remote, line));
	}
	if (PQconnectionNeedsPassword(remote->connection))
		remote->sqlstate = ERRCODE_INVALID_PASSWORD;
	if (remote->error == NULL)
		fail(remote, "the connection was lost");
	return false;
}

static WaitResult
wait_for_socket(Remote *remote, int socket_events, int64 deadline_us)
{
	if (remote->deadline_us != 0)
		deadline_us = Min(deadline_us, remote->deadline_us);
	for (;;)
	{
		int64 left_ms = (deadline_us - clock_monotonic_us() + 999) / 1000;
		int events = WaitLatchOrSocket(
			MyLatch,
			WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH | socket_events,
			PQsocket(remote->connection), Max(left_ms, 0), PG_WAIT_EXTENSION);

		if (events & WL_LATCH_SET)
		{
			ResetLatch(MyLatch);
			CHECK_FOR_INTERRUPTS();
			if (remote->should_stop())
			{
				fail(remote, "the wait was interrupted");
				return WAIT_FAILED;
			}
		}
		if (events & socket_events)
			return WAIT_READY;
		if (left_ms <= 0)
			return WAIT_TIMED_OUT;
	}
}

static void
disconnect(Remote *remote)
{
	if (remote->connection == NULL)
		return;
	PQfinish(remote->connection);
	remote->connection = NULL;
	ReleaseExternalFD();
}

static char *
name_host(const PGconn *connection)
{
	return psprintf("\"%s\", port %s", PQhost(connection), PQport(connection));
}

static int64
connect_timeout_us(const Remote *remote)
{
	Options resolved = options_from(PQconninfo(remote->connection));
	const char *given = get_option(&resolved, "connect_timeout");
	int64 given_s = given != NULL ? strtol(given, NULL, 10) : 0;

	return given_s > 0 ? Min(given_s, SECS_PER_HOUR) * USECS_PER_SEC
					   : remote->timeout_ms * INT64CONST(1000);
}

static bool
is_slow(const Remote *remote, const char *host)
{
	return strstr(remote->slow_hosts, psprintf("%s;", host)) != NULL;
}

static WaitResult
time_out(Remote *remote, const char *host)
{
	fail(remote, psprintf("connection to server at %s timed out", host));
	if (!is_slow(remote, host))
		strlcat(remote->slow_hosts, psprintf("%s;", host),
				sizeof(remote->slow_hosts));
	return WAIT_TIMED_OUT;
}

/*
 * libpq moves on by itself from a host that refuses, but a non-blocking
 * connection ignores connect_timeout.  So we time each host here, and after a
 * time-out connect_to_any() starts again without that host.
 */
static WaitResult
poll_connection(Remote *remote)
{
	PGconn *connection = remote->connection;
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;
	const char *host = "";
	int64 deadline_us = 0;

	while (status != PGRES_POLLING_OK)
	{
		Options others;
		WaitResult wait;

		if (PQstatus(connection) == CONNECTION_BAD)
		{
			fail_as_libpq_says(remote);
			return WAIT_FAILED;
		}
		if (strcmp(host, name_host(connection)) != 0)
		{
			host = name_host(connection);
			deadline_us = clock_monotonic_us() + connect_timeout_us(remote);
			if (is_slow(remote, host) && drop_current_host(connection, &others))
				return time_out(remote, host);
		}

		wait = wait_for_socket(remote,
							   status == PGRES_POLLING_READING
								   ? WL_SOCKET_READABLE
								   : WL_SOCKET_WRITEABLE,
							   deadline_us);
		if (wait != WAIT_READY)
			return wait == WAIT_TIMED_OUT ? time_out(remote, host) : wait;
		status = PQconnectPoll(connection);
	}
	return WAIT_READY;
}

static void
receive_notice(void *arg, const PGresult *notice)
{
	const char *severity =
		PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);

	has_warning |= severity == NULL || strcmp(severity, "WARNING") == 0;
}

static bool
connect_to_any(Remote *remote, const char *conninfo)
{
	Options options = options_from(PQconninfoParse(conninfo, NULL));
	WaitResult wait;

	add_option(&options, "fallback_application_name", "idgen keeper");
	if (get_option(&options, "target_session_attrs") == NULL)
		add_option(&options, "target_session_attrs", "read-write");

	remote->sqlstate = 0;
	remote->error = NULL;
	do
	{
		disconnect(remote);
		remote->connection =
			PQconnectStartParams(options.keywords, options.values, false);
		if (remote->connection == NULL)
			return fail(remote, "out of memory");
		ReserveExternalFD();
		PQsetErrorVerbosity(remote->connection, PQERRORS_VERBOSE);
		PQsetNoticeReceiver(remote->connection, receive_notice, NULL);
		wait = poll_connection(remote);
	} while (wait == WAIT_TIMED_OUT &&
			 drop_current_host(remote->connection, &options));

	if (wait != WAIT_READY)
		remote->slow_hosts[0] = '\0';
	else if (PQsetnonblocking(remote->connection, true) != 0)
		return fail_as_libpq_says(remote);
	return wait == WAIT_READY;
}

/* Returns when PQgetResult() will not block. */
static bool
await_result(Remote *remote, int64 deadline_us)
{
	PGconn *connection = remote->connection;
	int unsent;

	while ((unsent = PQflush(connection)) != 0 || PQisBusy(connection))
	{
		WaitResult wait;

		if (unsent < 0)
			return fail_as_libpq_says(remote);
		wait = wait_for_socket(
			remote, WL_SOCKET_READABLE | (unsent ? WL_SOCKET_WRITEABLE : 0),
			deadline_us);
		if (wait == WAIT_TIMED_OUT)
			fail(remote, psprintf("the server at %s gave no answer in time",
								  name_host(connection)));
		if (wait != WAIT_READY)
			return false;
		if (!PQconsumeInput(connection))
			return fail_as_libpq_says(remote);
	}
	return true;
}

static void
read_result(Remote *remote, const PGresult *result, char ***row)
{
	const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
	const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

	if (PQresultStatus(result) == PGRES_SINGLE_TUPLE ||
		PQresultStatus(result) == PGRES_TUPLES_OK)
	{
		if (PQntuples(result) == 0 || *row != NULL)
			return;

		/* Any warning so far came before the commit. */
		has_warning = false;
		*row = palloc((Size) PQnfields(result) * sizeof(char *));
		for (int i = 0; i < PQnfields(result); i++)
			(*row)[i] = pstrdup(PQgetvalue(result, 0, i));
	}
	else if (code == NULL || strlen(code) != 5 || message == NULL)
		fail_as_libpq_says(remote);
	else
	{
		remote->sqlstate = sqlstate_of(code);
		fail(remote, detail ? psprintf("%s. %s", message, detail) : message);
	}
}

/*
 * Runs one statement in a transaction of its own.  An explicit BEGIN and COMMIT
 * would let a server that froze between the two keep the coordinator's locks.
 * The row is sent before the commit, so it counts only once all results have
 * come without an error.
 *
 * If a commit's wait for a synchronous standby is cancelled, the other server
 * still reports success, although a failover could lose the commit.  Its only
 * sign is a warning, with no SQLSTATE of its own.  So we distrust a commit that
 * comes with any warning at all.  But the statement itself may warn harmlessly,
 * say of a mistyped setting or of XID wraparound, and a fleet must not lose its
 * leases over that.
 *
 * The order of the messages tells the two apart.  The server sends the row,
 * then CommandComplete, and commits only at the Sync that follows.  In
 * single-row mode, libpq parses neither CommandComplete nor anything behind it
 * until we have taken the row.  So the commit's warnings come after that.  If
 * there is no row, every warning counts. test/t/031_fleet_outages.pl checks
 * both directions.
 */
static bool
query(Remote *remote, const char *sql, int count, const char *const *parameters,
	  char ***row)
{
	int64 deadline_us =
		clock_monotonic_us() + remote->timeout_ms * INT64CONST(1000);

	*row = NULL;
	remote->sqlstate = 0;
	remote->error = NULL;
	has_warning = false;
	if (!PQsendQueryParams(remote->connection, sql, count, NULL, parameters,
						   NULL, NULL, 0))
		return fail_as_libpq_says(remote);
	if (!PQsetSingleRowMode(remote->connection))
		elog(ERROR, "could not enter single-row mode");

	while (await_result(remote, deadline_us))
	{
		PGresult *result = PQgetResult(remote->connection);

		if (result == NULL)
			break;
		read_result(remote, result, row);
		PQclear(result);
	}

	/* A statement that has failed before its row has committed nothing. */
	if (has_warning && (*row != NULL || remote->error == NULL))
		fail(remote, "the commit may not have reached a synchronous standby");
	return remote->error == NULL;
}

extern PGDLLEXPORT const RemoteLibrary idgen_remote_library;

const RemoteLibrary idgen_remote_library = {.version = REMOTE_VERSION,
											.examine = examine,
											.connect = connect_to_any,
											.query = query,
											.disconnect = disconnect};
