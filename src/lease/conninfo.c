/*
 * conninfo.c
 *	  Checks idgen.coordinator.  Anyone can SHOW it, so it may hold no secret,
 *	  and no complaint about it may quote one.
 */
#include "postgres.h"

#include "tcop/pquery.h"

#include "lease/lease.h"
#include "lease/remote.h"

#define HINT                                                                   \
	"Give a libpq connection string, and keep passwords in a file that its "   \
	"passfile or service option names."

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
	const char *problem = remote_library()->examine(text, &has_secret);

	if (has_secret)
		return "It holds a password, which every user could read.";
	if (problem == NULL)
		return NULL;
	return may_hold_secret(text)
			   ? "It is not a valid connection string."
			   : psprintf("It is not a valid connection string: %s.", problem);
}

bool
check_conninfo(char **text, void **extra, GucSource source)
{
	const char *problem;

	if ((*text)[strspn(*text, " \t\r\n")] == '\0')
		(*text)[0] = '\0';
	problem = (*text)[0] != '\0' ? find_problem(*text) : NULL;
	if (problem == NULL)
		return true;

	/* The usual report would take the statement into the log. */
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
