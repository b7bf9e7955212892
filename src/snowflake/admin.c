/*
 * admin.c
 *	  The functions that an operator calls after a refusal.  They act on the
 *	  whole server at once, and a rollback does not undo them.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xlog.h"
#include "miscadmin.h"

#include "snowflake/named_layouts.h"
#include "snowflake/session.h"
#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"

/*
 * A standby in a fleet needs these functions too, although its transactions are
 * read-only.  first_call() refuses any other standby.
 */
void
refuse_if_read_only_primary(const char *function)
{
	if (!RecoveryInProgress())
		PreventCommandIfReadOnly(function);
}

SQL_FUNCTION(idgen_take_over);
Datum
idgen_take_over(PG_FUNCTION_ARGS)
{
	int32 machine_id = PG_NARGS() > 0 ? PG_GETARG_INT32(0) : NO_MACHINE_ID;

	refuse_if_read_only_primary("idgen_take_over()");
	if (PG_NARGS() > 0 && machine_id < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot take over machine ID %d", machine_id),
				errdetail("Machine IDs start at 0."),
				errhint("Name one that idgen_leases lists."));
	PG_RETURN_INT32(session_check(COMMAND_TAKE_OVER, machine_id));
}

/*
 * An automatic server in a fleet can switch only to a machine ID that the
 * coordinator leases to it.  A pinned one must not go through a plain check
 * first, as that would take its new pin and leave nothing to switch.
 */
static bool
has_lease_to_exchange(void)
{
	SharedState state;
	ServerFacts facts;
	StateFile file;
	FirstCall call;

	(void) shared_snapshot(&state);
	facts = gather_facts(&state);
	file = state_file_read(&facts.layout);
	if (facts.pin != NO_MACHINE_ID || !needs_lease(&facts, &file.lease))
		return false;

	call = session_try(COMMAND_CHECK);
	return choice_succeeded(&call.choice) ||
		   call.choice.result == CHOICE_HELD_BY_OTHER;
}

SQL_FUNCTION(idgen_switch_machine_id);
Datum
idgen_switch_machine_id(PG_FUNCTION_ARGS)
{
	refuse_if_read_only_primary("idgen_switch_machine_id()");
	if (has_lease_to_exchange())
		lease_hooks.exchange();
	PG_RETURN_INT32(session_check(COMMAND_SWITCH, NO_MACHINE_ID));
}

/*
 * New IDs that start below the old ones will reach them in time, and repeat
 * them.
 */
static void
warn_if_ids_go_down(const Layout *earlier, const ServerFacts *facts)
{
	if (layout_floor(&facts->layout, facts->now_ms) <
		layout_floor(earlier, facts->now_ms))
		ereport(WARNING, errmsg("new IDs can repeat earlier ones"),
				errdetail("They start below those issued under \"%s\".",
						  layout_to_cstring(earlier)),
				errhint("Keep them out of tables that hold earlier IDs."));
}

/* This succeeds even if the machine ID is refused, which has other remedies. */
SQL_FUNCTION(idgen_accept_layout);
Datum
idgen_accept_layout(PG_FUNCTION_ARGS)
{
	FirstCall before;

	refuse_if_read_only_primary("idgen_accept_layout()");
	before = session_try(COMMAND_CHECK);
	if (before.choice.result == CHOICE_LAYOUT_CONFLICT)
	{
		(void) session_try(COMMAND_ACCEPT_LAYOUT);
		warn_if_ids_go_down(&before.choice.earlier_layout, &before.facts);
	}
	else
	{
		const Layout *named;

		if (before.choice.result < CHOICE_LAYOUT_CONFLICT)
			raise_if_choice_refused(&before);
		named = named_layouts_accept(&before.facts.layout);
		if (named != NULL)
			warn_if_ids_go_down(named, &before.facts);
	}
	PG_RETURN_DATUM(layout_to_datum(&before.facts.layout));
}
