/*
 * coordinator_support.c
 *	  The little that the coordinator cannot do in SQL.  Its rules are in
 *	  sql/extension/coordinator.sql and coordinator_rules.sql.
 */
#include "postgres.h"

#include "compat.h"

#include <sodium.h>

#include "access/table.h"
#include "access/tableam.h"
#include "common/hashfn.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"
#include "utils/uuid.h"

#include "snowflake/claim_tuple.h"
#include "snowflake/layout_history.h"
#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"
#include "util/clock.h"

/* pg_advisory_lock() takes only locks of the kinds 1 and 2. */
#define ADVISORY_LOCK_KIND 0x1d01

/* Stored hashes must go on matching, so this must never change. */
SQL_FUNCTION(idgen_hash_token);
Datum
idgen_hash_token(PG_FUNCTION_ARGS)
{
	bytea *hash = palloc(VARHDRSZ + TOKEN_SIZE);

	SET_VARSIZE(hash, VARHDRSZ + TOKEN_SIZE);
	crypto_generichash((uint8 *) VARDATA(hash), TOKEN_SIZE,
					   PG_GETARG_UUID_P(0)->data, UUID_LEN, NULL, 0);
	PG_RETURN_BYTEA_P(hash);
}

/*
 * A restore of any kind changes the server's identity or the table's.  A crash
 * would empty an unlogged table and change neither.
 */
SQL_FUNCTION(idgen_coordinator_id);
Datum
idgen_coordinator_id(PG_FUNCTION_ARGS)
{
	Oid table =
		get_relname_relid("leases", get_func_namespace(fcinfo->flinfo->fn_oid));

	if (!OidIsValid(table) ||
		get_rel_persistence(table) != RELPERSISTENCE_PERMANENT)
		raise_table_altered("leases");
	PG_RETURN_INT64((int64) hash_combine64(
		identity_of_server().server, (uint64) MyDatabaseId << 32 | table));
}

/*
 * Every role can call pg_advisory_xact_lock(), and so could stall a coordinator
 * that used it.
 */
SQL_FUNCTION(idgen_take_lock);
Datum
idgen_take_lock(PG_FUNCTION_ARGS)
{
	const text *subject = PG_GETARG_TEXT_PP(0);
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId,
						 hash_bytes((const uint8 *) VARDATA_ANY(subject),
									(int) VARSIZE_ANY_EXHDR(subject)),
						 PG_GETARG_UINT32(1), ADVISORY_LOCK_KIND);
	PG_RETURN_BOOL(LockAcquire(&tag, ExclusiveLock, false,
							   !PG_GETARG_BOOL(2)) != LOCKACQUIRE_NOT_AVAIL);
}

/* The table is the one whose rows the function returns, and all may read it. */
SQL_FUNCTION(idgen_unseen_leases);
Datum
idgen_unseen_leases(PG_FUNCTION_ARGS)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Oid row_type = get_func_rettype(fcinfo->flinfo->fn_oid);
	Relation table = table_open(get_typ_typrelid(row_type), AccessShareLock);
	Snapshot latest;
	TupleTableSlot *row;
	TableScanDesc scan;

	/* PostgreSQL 15 can turn a table into a view. */
	if (table->rd_rel->relkind != RELKIND_RELATION)
		raise_table_altered(RelationGetRelationName(table));

	InitMaterializedSRF(fcinfo, 0);
	latest = RegisterSnapshot(GetLatestSnapshot());
	row = table_slot_create(table, NULL);
	scan = table_beginscan_strat(table, latest, 0, NULL, true, false);
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		if (!table_tuple_satisfies_snapshot(table, row, GetActiveSnapshot()))
			tuplestore_puttupleslot(result->setResult, row);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	UnregisterSnapshot(latest);
	table_close(table, AccessShareLock);
	return (Datum) 0;
}

SQL_FUNCTION(idgen_configured_layout);
Datum
idgen_configured_layout(PG_FUNCTION_ARGS)
{
	Layout layout = shared_settings().layout;

	return layout_to_datum(&layout);
}

SQL_FUNCTION(idgen_layout_is_retired);
Datum
idgen_layout_is_retired(PG_FUNCTION_ARGS)
{
	Layout layout = layout_from_datum(PG_GETARG_DATUM(0));
	StateFile file = state_file_peek(&layout);

	PG_RETURN_BOOL(layout_history_is_retired(&file, &layout));
}

SQL_FUNCTION(idgen_machine_bits);
Datum
idgen_machine_bits(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(layout_from_datum(PG_GETARG_DATUM(0)).machine_bits);
}

SQL_FUNCTION(idgen_region_bits);
Datum
idgen_region_bits(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(layout_from_datum(PG_GETARG_DATUM(0)).region_bits);
}

SQL_FUNCTION(idgen_tick_start);
Datum
idgen_tick_start(PG_FUNCTION_ARGS)
{
	int64 unix_ms = timestamptz_to_unix_ms(PG_GETARG_TIMESTAMPTZ(0));
	Layout layout = layout_from_datum(PG_GETARG_DATUM(1));
	int64 tick = layout_tick_at(&layout, unix_ms);

	return unix_ms_to_datum(Min(layout_tick_start_ms(&layout, tick), unix_ms));
}

SQL_FUNCTION(idgen_tick_end);
Datum
idgen_tick_end(PG_FUNCTION_ARGS)
{
	Layout layout = layout_from_datum(PG_GETARG_DATUM(1));
	int64 tick = layout_split(&layout, Max(PG_GETARG_INT64(0), 0)).tick;

	return unix_ms_to_datum(layout_tick_start_ms(
		&layout, Min(tick, layout_last_tick(&layout)) + 1));
}
