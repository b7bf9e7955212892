/*
 * idgen_libpq.c
 *	  Implements remote.h.  It calls nothing but libpq, so the same code is a
 *	  server's second library and a part of pg_idgen.
 *
 * It uses libpq's non-blocking calls and leaves the waiting to its caller, so
 * that a reload or a shutdown can end any wait.  Only the lookup of a host's
 * name blocks.
 *
 * libpq is given one host at a time.  Given a list, it would stop at the first
 * host that accepts the connection and then fails, and would wait for ever on
 * one that hangs, because a non-blocking connection ignores connect_timeout.
 */
#ifndef FRONTEND
#include "postgres.h"

#include "compat.h"

#include "fmgr.h"

PG_MODULE_MAGIC;
#endif

#include <libpq-fe.h>
#include <stdlib.h>

#include "lease/remote.h"
#include "util/now.h"

#define LONGEST_CONNECT_TIMEOUT_S 3600

typedef struct Host
{
	const char *conninfo; /* for this host alone */
	const char *key;	  /* stands for it in Remote.slow_hosts */
} Host;

/* The values of an option that takes a list. */
typedef struct Values
{
	char **items;
	int count;
} Values;

/* How the last wait ended, which connect_to_any() needs after a greeting. */
static WaitResult last_wait;

/* Has the other server sent a warning?  See query(). */
static bool has_warning;

static char *
examine(const char *conninfo, bool *has_secret, Allocator allocate)
{
	char *message = NULL;
	PQconninfoOption *options = PQconninfoParse(conninfo, &message);

	*has_secret = false;
	if (options == NULL)
	{
		const char *line = message != NULL ? message : "out of memory\n";
		char *problem =
			allocate_printf(allocate, "%.*s", (int) strlen(line) - 1, line);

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

/* Gives "" for an option that is not set. */
static char *
read_option(Allocator allocate, PGconn *connection, const char *keyword)
{
	PQconninfoOption *options = PQconninfo(connection);
	char *value = allocate(1);

	for (const PQconninfoOption *option = options; option && option->keyword;
		 option++)
	{
		if (option->val != NULL && strcmp(option->keyword, keyword) == 0)
			value = allocate_printf(allocate, "%s", option->val);
	}
	PQconninfoFree(options);
	return value;
}

/*
 * Adds our defaults.  The result is no URI, so more options can be appended.
 * It is NULL if the string cannot be read.
 */
static char *
with_defaults(Allocator allocate, const char *conninfo)
{
	PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
	char *result = "target_session_attrs=read-write "
				   "fallback_application_name='idgen keeper'";

	if (options == NULL)
		return NULL;
	for (const PQconninfoOption *option = options; option->keyword; option++)
	{
		if (option->val != NULL && option->val[0] != '\0')
			result =
				conninfo_with(allocate, result, option->keyword, option->val);
	}
	PQconninfoFree(options);
	return result;
}

/* As libpq splits lists of hosts and ports: at every comma. */
static Values
split_option(Allocator allocate, PGconn *connection, const char *keyword)
{
	char *rest = read_option(allocate, connection, keyword);
	Values values = {allocate((strlen(rest) + 1) * sizeof(char *)), 0};

	while (rest != NULL && (values.count > 0 || rest[0] != '\0'))
		values.items[values.count++] = strsep(&rest, ",");
	return values;
}

/*
 * Gives the hosts in the order in which they are listed, and returns how many.
 *
 * The lists may come from a service file or the environment, and libpq reads
 * those only for a connection.  So we start one with an invalid option, which
 * fails after it has read them and before it touches the network.
 */
static int
list_hosts(Allocator allocate, const char *conninfo, Host **hosts)
{
	PGconn *unborn = PQconnectStart(
		conninfo_with(allocate, conninfo, "target_session_attrs", "invalid"));
	Values names = split_option(allocate, unborn, "host");
	Values addresses = split_option(allocate, unborn, "hostaddr");
	Values ports = split_option(allocate, unborn, "port");
	int count = addresses.count > 0 ? addresses.count : names.count;

	PQfinish(unborn);
	*hosts = allocate(((size_t) count + 1) * sizeof(Host));

	/* Leave it to libpq to complain of lists that do not match. */
	if (count < 2 || (names.count > 0 && names.count != count) ||
		(ports.count > 1 && ports.count != count))
	{
		**hosts = (Host){conninfo, ""};
		return 1;
	}

	for (int i = 0; i < count; i++)
	{
		const char *own = "";

		if (names.count > 0)
			own = conninfo_with(allocate, own, "host", names.items[i]);
		if (addresses.count > 0)
			own = conninfo_with(allocate, own, "hostaddr", addresses.items[i]);
		if (ports.count > 1)
			own = conninfo_with(allocate, own, "port", ports.items[i]);
		(*hosts)[i] = (Host){allocate_printf(allocate, "%s%s", conninfo, own),
							 allocate_printf(allocate, "%s;", own)};
	}
	return count;
}

/* So that a host that hangs does not cost a time-out on every connection. */
static void
put_slow_hosts_last(const Remote *remote, Host *hosts, int count)
{
	int quick_count = 0;

	for (int i = 0; i < count; i++)
	{
		Host host = hosts[i];

		if (strstr(remote->slow_hosts, host.key) != NULL)
			continue;
		memmove(&hosts[quick_count + 1], &hosts[quick_count],
				(size_t) (i - quick_count) * sizeof(Host));
		hosts[quick_count++] = host;
	}
}

/* slow_hosts outlasts our memory, so it is just their keys in a row. */
static void
note_if_slow(Remote *remote, const Host *host, bool is_slow)
{
	char *noted = strstr(remote->slow_hosts, host->key);
	size_t used = strlen(remote->slow_hosts);
	size_t length = strlen(host->key);

	if (noted == NULL && is_slow)
		(void) snprintf(remote->slow_hosts + used,
						sizeof(remote->slow_hosts) - used, "%s", host->key);
	else if (noted != NULL && !is_slow)
		memmove(noted, noted + length, strlen(noted + length) + 1);
}

static char *
join_errors(Allocator allocate, const char *earlier_or_null, const char *error)
{
	return earlier_or_null != NULL
			   ? allocate_printf(allocate, "%s; %s", earlier_or_null, error)
			   : allocate_printf(allocate, "%s", error);
}

/* Appends to remote->error.  Returns false. */
static bool
fail(Remote *remote, const char *message)
{
	remote->error = join_errors(remote->allocate, remote->error, message);
	return false;
}

/* Takes the first five characters of the code. */
static void
set_sqlstate(Remote *remote, const char *code)
{
	(void) snprintf(remote->sqlstate, SQLSTATE_SIZE, "%.5s", code);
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
		set_sqlstate(remote, code);
		memmove(code - 1, code + 7, strlen(code + 7) + 1);
	}
	return line;
}

/* Keeps a line for each address, and drops advice and source locations. */
static bool
fail_as_libpq_says(Remote *remote)
{
	char *lines = allocate_printf(remote->allocate, "%s",
								  PQerrorMessage(remote->connection));
	char *rest = NULL;

	for (char *line = strtok_r(lines, "\n", &rest); line != NULL;
		 line = strtok_r(NULL, "\n", &rest))
	{
		if (line[0] != '\t' && strncmp(line, "LOCATION:", 9) != 0)
			fail(remote, take_sqlstate(remote, line));
	}
	if (PQconnectionNeedsPassword(remote->connection))
		set_sqlstate(remote, "28P01"); /* invalid_password */
	if (remote->error == NULL)
		fail(remote, "the connection was lost");
	return false;
}

/* Returns whether the socket is ready.  The caller reports a time-out. */
static bool
wait_for_socket(Remote *remote, short events, int64_t deadline_us)
{
	if (remote->deadline_us != 0 && remote->deadline_us < deadline_us)
		deadline_us = remote->deadline_us;
	last_wait = remote->wait(PQsocket(remote->connection), events, deadline_us);
	if (last_wait == WAIT_INTERRUPTED)
		fail(remote, "the wait was interrupted");
	return last_wait == WAIT_READY;
}

static void
disconnect(Remote *remote)
{
	PQfinish(remote->connection);
	remote->connection = NULL;
}

static char *
name_host(const Remote *remote)
{
	return allocate_printf(remote->allocate, "\"%s\", port %s",
						   PQhost(remote->connection),
						   PQport(remote->connection));
}

static int64_t
connect_timeout_us(const Remote *remote)
{
	int64_t given_s = strtol(
		read_option(remote->allocate, remote->connection, "connect_timeout"),
		NULL, 10);

	if (given_s > LONGEST_CONNECT_TIMEOUT_S)
		given_s = LONGEST_CONNECT_TIMEOUT_S;
	return given_s > 0 ? given_s * 1000000 : remote->timeout_ms * INT64_C(1000);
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
	int64_t deadline_us;

	if (connection == NULL)
		return fail(remote, "out of memory");
	remote->connection = connection;
	PQsetErrorVerbosity(connection, PQERRORS_VERBOSE);
	PQsetNoticeReceiver(connection, receive_notice, NULL);

	deadline_us = clock_monotonic_us() + connect_timeout_us(remote);
	while (status != PGRES_POLLING_OK)
	{
		if (PQstatus(connection) == CONNECTION_BAD)
			return fail_as_libpq_says(remote);
		if (!wait_for_socket(remote,
							 status == PGRES_POLLING_READING ? POLLIN : POLLOUT,
							 deadline_us))
			return last_wait == WAIT_TIMED_OUT &&
				   fail(remote,
						allocate_printf(remote->allocate,
										"connection to server at %s timed out",
										name_host(remote)));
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

	set_sqlstate(remote, "");
	remote->error = NULL;
	last_wait = WAIT_READY;
	if (!log_in(remote, host))
		return false;
	if (greet(arg))
		return true;

	assert(remote->error != NULL);
	name = name_host(remote);
	if (strstr(remote->error, name) == NULL)
		remote->error = allocate_printf(remote->allocate,
										"connection to server at %s failed: %s",
										name, remote->error);
	return false;
}

/*
 * Ranks the SQLSTATEs of hosts that have failed.  A wrong password on one needs
 * an operator, and must not be hidden by another that is full or starting up.
 */
static int
usefulness(const char *sqlstate)
{
	if (sqlstate[0] == '\0')
		return 0;

	/* The classes of lost connections, lack of resources, and shutdowns. */
	if (strncmp(sqlstate, "08", 2) == 0 || strncmp(sqlstate, "53", 2) == 0 ||
		strncmp(sqlstate, "57", 2) == 0)
		return 1;
	return 2;
}

static bool
connect_to_any(Remote *remote, const char *conninfo, RemoteGreeting greet,
			   void *arg)
{
	char sqlstate[SQLSTATE_SIZE] = "";
	char *errors = NULL;
	Host *hosts;
	int count;

	conninfo = with_defaults(remote->allocate, conninfo);
	if (conninfo == NULL)
		return remote_fail(remote, "", "could not read the connection options");
	count = list_hosts(remote->allocate, conninfo, &hosts);
	put_slow_hosts_last(remote, hosts, count);

	for (int i = 0; i < count; i++)
	{
		bool succeeded;

		disconnect(remote);
		succeeded = try_host(remote, &hosts[i], greet, arg);
		note_if_slow(remote, &hosts[i], last_wait == WAIT_TIMED_OUT);
		if (succeeded)
			return true;

		errors = join_errors(remote->allocate, errors, remote->error);
		if (usefulness(remote->sqlstate) > usefulness(sqlstate))
			memcpy(sqlstate, remote->sqlstate, SQLSTATE_SIZE);
		if (last_wait == WAIT_INTERRUPTED ||
			(remote->deadline_us != 0 &&
			 clock_monotonic_us() >= remote->deadline_us))
			break;
	}

	/* Start afresh, which also forgets hosts that are no longer listed. */
	remote->slow_hosts[0] = '\0';
	set_sqlstate(remote, sqlstate);
	remote->error = errors;
	return false;
}

/* Returns when PQgetResult() will not block. */
static bool
await_result(Remote *remote, int64_t deadline_us)
{
	PGconn *connection = remote->connection;
	int unsent;

	while ((unsent = PQflush(connection)) != 0 || PQisBusy(connection))
	{
		if (unsent < 0)
			return fail_as_libpq_says(remote);
		if (!wait_for_socket(remote, unsent ? POLLIN | POLLOUT : POLLIN,
							 deadline_us))
			return last_wait == WAIT_TIMED_OUT &&
				   fail(remote, allocate_printf(
									remote->allocate,
									"the server at %s gave no answer in time",
									name_host(remote)));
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
		*row = remote->allocate((size_t) PQnfields(result) * sizeof(char *));
		for (int i = 0; i < PQnfields(result); i++)
			(*row)[i] = allocate_printf(remote->allocate, "%s",
										PQgetvalue(result, 0, i));
	}
	else if (code == NULL || strlen(code) != 5 || message == NULL)
		fail_as_libpq_says(remote);
	else
	{
		set_sqlstate(remote, code);
		fail(remote, detail ? allocate_printf(remote->allocate, "%s. %s",
											  message, detail)
							: message);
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
	int64_t deadline_us =
		clock_monotonic_us() + remote->timeout_ms * INT64_C(1000);

	*row = NULL;
	set_sqlstate(remote, "");
	remote->error = NULL;
	has_warning = false;
	if (!PQsendQueryParams(remote->connection, sql, count, NULL, parameters,
						   NULL, NULL, 0))
		return fail_as_libpq_says(remote);
	if (!PQsetSingleRowMode(remote->connection))
		return fail(remote, "could not enter single-row mode");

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

#ifndef FRONTEND
extern PGDLLEXPORT const RemoteLibrary idgen_remote_library;
#endif

const RemoteLibrary idgen_remote_library = {.version = REMOTE_VERSION,
											.examine = examine,
											.connect = connect_to_any,
											.query = query,
											.disconnect = disconnect};

#ifdef FRONTEND
const RemoteLibrary *
remote_library(void)
{
	return &idgen_remote_library;
}
#endif
