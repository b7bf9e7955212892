/*
 * lease_errors.c
 *	  The wording of refusals in a fleet.  docs/errors.md lists them.
 */
#include "postgres.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/layout_datum.h"
#include "base/lease_errors.h"

#define HINT_OUTAGE                                                            \
	"Bring the coordinator back, or correct idgen.coordinator and reload. "    \
	"The keeper keeps trying."

/* What the keeper may hear. */
static const struct
{
	int sqlstate;
	bool needs_operator;
	const char *hint;
} causes[] = {
	{ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION, true,
	 "Correct the password in the passfile or service file, the user in "
	 "idgen.coordinator, or the coordinator's pg_hba.conf."},
	{ERRCODE_INVALID_CATALOG_NAME, true,
	 "Create the database on the coordinator, or correct idgen.coordinator "
	 "and reload."},
	{ERRCODE_UNDEFINED_FUNCTION, true,
	 "Run CREATE EXTENSION idgen in the coordinator's database."},
	{ERRCODE_INSUFFICIENT_PRIVILEGE, true,
	 "On the coordinator, grant the role CONNECT on the database, USAGE on "
	 "idgen's schema, and EXECUTE on idgen_lease_acquire, idgen_lease_renew "
	 "and idgen_lease_release."},
	{ERRCODE_INVALID_PARAMETER_VALUE, true,
	 "Make idgen.layout, idgen.region and idgen.machine_id fit the fleet, and "
	 "reload."},
	{ERRCODE_DATETIME_VALUE_OUT_OF_RANGE, true,
	 "Correct this server's clock or the coordinator's."},
	{ERRCODE_IDGEN_OPERATOR, true, "Mend that. The keeper keeps trying."},
	{ERRCODE_IDGEN_RETRY, false,
	 "Try again later. If it persists, stop a server that holds a lease, or "
	 "change idgen.region or idgen.machine_id."},
	{ERRCODE_LOCK_NOT_AVAILABLE, false,
	 "End the transaction that holds the lock on the coordinator."},
};

/* Messages come in any encoding, and are shown in any other. */
LeaseFailure
lease_failure(int sqlstate, const char *message)
{
	LeaseFailure failure = {
		.sqlstate = sqlstate != 0 ? sqlstate : ERRCODE_CONNECTION_FAILURE};
	size_t length = strlcpy(failure.message, message, sizeof(failure.message));

	for (char *c = failure.message; *c != '\0'; c++)
	{
		if (*c < ' ' || *c > '~')
			*c = '?';
	}
	if (length > 0 && length < sizeof(failure.message) &&
		message[length - 1] == '.')
		failure.message[length - 1] = '\0';
	return failure;
}

static int
find_cause(const LeaseFailure *failure)
{
	int sqlstate = failure->sqlstate == ERRCODE_INVALID_PASSWORD
					   ? ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION
					   : failure->sqlstate;

	for (int i = 0; i < (int) lengthof(causes); i++)
	{
		if (causes[i].sqlstate == sqlstate)
			return i;
	}
	return -1;
}

const char *
lease_failure_hint(const LeaseFailure *failure)
{
	int cause = find_cause(failure);

	return cause >= 0 ? causes[cause].hint : HINT_OUTAGE;
}

int
lease_failure_class(const LeaseFailure *failure)
{
	int cause = find_cause(failure);

	return cause >= 0 && causes[cause].needs_operator ? ERRCODE_IDGEN_OPERATOR
													  : ERRCODE_IDGEN_RETRY;
}

void
raise_no_lease(const Generator *ended_or_null, const LeaseFailure *failure)
{
	const char *ending = "";

	if (ended_or_null != NULL)
		ending =
			psprintf("Its lease on machine ID %d ran out at %s. ",
					 ended_or_null->machine_id,
					 unix_ms_to_cstring(layout_tick_start_ms(
						 &ended_or_null->layout, ended_or_null->end_tick)));
	ereport(ERROR, errcode(lease_failure_class(failure)),
			errmsg("could not issue an ID because this server has no lease "
				   "from the coordinator"),
			errdetail("%sThe last attempt to get one failed: %s.", ending,
					  failure->message),
			errhint("%s", lease_failure_hint(failure)));
}

void
raise_no_keeper(bool has_slot)
{
	if (has_slot)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("could not start idgen's keeper"),
				errdetail("It has a worker slot, but has not appeared."),
				errhint("See the server log. If idgen's files have been "
						"replaced, restart the server."));
	ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
			errmsg("could not start idgen's keeper"),
			errdetail("No background worker slot is free."),
			errhint("Try again when parallel queries have ended, or raise "
					"max_worker_processes and restart."));
}

void
raise_left_without_machine_id(void)
{
	ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
			errmsg("this server has left its fleet without a machine ID"),
			errdetail("idgen.coordinator was removed while no keeper was "
					  "running, so the coordinator can lease this server's "
					  "machine ID to another."),
			errhint("Set idgen.coordinator again and reload; once IDs flow, "
					"remove it and reload. Or, if the fleet is gone for good, "
					"call idgen_take_over()."));
}

static void
raise_held(const Book *book, int32 machine_id, const LeaseRow *row)
{
	const char *holder = row->name != NULL ? row->name : "unknown";
	const char *detail;

	if (row->label != NULL)
		holder = psprintf("\"%s\" (%s)", row->label, holder);
	if (row->claim.until_ms == FOREVER_MS)
		detail = psprintf("Its holder, %s, has it for good.", holder);
	else if (row->expires_ms > book->now_ms)
		detail = psprintf("Its holder, %s, has it until %s unless it renews.",
						  holder, unix_ms_to_cstring(row->expires_ms));
	else
		detail = psprintf("It has been used up to %s.",
						  unix_ms_to_cstring(row->claim.until_ms));

	ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
			errmsg("machine ID %d is leased to another holder", machine_id),
			errdetail_internal("%s", detail),
			errhint("Try again when that lease has ended, or ask for another "
					"machine ID."));
}

static void
raise_none_free(const Petition *petition)
{
	MachineRange range =
		layout_automatic_range(&petition->layout, petition->region);

	ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
			petition->region != ANY_REGION
				? errmsg("region %d is full", petition->region)
				: errmsg("the fleet is full"),
			errdetail("Each of its machine IDs, %d to %d, is or may be in use.",
					  range.first, range.last),
			errhint("Try again when a lease has ended, or use another region "
					"or a layout with more machine IDs."));
}

void
raise_if_ruling_refused(const Book *book, const Petition *petition,
						const Ruling *ruling)
{
	if (ruling->finding == FINDING_CLOCK_OFF)
		ereport(
			ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
			errmsg("the holder's clock is too far from the coordinator's"),
			errdetail("It is %.0f s %s, and may be off by up to %d s.",
					  (double) llabs(petition->clock_ms - book->now_ms) / 1000,
					  petition->clock_ms > book->now_ms ? "ahead" : "behind",
					  MAX_CLOCK_SKEW_MS / 1000),
			errhint("Correct the clock that is wrong."));

	if (ruling->finding == FINDING_OTHER_LAYOUT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the holder's layout differs from the fleet's"),
				errdetail("The coordinator's leases are under \"%s\".",
						  layout_to_cstring(&ruling->row.layout)),
				errhint("Use that layout. To change the fleet's, set "
						"idgen.layout on the coordinator and call "
						"idgen_accept_layout() there."));

	if (ruling->finding == FINDING_UNKNOWN_TOKEN)
		ereport(ERROR, errcode(ERRCODE_IDGEN_NO_SUCH_LEASE),
				errmsg("no lease has this token"),
				errdetail("The lease was released or has gone to another "
						  "holder, or its token was replaced."),
				errhint("Stop stamping IDs, and acquire a new lease."));

	if (ruling->finding == FINDING_ON_HOLD)
		ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
				errmsg("the coordinator is holding back new leases"),
				errdetail("It was restored or has lost leases, and their "
						  "holders have until %s to come back.",
						  unix_ms_to_cstring(ruling->hold_until_ms)),
				errhint("Try again then."));

	if (ruling->finding == FINDING_HELD)
		raise_held(book, petition->machine_id, &ruling->row);
	if (ruling->finding == FINDING_NONE_FREE)
		raise_none_free(petition);
}
