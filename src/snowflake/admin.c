/*
 * admin.c
 *	  The ways out of a refusal.  They act on the whole server at once; a
 *	  rollback does not undo them.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xlog.h"
#include "miscadmin.h"

#include "snowflake/session.h"
#include "snowflake/snowflake.h"

/* A standby in a fleet needs these too, and the check refuses any other. */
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

SQL_FUNCTION(idgen_switch_machine_id);
Datum
idgen_switch_machine_id(PG_FUNCTION_ARGS)
{
	refuse_if_read_only_primary("idgen_switch_machine_id()");
	PG_RETURN_INT32(session_check_switching());
}

SQL_FUNCTION(idgen_accept_layout);
Datum
idgen_accept_layout(PG_FUNCTION_ARGS)
{
	Layout layout;

	refuse_if_read_only_primary("idgen_accept_layout()");
	layout = session_check_accepting_layout();
	PG_RETURN_DATUM(layout_to_datum(&layout));
}
