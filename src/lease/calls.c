/*
 * calls.c
 *	  Turns each LeaseRequest into an SQL call on the coordinator, for a server
 *	  and for pg_idgen.
 *
 * Names are qualified and parameters are typed, so that nothing on the
 * coordinator's search_path can stand in for a function. bench/fleet takes its
 * statements from the SQL_ macros here.
 *
 * Plain C.
 */
#include <inttypes.h>
#include <math.h>
#include <sodium.h>
#include <stdlib.h>

#include "lease/calls.h"
#include "snowflake/layout_text.h"
#include "util/pure.h"

/*
 * The first statement on each connection makes these.  It sets
 * statement_timeout because a call that we have abandoned would otherwise go on
 * waiting for a lock, and our retries would pile up behind it.
 */
#define SQL_SETTINGS                                                           \
	"pg_catalog.set_config('statement_timeout', $1, false), "                  \
	"pg_catalog.set_config('default_transaction_isolation', "                  \
	"'read committed', false) "

#define SQL_GREET                                                              \
	"SELECT extnamespace::pg_catalog.regnamespace, " SQL_SETTINGS              \
	"FROM pg_catalog.pg_extension "                                            \
	"WHERE extname OPERATOR(pg_catalog.=) 'idgen'"

/*
 * The portable edition is no extension, or one of any name.  Its functions are
 * in the schema of the type that its leases have.  To look for them by name
 * would also find those that any role has put into a schema of its own.
 */
#define SQL_GREET_PORTABLE                                                     \
	"SELECT typnamespace::pg_catalog.regnamespace, " SQL_SETTINGS              \
	"FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t "                  \
	"ON t.oid OPERATOR(pg_catalog.=) atttypid "                                \
	"WHERE attname OPERATOR(pg_catalog.=) 'layout' "                           \
	"AND attrelid OPERATOR(pg_catalog.=) "                                     \
	"pg_catalog.to_regclass('idgen_catalog.leases')"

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

/*
 * The layout of a coordinator's latest leases, which every new one must have.
 * Before the first lease it is the server's own.
 */
#define SQL_LAYOUT                                                             \
	"SELECT coalesce((SELECT layout FROM %s.idgen_leases "                     \
	"WHERE machine_id OPERATOR(pg_catalog.>=) 0 "                              \
	"ORDER BY layout_term DESC LIMIT 1), "                                     \
	"(SELECT layout FROM %s.idgen_status))"

/*
 * Is this database's server in no fleet, or does it lease from here?  Most have
 * no idgen.coordinator, and are spared the look at their status.  The second
 * column stands for the setting.
 */
#define SQL_IS_OWN_COORDINATOR                                                 \
	"SELECT CASE WHEN setting OPERATOR(pg_catalog.=) '' THEN true "            \
	"ELSE EXISTS (SELECT FROM %s.idgen_leases l, %s.idgen_status s "           \
	"WHERE l.holder OPERATOR(pg_catalog.=) s.holder "                          \
	"AND l.expires_at OPERATOR(pg_catalog.>) pg_catalog.now()) END, "          \
	"pg_catalog.hashtextextended(setting, 0) FROM coalesce("                   \
	"pg_catalog.current_setting('idgen.coordinator', true), '') AS setting"

/* A login proves little: a pooler grants one even if its server is dead. */
static bool
greet(void *arg)
{
	Coordinator *coordinator = arg;
	Remote *remote = &coordinator->remote;
	const char *timeout =
		allocate_printf(remote->allocate, "%d", remote->timeout_ms);
	char **row;

	if (!remote_library()->query(remote, SQL_GREET, 1, &timeout, &row))
		return false;
	coordinator->is_portable = row == NULL;
	if (coordinator->is_portable &&
		!remote_library()->query(remote, SQL_GREET_PORTABLE, 1, &timeout, &row))
		return false;
	if (row == NULL)
		return remote_fail(remote, SQLSTATE_NO_EXTENSION,
						   "extension \"idgen\" is missing from the "
						   "coordinator's database");
	(void) snprintf(coordinator->schema, sizeof(coordinator->schema), "%s",
					row[0]);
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

char **
coordinator_ask(Coordinator *coordinator, const char *sql, int count,
				const char *const *parameters)
{
	char **row;

	if (!remote_library()->query(&coordinator->remote, sql, count, parameters,
								 &row))
		return NULL;
	if (row == NULL)
		remote_fail(&coordinator->remote, "",
					"the coordinator returned no row");
	return row;
}

bool
coordinator_read_layout(Coordinator *coordinator, Layout *layout)
{
	Remote *remote = &coordinator->remote;
	char **row = coordinator_ask(coordinator,
								 allocate_printf(remote->allocate, SQL_LAYOUT,
												 coordinator->schema,
												 coordinator->schema),
								 0, NULL);
	LayoutError error;

	if (row == NULL)
		return false;
	return layout_parse(row[0], layout, &error) ||
		   remote_fail(remote, SQLSTATE_MISFIT, error.detail);
}

bool
coordinator_check_fleet(Coordinator *coordinator)
{
	Remote *remote = &coordinator->remote;
	char **row = coordinator_ask(
		coordinator,
		allocate_printf(remote->allocate, SQL_IS_OWN_COORDINATOR,
						coordinator->schema, coordinator->schema),
		0, NULL);

	if (row == NULL)
		return false;
	if (strcmp(row[0], "t") == 0)
		(void) snprintf(coordinator->checked_setting,
						sizeof(coordinator->checked_setting), "%s", row[1]);
	return strcmp(coordinator->checked_setting, row[1]) == 0 ||
		   remote_fail(remote, SQLSTATE_OTHER_FLEET,
					   "the database's server has idgen.coordinator set, and "
					   "has no lease from this database");
}

const char *
hex_text(Allocator allocate, const void *bytes, size_t size)
{
	return sodium_bin2hex(allocate(2 * size + 1), 2 * size + 1, bytes, size);
}

static const char *
token_text(Allocator allocate, const Token *token)
{
	return hex_text(allocate, token->bytes, TOKEN_SIZE);
}

static const char *
time_text(Allocator allocate, int64_t unix_ms)
{
	char *text = allocate(CALENDAR_TEXT_SIZE);

	calendar_format_full(
		MIN(MAX(unix_ms, CALENDAR_FIRST_MS), LAYOUT_MAX_EPOCH_MS), text);
	return text;
}

static const char *
layout_text(Allocator allocate, const Layout *layout)
{
	char *text = allocate(LAYOUT_TEXT_SIZE);

	layout_format(layout, text);
	return text;
}

static const char *
array_text(Allocator allocate, const int32_t *items, int count)
{
	size_t size = ((size_t) count + 1) * sizeof(",-2147483648");
	char *list = allocate(size);
	size_t length = 0;

	for (int i = 0; i < count; i++)
		length += (size_t) snprintf(list + length, size - length,
									i > 0 ? ",%d" : "%d", items[i]);
	return allocate_printf(allocate, "{%s}", list);
}

/* The end of a lease that is held for good comes as "Infinity". */
static int64_t
parse_time(const char *epoch_s)
{
	double unix_ms = strtod(epoch_s, NULL) * 1000;

	if (fabs(unix_ms) < (double) INT64_MAX)
		return llrint(unix_ms);
	return unix_ms > 0 ? FOREVER_MS : 0;
}

static char **
acquire(Coordinator *coordinator, const LeaseRequest *request)
{
	Allocator allocate = coordinator->remote.allocate;
	const char *parameters[] = {
		request->name,
		layout_text(allocate, &request->layout),
		allocate_printf(allocate, "%" PRId64 " ms", request->ttl_ms),
		allocate_printf(allocate, "%d", request->region),
		allocate_printf(allocate, "%d", request->machine_id),
		time_text(allocate, request->clock_ms),
		token_text(allocate, &request->next_token),
		request->label,
		array_text(allocate, request->avoid, request->avoid_count),
		request->held_until_ms != 0
			? time_text(allocate, request->held_until_ms)
			: NULL};

	return coordinator_ask(coordinator,
						   allocate_printf(allocate, SQL_ACQUIRE,
										   coordinator->schema,
										   coordinator->schema),
						   LENGTH_OF(parameters), parameters);
}

static char **
renew(Coordinator *coordinator, const LeaseRequest *request)
{
	Allocator allocate = coordinator->remote.allocate;
	const char *parameters[] = {
		token_text(allocate, &request->token),
		allocate_printf(allocate, "%" PRId64 " ms", request->ttl_ms),
		time_text(allocate, request->clock_ms),
		token_text(allocate, &request->next_token),
		request->kind == REQUEST_LEAVE ? "t" : "f"};

	return coordinator_ask(
		coordinator, allocate_printf(allocate, SQL_RENEW, coordinator->schema),
		LENGTH_OF(parameters), parameters);
}

static bool
release(Coordinator *coordinator, const LeaseRequest *request)
{
	Allocator allocate = coordinator->remote.allocate;
	const char *parameters[] = {
		token_text(allocate, &request->token),
		allocate_printf(allocate, "%" PRId64, request->last_id)};

	return coordinator_ask(
			   coordinator,
			   allocate_printf(allocate, SQL_RELEASE, coordinator->schema),
			   LENGTH_OF(parameters), parameters) != NULL;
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
		row = renew(coordinator, request);
		if (row == NULL)
			return remote_failed_with(remote, SQLSTATE_NO_SUCH_LEASE)
					   ? CALL_NO_LEASE
					   : CALL_FAILED;
	}
	else if ((row = acquire(coordinator, request)) == NULL)
		return request->kind == REQUEST_RECLAIM &&
					   remote_failed_with(remote, SQLSTATE_NOT_FREE)
				   ? CALL_NO_LEASE
				   : CALL_FAILED;

	*reply = (LeaseReply){.machine_id = (int32_t) strtol(row[0], NULL, 10),
						  .from_ms = parse_time(row[1]),
						  .until_ms = parse_time(row[2])};
	return CALL_LEASED;
}
