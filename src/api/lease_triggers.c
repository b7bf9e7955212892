/*
 * lease_triggers.c
 *	  The triggers on idgen_leases.  They fire for SQL and logical replication,
 *	  and not for the rows that idgen appends itself.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "state/lease_tuple.h"

static TriggerData *
trigger_of(FunctionCallInfo fcinfo)
{
	TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) ||
		trigger->tg_relation->rd_rel->relkind != RELKIND_RELATION)
		ereport(
			ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
			errmsg("this function is only for a trigger on idgen_leases"),
			errhint("Neither call it nor use it in a trigger of your own."));
	return trigger;
}

/*
 * Fires for SQL that writes idgen_leases, which should only be a restore.
 * Privileges are not enough of a guard: GRANT ALL ON ALL TABLES is common.
 */
SQL_FUNCTION(idgen_leases_guard);
Datum
idgen_leases_guard(PG_FUNCTION_ARGS)
{
	Relation table = trigger_of(fcinfo)->tg_relation;

	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to change idgen_leases"),
				errdetail("Its rows keep servers from repeating each other's "
						  "IDs, and idgen maintains them."),
				errhint("Restore a dump as a superuser."));

	/* Running sessions then check the new rows before their next ID. */
	CacheInvalidateRelcache(table);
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

static bool
is_subscribed_lease(Relation table, HeapTuple tuple)
{
	return IsLogicalWorker() && lease_tuple_fits(table) &&
		   lease_tuple_read(table, tuple).kind >= KIND_LEASE;
}

/*
 * Fires for each row that a subscription brings.  A subscriber publishes its
 * first copy in its turn, so between two servers that subscribe to each other
 * those rows would go round for ever.  And a coordinator's updates, unlike its
 * inserts, cannot be kept from being sent.
 */
SQL_FUNCTION(idgen_leases_receive);
Datum
idgen_leases_receive(PG_FUNCTION_ARGS)
{
	TriggerData *trigger = trigger_of(fcinfo);
	Relation table = trigger->tg_relation;
	HeapTuple row = trigger->tg_trigtuple;

	if (row == NULL || (TRIGGER_FIRED_BY_INSERT(trigger->tg_event)
							? has_row(table, row)
							: is_subscribed_lease(table, row)))
		return PointerGetDatum(NULL);

	/* After the first copy, a subscription fires no statement trigger. */
	CacheInvalidateRelcache(table);
	return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(trigger->tg_event)
							   ? trigger->tg_newtuple
							   : row);
}
