/*
 * errors.c
 *	  The wording of refusals.  docs/errors.md lists them.
 */
#include "postgres.h"

#include "access/xlog.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/layout_datum.h"

/* ALTER SYSTEM knows our settings only in a session that has loaded them. */
#define HOW_TO_SET_MACHINE_ID                                                  \
	"(LOAD 'idgen'; ALTER SYSTEM SET idgen.machine_id = ...; SELECT "          \
	"pg_reload_conf())"

bool
error_is_cancel(void)
{
	return geterrcode() == ERRCODE_QUERY_CANCELED ||
		   ERRCODE_TO_CATEGORY(geterrcode()) == ERRCODE_TRANSACTION_ROLLBACK;
}

void
raise_too_long(const char *argument, size_t max_size)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s is too long", argument),
			errdetail("The limit is %zu bytes.", max_size),
			errhint("Check that it is the value that you meant to pass."));
}

void
raise_if_standby(void)
{
	if (RecoveryInProgress())
		ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
				errmsg("cannot issue Snowflake IDs during recovery"),
				errdetail("A standby has no machine ID of its own, unless it "
						  "leases one."),
				errhint("Connect to the primary, promote this server, or set "
						"idgen.coordinator."));
}

/* Going back would stop every other database, if the layout is in use there. */
void
raise_if_layout_conflict(const Layout *layout, const Layout *earlier_or_null,
						 bool layout_in_use)
{
	if (earlier_or_null != NULL)
		ereport(
			ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
			errmsg("idgen.layout differs from the layout of earlier IDs"),
			errdetail("IDs were issued under \"%s\", and idgen.layout is "
					  "\"%s\", which can repeat and misread them.",
					  layout_to_cstring(earlier_or_null),
					  layout_to_cstring(layout)),
			layout_in_use
				? errhint(
					  "This server has issued IDs under its own layout. "
					  "Restore this database on a server with the earlier one, "
					  "or call idgen_accept_layout() in it on the primary.")
				: errhint("Set idgen.layout to the earlier layout (LOAD "
						  "'idgen' before ALTER SYSTEM) and reload, or call "
						  "idgen_accept_layout() in this database on the "
						  "primary to keep the new one."));
}

static void
raise_if_settings_refused(const Situation *situation, const Decision *decision)
{
	const Layout *layout = &situation->layout;

	if (decision->outcome == OUTCOME_NO_MACHINE_BITS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot issue IDs with a layout that has no machine "
					   "bits"),
				errdetail("idgen.layout is \"%s\".", layout_to_cstring(layout)),
				errhint("Give idgen.layout a machine field of 1 to 31 bits."));

	if (decision->outcome == OUTCOME_PIN_OUT_OF_RANGE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("idgen.machine_id %d does not fit the layout",
					   situation->pin),
				errdetail("Machine IDs run from 0 to %d.",
						  (int) max_of_bits(layout->machine_bits)),
				errhint("Choose one of those, or -1 for automatic %s.",
						HOW_TO_SET_MACHINE_ID));

	if (decision->outcome == OUTCOME_REGION_OUT_OF_RANGE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("idgen.region %d does not fit the layout",
					   situation->region),
				errdetail("Regions run from 0 to %d.",
						  (int) max_of_bits(layout->region_bits)),
				errhint("Set idgen.region to one of those, or to -1 for any "
						"(LOAD 'idgen' before ALTER SYSTEM), and reload."));

	if (decision->outcome == OUTCOME_NAMED_OUT_OF_RANGE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot take over machine ID %d",
					   situation->named_machine_id),
				situation->pin != NO_MACHINE_ID
					? errdetail("idgen.machine_id pins this server to %d.",
								situation->pin)
					: errdetail("idgen.layout and idgen.region allow automatic "
								"machine IDs from %d to %d.",
								decision->allowed.first,
								decision->allowed.last),
				errhint("Name a machine ID that the settings allow, or change "
						"them first."));

	if (decision->outcome == OUTCOME_NAMED_IN_FLEET)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot take over machine ID %d",
					   situation->named_machine_id),
				errdetail("The coordinator chooses this server's machine ID."),
				errhint("Pin it first %s.", HOW_TO_SET_MACHINE_ID));
}

static const char *
describe_holder(LeaseRows rows, const Holder *holder)
{
	char name[HOLDER_TEXT_SIZE];

	holder_format(holder, name);
	for (int i = 0; i < rows.count; i++)
	{
		const LeaseRow *row = &rows.items[i];

		if (row->label != NULL && holder_equal(&row->claim.holder, holder))
			return psprintf("\"%s\" (%s)", row->label, name);
	}
	return pstrdup(name);
}

static void
raise_if_machine_id_refused(const Situation *situation,
							const Decision *decision)
{
	if (decision->outcome == OUTCOME_HELD_BY_STRANGER)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("machine ID %d is held by another server",
					   decision->machine_id),
				errdetail("Its holder is %s, from which this server or one of "
						  "its databases was promoted, copied, restored or "
						  "upgraded.",
						  describe_holder(situation->rows, &decision->rival)),
				errhint("Give this server a machine ID of its own %s. Or, if "
						"the holder has stopped for good and this clock is "
						"past its last ID, call idgen_take_over().",
						HOW_TO_SET_MACHINE_ID));

	if (decision->outcome == OUTCOME_HORIZON_LOST)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("cannot tell how far machine ID %d has been used",
					   decision->machine_id),
				errdetail("idgen_leases names this server as its holder, but "
						  "the state file is gone or does not list it."),
				errhint("Give this server another machine ID %s. Or, if this "
						"clock is past the last ID, call idgen_take_over().",
						HOW_TO_SET_MACHINE_ID));

	if (decision->outcome == OUTCOME_NONE_FREE)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("no machine ID is free"),
				errdetail("idgen.layout and idgen.region allow %d, and each is "
						  "or may be in use.",
						  decision_allowed_count(decision)),
				errhint("Find a holder in idgen_leases that has stopped for "
						"good and call idgen_take_over(machine_id), or change "
						"idgen.region."));

	if (decision->outcome == OUTCOME_PIN_UNCHANGED)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("cannot switch away from pinned machine ID %d",
					   decision->machine_id),
				errdetail("idgen.machine_id still names the machine ID that is "
						  "in use."),
				errhint("Pin another %s, then call idgen_switch_machine_id() "
						"again.",
						HOW_TO_SET_MACHINE_ID));
}

void
raise_if_decision_refused(const Situation *situation, const Decision *decision)
{
	if (decision->outcome == OUTCOME_LAYOUT_CONFLICT)
		raise_if_layout_conflict(&situation->layout, &decision->earlier_layout,
								 decision->layout_in_use);
	raise_if_settings_refused(situation, decision);
	raise_if_machine_id_refused(situation, decision);

	if (!decision_granted(decision))
		elog(ERROR, "unrecognized outcome: %d", (int) decision->outcome);
}

static void
raise_too_far_ahead(const Layout *layout, bool pinned, const Request *request,
					const Step *step)
{
	const char *detail = psprintf(
		"The next ID belongs to %s and the clock reads %s, which means a wait "
		"of %.3f s; idgen.max_clock_wait is %.3f s.",
		unix_ms_to_cstring(layout_tick_start_ms(layout, step->tick)),
		unix_ms_to_cstring(request->now_us / 1000),
		(double) (request->waited_us + step->wait_us) / USECS_PER_SEC,
		(double) request->max_wait_us / USECS_PER_SEC);

	if (step->cause == CAUSE_GIVEN_ID)
		ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
				errmsg("ID %lld is too far ahead of this server's clock",
					   (long long) request->after_id),
				errdetail_internal("%s", detail),
				errhint("Try again later, or raise idgen.max_clock_wait. Check "
						"that both servers have the same layout and time."));

	ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
			errmsg("could not issue an ID because the clock is behind earlier "
				   "IDs"),
			errdetail_internal("%s", detail),
			errhint("Correct the clock, or try again when it has caught up. If "
					"it was wrong before and is right now, %scall "
					"idgen_switch_machine_id().",
					pinned ? "pin another machine ID " HOW_TO_SET_MACHINE_ID
							 " and "
						   : ""));
}

void
raise_if_step_refused(const Layout *layout, bool pinned, const Request *request,
					  const Step *step)
{
	if (step->verdict == VERDICT_TOO_FAR_AHEAD)
		raise_too_far_ahead(layout, pinned, request, step);

	if (step->verdict == VERDICT_BEFORE_EPOCH)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("cannot issue IDs before the layout's epoch"),
				errdetail("The epoch is %s and the clock reads %s.",
						  unix_ms_to_cstring(layout->epoch_ms),
						  unix_ms_to_cstring(request->now_us / 1000)),
				errhint("Correct the clock, or the epoch in idgen.layout."));

	if (step->verdict == VERDICT_LAYOUT_ENDED)
		ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
				errmsg("cannot issue IDs past the end of the layout"),
				errdetail("Its last tick is %s and the clock reads %s.",
						  unix_ms_to_cstring(layout_last_tick_ms(layout)),
						  unix_ms_to_cstring(request->now_us / 1000)),
				errhint("Correct the clock, or set an idgen.layout that lasts "
						"longer and call idgen_accept_layout()."));
}
