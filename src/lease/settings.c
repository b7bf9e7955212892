/*
 * settings.c
 *	  Defines idgen.coordinator and idgen.lease_ttl.  Anyone can SHOW the first,
 *	  so it may hold no secret, and no error message about it may quote one.
 */
#include "postgres.h"

#include "compat.h"

#include "common/hashfn.h"
#include "tcop/pquery.h"

#include "lease/lease.h"
#include "lease/schedule.h"
#include "snowflake/settings.h"

#define HINT                                                                   \
	"Give a libpq connection string, and keep passwords in a file that its "   \
	"passfile or service option names."

char *coordinator_conninfo;
int lease_ttl_ms = DEFAULT_LEASE_TTL_MS;

/* libpq quotes what it cannot parse, which may be a piece of a password. */
static bool
may_hold_secret(const char *text)
{
	const char *const signs[] = {"@", "%", "password", "secret", "scram"};
	char *lower = pstrdup(text);

	for (char *c = lower; *c != '\0'; c++)
		*c = (char) pg_ascii_tolower((unsigned char) *c);
	for (size_t i = 0; i < lengthof(signs); i++)
	{
		if (strstr(lower, signs[i]) != NULL)
			return true;
	}
	return false;
}

static const char *
find_problem(const char *text)
{
	bool has_secret;
	const char *problem = remote_library()->examine(text, &has_secret, palloc0);

	if (has_secret)
		return "It holds a password, which every user could read.";
	if (problem == NULL)
		return NULL;
	return may_hold_secret(text)
			   ? "It is not a valid connection string."
			   : psprintf("It is not a valid connection string: %s.", problem);
}

static bool
check_conninfo(char **text, void **extra, GucSource source)
{
	const char *problem;

	if ((*text)[strspn(*text, " \t\r\n")] == '\0')
		(*text)[0] = '\0';
	problem = (*text)[0] != '\0' ? find_problem(*text) : NULL;
	if (problem == NULL)
		return true;

	/*
	 * If we returned false, the server's own error would put the statement, and
	 * any password in it, into the log.
	 */
	if (ActivePortal != NULL && ActivePortal->commandTag == CMDTAG_ALTER_SYSTEM)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid value for parameter \"idgen.coordinator\""),
				errdetail_internal("%s", problem), errhint(HINT),
				errhidestmt(true));

	GUC_check_errmsg("invalid value for parameter \"idgen.coordinator\"");
	GUC_check_errdetail("%s", problem);
	GUC_check_errhint(HINT);
	return false;
}

/* The shared settings hold only a hash of the string, or 0 if it is empty. */
static void
assign_coordinator(const char *text, void *extra)
{
	uint64 hash =
		hash_bytes_extended((const uint8 *) text, (int) strlen(text), 0) | 1;

	settings_note(SETTING_COORDINATOR, &(uint64){text[0] != '\0' ? hash : 0});
}

void
lease_define_settings(void)
{
	DefineCustomStringVariable(
		"idgen.coordinator",
		"Sets the database that leases this server its machine ID.",
		"It is a libpq connection string with no password, or empty for none.",
		&coordinator_conninfo, "", PGC_SIGHUP, SETTING_FLAGS, check_conninfo,
		assign_coordinator, NULL);

	DefineCustomIntVariable("idgen.lease_ttl",
							"Sets the length of a lease from the coordinator.",
							NULL, &lease_ttl_ms, DEFAULT_LEASE_TTL_MS,
							LEASE_MIN_TTL_MS, LEASE_MAX_TTL_MS, PGC_SIGHUP,
							SETTING_FLAGS | GUC_UNIT_MS, NULL, NULL, NULL);
}
