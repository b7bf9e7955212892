/*
 * calls.c
 *	  Turns each LeaseRequest into an SQL call on the coordinator.  It touches
 *	  neither shared memory nor the state file.
 *
 * Names are qualified and parameters are typed, so that nothing on the
 * coordinator's search_path can stand in for a function. bench/fleet takes its
 * statements from the SQL_ macros here.
 */
#include "postgres.h"

#include <math.h>
#include <sodium.h>

#include "fmgr.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "lease/calls.h"
#include "snowflake/snowflake.h"
#include "util/clock.h"
#include "util/errors.h"

/*
 * The first statement on each connection.  It sets statement_timeout because a
 * call that we have abandoned would otherwise go on waiting for a lock, and our
 * retries would pile up behind it.
 */
#define SQL_GREET                                                              \
	"SELECT extnamespace::pg_catalog.regnamespace, "                           \
	"pg_catalog.set_config('statement_timeout', $1, false), "                  \
	"pg_catalog.set_config('default_transaction_isolation', "                  \
	"'read committed', false) "                                                \
	"FROM pg_catalog.pg_extension "                                            \
	"WHERE extname OPERATOR(pg_catalog.=) 'idgen'"

#define SQL_REPLY                                                              \
	"SELECT machine_id, EXTRACT(epoch FROM valid_from), "                      \
	"EXTRACT(epoch FROM valid_until) FROM "

#define SQL_ACQUIRE                                                            \
	SQL_REPLY                                                                  \
	"%s.idgen_lease_acquire($1::pg_catalog.text, "                             \
	"$2::%s.snowflake_layout, $3::interval, $4::integer, "                     \
	"$5::integer, $6::pg_catalog.timestamptz, $7::pg_catalog.uuid, "           \
	"$8::pg_catalog.text, $9::integer[], $10::pg_catalog.timestamptz)"

#define SQL_RENEW                                                              \
	SQL_REPLY                                                                  \
	"%s.idgen_lease_renew($1::pg_catalog.uuid, $2::interval, "                 \
	"$3::pg_catalog.timestamptz, $4::pg_catalog.uuid, $5::boolean)"

#define SQL_RELEASE                                                            \
	"SELECT %s.idgen_lease_release($1::pg_catalog.uuid, $2::bigint)"

const RemoteLibrary *
remote_library(void)
{
	static const RemoteLibrary *library;

	if (library == NULL)
		library = load_external_function("$libdir/idgen_libpq",
										 "idgen_remote_library", true, NULL);
	if (library->version != REMOTE_VERSION)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("library idgen_libpq has version %d, expected %d",
					   library->version, REMOTE_VERSION),
				errhint("Install both of idgen's libraries from one release, "
						"and restart the server."));
	return library;
}

/* A login proves little: a pooler grants one even if its server is dead. */
static bool
greet(void *arg)
{
	Coordinator *coordinator = arg;
	Remote *remote = &coordinator->remote;
	const char *timeout = psprintf("%d", remote->timeout_ms);
	char **row;

	if (!remote_library()->query(remote, SQL_GREET, 1, &timeout, &row))
		return false;
	if (row == NULL)
	{
		remote->sqlstate = ERRCODE_UNDEFINED_FUNCTION;
		remote->error = pstrdup("extension \"idgen\" is missing from the "
								"coordinator's database");
		return false;
	}
	strlcpy(coordinator->schema, row[0], sizeof(coordinator->schema));
	return true;
}

bool
coordinator_connect(Coordinator *coordinator, const char *conninfo)
{
	return remote_library()->connect(&coordinator->remote, conninfo, greet,
									 coordinator);
}

/* This also runs after errors, so it must not try to load a missing library. */
void
coordinator_disconnect(Coordinator *coordinator)
{
	if (coordinator->remote.connection != NULL)
		remote_library()->disconnect(&coordinator->remote);
}

const char *
hex_text(const void *bytes, size_t size)
{
	return sodium_bin2hex(palloc(2 * size + 1), 2 * size + 1, bytes, size);
}

static const char *
token_text(const Token *token)
{
	return hex_text(token->bytes, TOKEN_SIZE);
}

/* Always with a zone, which unix_ms_to_cstring() leaves out at midnight. */
static const char *
time_text(int64 unix_ms)
{
	const char *text = unix_ms_to_cstring(unix_ms);

	return strchr(text, 'Z') != NULL ? text : psprintf("%sT00:00Z", text);
}

static const char *
array_text(const int32 *items, int count)
{
	StringInfo text = makeStringInfo();

	for (int i = 0; i < count; i++)
		appendStringInfo(text, i > 0 ? ",%d" : "%d", items[i]);
	return psprintf("{%s}", text->data);
}

/* The end of a lease that is held for good comes as "Infinity". */
static int64
parse_time(const char *epoch_s)
{
	double unix_ms = rint(strtod(epoch_s, NULL) * 1000);

	if (!FLOAT8_FITS_IN_INT64(unix_ms))
		return unix_ms > 0 ? FOREVER_MS : 0;
	return (int64) unix_ms;
}

static bool
acquire(Coordinator *coordinator, const LeaseRequest *request, char ***row)
{
	const char *parameters[] = {
		request->name,
		layout_to_cstring(&request->layout),
		psprintf("%lld ms", (long long) request->ttl_ms),
		psprintf("%d", request->region),
		psprintf("%d", request->machine_id),
		time_text(request->clock_ms),
		token_text(&request->next_token),
		request->label,
		array_text(request->avoid, request->avoid_count),
		request->held_until_ms != 0 ? time_text(request->held_until_ms) : NULL};

	return remote_library()->query(
		&coordinator->remote,
		psprintf(SQL_ACQUIRE, coordinator->schema, coordinator->schema),
		lengthof(parameters), parameters, row);
}

static bool
renew(Coordinator *coordinator, const LeaseRequest *request, char ***row)
{
	const char *parameters[] = {
		token_text(&request->token),
		psprintf("%lld ms", (long long) request->ttl_ms),
		time_text(request->clock_ms), token_text(&request->next_token),
		request->kind == REQUEST_LEAVE ? "t" : "f"};

	return remote_library()->query(&coordinator->remote,
								   psprintf(SQL_RENEW, coordinator->schema),
								   lengthof(parameters), parameters, row);
}

static bool
release(Coordinator *coordinator, const LeaseRequest *request)
{
	const char *parameters[] = {token_text(&request->token),
								psprintf("%lld", (long long) request->last_id)};
	char **row;

	return remote_library()->query(&coordinator->remote,
								   psprintf(SQL_RELEASE, coordinator->schema),
								   lengthof(parameters), parameters, &row);
}

CallResult
coordinator_call(Coordinator *coordinator, const LeaseRequest *request,
				 LeaseReply *reply)
{
	const Remote *remote = &coordinator->remote;
	char **row;

	if (request->kind == REQUEST_RELEASE)
		return release(coordinator, request) ? CALL_NO_LEASE : CALL_FAILED;

	if (request->kind == REQUEST_RENEW || request->kind == REQUEST_LEAVE)
	{
		if (!renew(coordinator, request, &row))
			return remote->sqlstate == ERRCODE_IDGEN_NO_SUCH_LEASE
					   ? CALL_NO_LEASE
					   : CALL_FAILED;
	}
	else if (!acquire(coordinator, request, &row))
		return request->kind == REQUEST_RECLAIM &&
					   remote->sqlstate == ERRCODE_IDGEN_RETRY
				   ? CALL_NO_LEASE
				   : CALL_FAILED;

	if (row == NULL)
		elog(ERROR, "the coordinator returned no row");
	*reply = (LeaseReply){.machine_id = pg_strtoint32(row[0]),
						  .from_ms = parse_time(row[1]),
						  .until_ms = parse_time(row[2])};
	return CALL_LEASED;
}
