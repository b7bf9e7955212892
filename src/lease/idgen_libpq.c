/*
 * idgen_libpq.c
 *	  A library of its own, which implements remote.h.  It calls nothing in the
 *	  main library.
 *
 * It uses libpq's non-blocking calls and waits on the latch, so that a reload
 * or a shutdown can end any wait.  Only the lookup of a host's name blocks.
 *
 * libpq is given one host at a time.  Given a list, it would stop at the first
 * host that accepts the connection and then fails, and would wait for ever on
 * one that hangs, because a non-blocking connection ignores connect_timeout.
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

PG_MODULE_MAGIC;

typedef struct Host
{
	const char *conninfo; /* for this host alone */
	const char *key;	  /* stands for it in Remote.slow_hosts */
} Host;

typedef enum WaitResult
{
	WAIT_READY,
	WAIT_TIMED_OUT,
	WAIT_INTERRUPTED
} WaitResult;

/* How the last wait ended, which connect_to_any() needs after a greeting. */
static WaitResult last_wait;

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

/* Gives "" for an option that is not set.  Frees the list. */
static char *
take_option(PQconninfoOption *options, const char *keyword)
{
	char *value = "";

	if (options == NULL)
		elog(ERROR, "could not read the connection options");
	for (const PQconninfoOption *option = options; option->keyword; option++)
	{
		if (option->val != NULL && strcmp(option->keyword, keyword) == 0)
			value = pstrdup(option->val);
	}
	PQconninfoFree(options);
	return value;
}

/* Overrides any earlier value, since libpq takes the last one. */
static void
append_option(StringInfo conninfo, const char *keyword, const char *value)
{
	appendStringInfo(conninfo, " %s='", keyword);
	for (const char *c = value; *c != '\0'; c++)
	{
		if (*c == '\'' || *c == '\\')
			appendStringInfoChar(conninfo, '\\');
		appendStringInfoChar(conninfo, *c);
	}
	appendStringInfoChar(conninfo, '\'');
}

/* Adds our defaults.  The result is no URI, so more options can be appended. */
static char *
with_defaults(const char *conninfo)
{
	PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
	StringInfo result = makeStringInfo();

	if (options == NULL)
		elog(ERROR, "could not read the connection options");
	append_option(result, "target_session_attrs", "read-write");
	for (const PQconninfoOption *option = options; option->keyword; option++)
	{
		if (option->val != NULL && option->val[0] != '\0')
			append_option(result, option->keyword, option->val);
	}
	PQconninfoFree(options);
	append_option(result, "fallback_application_name", "idgen keeper");
	return result->data;
}

/* As libpq splits lists of hosts and ports: at every comma. */
static List *
split_option(PGconn *connection, const char *keyword)
{
	const char *value = take_option(PQconninfo(connection), keyword);
	List *items = NIL;

	while (value != NULL && (items != NIL || value[0] != '\0'))
	{
		size_t length = strcspn(value, ",");

		items = lappend(items, pnstrdup(value, length));
		value = value[length] == ',' ? value + length + 1 : NULL;
	}
	return items;
}

static Host *
make_host(const char *conninfo, const char *key)
{
	Host *host = palloc(sizeof(Host));

	*host = (Host){conninfo, key};
	return host;
}

/*
 * Gives the hosts in the order in which they are listed.
 *
 * The lists may come from a service file or the environment, and libpq reads
 * those only for a connection.  So we start one with an invalid option, which
 * fails after it has read them and before it touches the network.
 */
static List *
list_hosts(const char *conninfo)
{
	PGconn *unborn =
		PQconnectStart(psprintf("%s target_session_attrs=invalid", conninfo));
	List *names = split_option(unborn, "host");
	List *addresses = split_option(unborn, "hostaddr");
	List *ports = split_option(unborn, "port");
	int count = list_length(addresses != NIL ? addresses : names);
	List *hosts = NIL;

	PQfinish(unborn);

	/* Leave it to libpq to complain of lists that do not match. */
	if (count < 2 || (names != NIL && list_length(names) != count) ||
		(list_length(ports) > 1 && list_length(ports) != count))
		return list_make1(make_host(conninfo, ""));

	for (int i = 0; i < count; i++)
	{
		StringInfo own = makeStringInfo();

		if (names != NIL)
			append_option(own, "host", list_nth(names, i));
		if (addresses != NIL)
			append_option(own, "hostaddr", list_nth(addresses, i));
		if (list_length(ports) > 1)
			append_option(own, "port", list_nth(ports, i));
		hosts = lappend(hosts, make_host(psprintf("%s%s", conninfo, own->data),
										 psprintf("%s;", own->data)));
	}
	return hosts;
}

/* So that a host that hangs does not cost a time-out on every connection. */
static List *
put_slow_hosts_last(const Remote *remote, List *hosts)
{
	List *quick = NIL;
	List *slow = NIL;
	ListCell *cell;

	foreach (cell, hosts)
	{
		Host *host = lfirst(cell);

		if (strstr(remote->slow_hosts, host->key) != NULL)
			slow = lappend(slow, host);
		else
			quick = lappend(quick, host);
	}
	return list_concat(quick, slow);
}

/* slow_hosts outlasts our memory, so it is just their keys in a row. */
static void
note_if_slow(Remote *remote, const Host *host, bool is_slow)
{
	char *noted = strstr(remote->slow_hosts, host->key);
	size_t length = strlen(host->key);

	if (noted == NULL && is_slow)
		strlcat(remote->slow_hosts, host->key, sizeof(remote->slow_hosts));
	else if (noted != NULL && !is_slow)
		memmove(noted, noted + length, strlen(noted + length) + 1);
}

/* Appends to remote->error.  Returns false. */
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

/* Keeps a line for each address, and drops advice and source locations. */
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
				return WAIT_INTERRUPTED;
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
	int64 given_s =
		strtol(take_option(PQconninfo(remote->connection), "connect_timeout"),
			   NULL, 10);

	return given_s > 0 ? Min(given_s, SECS_PER_HOUR) * USECS_PER_SEC
					   : remote->timeout_ms * INT64CONST(1000);
}

static void
receive_notice(void *arg, const PGresult *notice)
{
	const char *severity =
		PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);

	has_warning |= severity == NULL || strcmp(severity, "WARNING") == 0;
}

static bool
log_in(Remote *remote, const Host *host)
{
	PGconn *connection = PQconnectStart(host->conninfo);
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;
	int64 deadline_us;

	if (connection == NULL)
		return fail(remote, "out of memory");
	remote->connection = connection;
	ReserveExternalFD();
	PQsetErrorVerbosity(connection, PQERRORS_VERBOSE);
	PQsetNoticeReceiver(connection, receive_notice, NULL);

	deadline_us = clock_monotonic_us() + connect_timeout_us(remote);
	while (status != PGRES_POLLING_OK)
	{
		if (PQstatus(connection) == CONNECTION_BAD)
			return fail_as_libpq_says(remote);
		last_wait = wait_for_socket(remote,
									status == PGRES_POLLING_READING
										? WL_SOCKET_READABLE
										: WL_SOCKET_WRITEABLE,
									deadline_us);
		if (last_wait == WAIT_TIMED_OUT)
			fail(remote, psprintf("connection to server at %s timed out",
								  name_host(connection)));
		if (last_wait != WAIT_READY)
			return false;
		status = PQconnectPoll(connection);
	}
	return PQsetnonblocking(connection, true) == 0 ||
		   fail_as_libpq_says(remote);
}

/* After a failure, remote has this host's error alone, with its name in it. */
static bool
try_host(Remote *remote, const Host *host, RemoteGreeting greet, void *arg)
{
	const char *name;

	remote->sqlstate = 0;
	remote->error = NULL;
	last_wait = WAIT_READY;
	if (!log_in(remote, host))
		return false;
	if (greet(arg))
		return true;

	name = name_host(remote->connection);
	if (strstr(remote->error, name) == NULL)
		remote->error = psprintf("connection to server at %s failed: %s", name,
								 remote->error);
	return false;
}

/*
 * Ranks the SQLSTATEs of hosts that have failed.  A wrong password on one needs
 * an operator, and must not be hidden by another that is full or starting up.
 */
static int
usefulness(int sqlstate)
{
	switch (ERRCODE_TO_CATEGORY(sqlstate))
	{
		case ERRCODE_SUCCESSFUL_COMPLETION:
			return 0;
		case ERRCODE_CONNECTION_EXCEPTION:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_OPERATOR_INTERVENTION:
			return 1;
		default:
			return 2;
	}
}

static bool
connect_to_any(Remote *remote, const char *conninfo, RemoteGreeting greet,
			   void *arg)
{
	List *hosts =
		put_slow_hosts_last(remote, list_hosts(with_defaults(conninfo)));
	StringInfo errors = makeStringInfo();
	int sqlstate = 0;
	ListCell *cell;

	foreach (cell, hosts)
	{
		bool succeeded;

		disconnect(remote);
		succeeded = try_host(remote, lfirst(cell), greet, arg);
		note_if_slow(remote, lfirst(cell), last_wait == WAIT_TIMED_OUT);
		if (succeeded)
			return true;

		appendStringInfo(errors, "%s%s", errors->len > 0 ? "; " : "",
						 remote->error);
		if (usefulness(remote->sqlstate) > usefulness(sqlstate))
			sqlstate = remote->sqlstate;
		if (last_wait == WAIT_INTERRUPTED ||
			(remote->deadline_us != 0 &&
			 clock_monotonic_us() >= remote->deadline_us))
			break;
	}

	/* Start afresh, which also forgets hosts that are no longer listed. */
	remote->slow_hosts[0] = '\0';
	remote->sqlstate = sqlstate;
	remote->error = errors->data;
	return false;
}

/* Returns when PQgetResult() will not block. */
static bool
await_result(Remote *remote, int64 deadline_us)
{
	PGconn *connection = remote->connection;
	int unsent;

	while ((unsent = PQflush(connection)) != 0 || PQisBusy(connection))
	{
		if (unsent < 0)
			return fail_as_libpq_says(remote);
		last_wait = wait_for_socket(
			remote, WL_SOCKET_READABLE | (unsent ? WL_SOCKET_WRITEABLE : 0),
			deadline_us);
		if (last_wait == WAIT_TIMED_OUT)
			fail(remote, psprintf("the server at %s gave no answer in time",
								  name_host(connection)));
		if (last_wait != WAIT_READY)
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
