/*
 * claim_triggers.c
 *	  The triggers on the claims and leases.  They fire for SQL and logical
 *	  replication, and not for the rows that claim_table.c appends.
 */
#include "postgres.h"

#include "compat.h"

#include "access/tableam.h"
#include "commands/trigger.h"
#include "utils/fmgroids.h"

#include "snowflake/claim_table.h"

static TriggerData *
trigger_of(FunctionCallInfo fcinfo)
{
	TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) ||
		trigger->tg_relation->rd_rel->relkind != RELKIND_RELATION)
		ereport(
			ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
			errmsg("this function is only for a trigger on idgen's tables"),
			errhint("Neither call it nor use it in a trigger of your own."));
	return trigger;
}

SQL_FUNCTION(idgen_announce);
Datum
idgen_announce(PG_FUNCTION_ARGS)
{
	(void) trigger_of(fcinfo);
	claim_table_announce();
	return PointerGetDatum(NULL);
}

static bool
has_row(Relation table, HeapTuple wanted)
{
	TupleDesc descriptor = RelationGetDescr(table);
	Datum row = heap_copy_tuple_as_datum(wanted, descriptor);
	TableScanDesc scan =
		table_beginscan_strat(table, SnapshotSelf, 0, NULL, true, false);
	HeapTuple tuple;
	FmgrInfo equal;
	bool found = false;

	fmgr_info(F_RECORD_IMAGE_EQ, &equal);
	while (!found && (tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
		found = DatumGetBool(FunctionCall2(
			&equal, row, heap_copy_tuple_as_datum(tuple, descriptor)));
	table_endscan(scan);
	return found;
}

/*
 * Fires before each row that a subscription brings.  A subscriber publishes its
 * first copy in its turn, so between two servers that subscribe to each other
 * those rows would go round for ever.
 */
SQL_FUNCTION(idgen_leases_receive);
Datum
idgen_leases_receive(PG_FUNCTION_ARGS)
{
	TriggerData *trigger = trigger_of(fcinfo);

	if (!TRIGGER_FIRED_BY_INSERT(trigger->tg_event) ||
		trigger->tg_trigtuple == NULL ||
		has_row(trigger->tg_relation, trigger->tg_trigtuple))
		return PointerGetDatum(NULL);
	return PointerGetDatum(trigger->tg_trigtuple);
}

/*
 * Fires before each statement that writes idgen_leases.  Privileges on that are
 * not enough of a guard: GRANT ALL ON ALL TABLES is common.
 */
SQL_FUNCTION(idgen_leases_guard);
Datum
idgen_leases_guard(PG_FUNCTION_ARGS)
{
	if (!claim_table_may_change())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to change idgen_leases"),
				errdetail("Its rows keep servers from repeating each other's "
						  "IDs, and idgen maintains them."),
				errhint("Restore a dump as the database's owner or a "
						"superuser."));

	claim_table_announce();
	return PointerGetDatum(NULL);
}
