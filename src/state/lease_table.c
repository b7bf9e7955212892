/*
 * lease_table.c
 *	  Reads and appends to idgen_leases, at the level of the heap.
 *
 * This runs inside other people's statements, so it must not wait for their
 * transactions, need their privileges or use their snapshots.  Hence there is
 * no SPI and no unique index, and duplicate rows are allowed.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/layout_datum.h"
#include "state/lease_table.h"

enum
{
	COLUMN_MACHINE_ID,
	COLUMN_HOLDER,
	COLUMN_LABEL,
	COLUMN_LAYOUT,
	COLUMN_VALID_FROM,
	COLUMN_VALID_UNTIL,
	COLUMN_DISPLACES,
	COLUMN_HOLDER_TERM,
	COLUMN_LAYOUT_TERM,
	COLUMN_COUNT
};

static const struct
{
	Oid type; /* InvalidOid for snowflake_layout */
	bool nullable;
} columns[COLUMN_COUNT] = {
	[COLUMN_MACHINE_ID] = {INT4OID, false},
	[COLUMN_HOLDER] = {TEXTOID, false},
	[COLUMN_LABEL] = {TEXTOID, true},
	[COLUMN_LAYOUT] = {InvalidOid, false},
	[COLUMN_VALID_FROM] = {TIMESTAMPTZOID, false},
	[COLUMN_VALID_UNTIL] = {TIMESTAMPTZOID, false},
	[COLUMN_DISPLACES] = {TEXTOID, true},
	[COLUMN_HOLDER_TERM] = {INT4OID, false},
	[COLUMN_LAYOUT_TERM] = {INT4OID, false},
};

uint64 lease_table_version;

static Oid watched_table = InvalidOid;

static void
on_relation_change(Datum arg, Oid relation)
{
	if (relation == InvalidOid || relation == watched_table)
		lease_table_version++;
}

void
lease_table_init(void)
{
	CacheRegisterRelcacheCallback(on_relation_change, (Datum) 0);
}

/* By the extension's schema, so that search_path has no say. */
static Oid
find_table(void)
{
	Oid extension = get_extension_oid("idgen", true);

	if (!OidIsValid(extension))
		return InvalidOid;
	return get_relname_relid("idgen_leases",
							 compat_extension_schema(extension));
}

bool
lease_table_exists(void)
{
	return OidIsValid(find_table());
}

static bool
has_expected_shape(Relation table)
{
	TupleDesc descriptor = RelationGetDescr(table);

	if (table->rd_rel->relam != HEAP_TABLE_AM_OID ||
		descriptor->natts != COLUMN_COUNT)
		return false;
	for (int i = 0; i < COLUMN_COUNT; i++)
	{
		Form_pg_attribute column = TupleDescAttr(descriptor, i);

		if (column->attisdropped ||
			!(column->attnotnull || columns[i].nullable) ||
			(OidIsValid(columns[i].type)
				 ? column->atttypid != columns[i].type
				 : column->attlen != LAYOUT_ENCODED_SIZE))
			return false;
	}
	return true;
}

static Relation
open_table(Oid oid, LOCKMODE lock)
{
	Relation table = OidIsValid(oid) ? try_table_open(oid, lock) : NULL;

	if (table == NULL || !has_expected_shape(table))
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("table idgen_leases is missing or has been altered"),
				errhint("Undo the change, or create the extension again."));
	return table;
}

/* Returns NULL if it would have to wait for the lock. */
static Relation
try_open_table(LOCKMODE lock)
{
	Oid oid = find_table();

	if (OidIsValid(oid) && !ConditionalLockRelationOid(oid, lock))
		return NULL;
	return open_table(oid, NoLock);
}

static LeaseRow
row_from_tuple(HeapTuple tuple, TupleDesc descriptor)
{
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT];
	LeaseRow row = {0};
	TimestampTz until;

	heap_deform_tuple(tuple, descriptor, values, nulls);
	until = DatumGetTimestampTz(values[COLUMN_VALID_UNTIL]);

	row.claim.machine_id = DatumGetInt32(values[COLUMN_MACHINE_ID]);
	row.claim.term = Max(DatumGetInt32(values[COLUMN_HOLDER_TERM]), 0);
	row.claim.holder =
		holder_from_text(TextDatumGetCString(values[COLUMN_HOLDER]));
	if (!nulls[COLUMN_DISPLACES])
		row.claim.displaces =
			holder_from_text(TextDatumGetCString(values[COLUMN_DISPLACES]));
	row.claim.until_ms =
		TIMESTAMP_IS_NOEND(until) ? FOREVER_MS : timestamptz_to_unix_ms(until);
	row.layout = layout_from_datum(values[COLUMN_LAYOUT]);
	row.layout_term = DatumGetInt32(values[COLUMN_LAYOUT_TERM]);
	if (!nulls[COLUMN_LABEL])
		row.label = TextDatumGetCString(values[COLUMN_LABEL]);
	return row;
}

/* SnapshotSelf sees all that is committed, however old the transaction is. */
static LeaseTable
read_and_close(Relation table)
{
	LeaseTable result = {.version = lease_table_version};
	LeaseRows *rows = &result.rows;
	int capacity = 8;
	TableScanDesc scan;
	HeapTuple tuple;

	watched_table = RelationGetRelid(table);
	rows->items = palloc((Size) capacity * sizeof(LeaseRow));
	scan = table_beginscan_strat(table, SnapshotSelf, 0, NULL, true, false);
	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		if (rows->count == capacity)
		{
			capacity *= 2;
			rows->items =
				repalloc(rows->items, (Size) capacity * sizeof(LeaseRow));
		}
		rows->items[rows->count++] =
			row_from_tuple(tuple, RelationGetDescr(table));
		result.has_uncommitted_rows |= TransactionIdIsCurrentTransactionId(
			HeapTupleHeaderGetXmin(tuple->t_data));
	}
	table_endscan(scan);
	table_close(table, AccessShareLock);
	return result;
}

LeaseTable
lease_table_read(void)
{
	return read_and_close(open_table(find_table(), AccessShareLock));
}

bool
lease_table_try_read(LeaseTable *result)
{
	Relation table = try_open_table(AccessShareLock);

	if (table != NULL)
		*result = read_and_close(table);
	return table != NULL;
}

static Datum
holder_to_datum(const Holder *holder)
{
	char text[HOLDER_TEXT_SIZE];

	holder_format(holder, text);
	return CStringGetTextDatum(text);
}

void
lease_table_append(const Situation *situation, const Decision *decision)
{
	Relation table = try_open_table(RowExclusiveLock);
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT] = {false};

	if (table == NULL)
		return;
	if (RelationGetIndexList(table) != NIL)
		ereport(WARNING,
				errmsg("indexes on idgen_leases are not kept up to date"),
				errhint("Drop them."));

	values[COLUMN_MACHINE_ID] = Int32GetDatum(decision->machine_id);
	values[COLUMN_HOLDER] = holder_to_datum(&situation->self);
	values[COLUMN_LABEL] = CStringGetTextDatum(cluster_name);
	nulls[COLUMN_LABEL] = cluster_name[0] == '\0';
	values[COLUMN_LAYOUT] = layout_to_datum(&situation->layout);
	values[COLUMN_VALID_FROM] = TimestampTzGetDatum(timestamptz_from_unix_ms(
		situation->now_ms - situation->layout.tick_ms));
	values[COLUMN_VALID_UNTIL] = TimestampTzGetDatum(DT_NOEND);
	values[COLUMN_LAYOUT_TERM] = Int32GetDatum(decision->layout_term);

	for (int i = 0; i < decision->new_rows.count; i++)
	{
		const Claim *claim = &decision->new_rows.items[i];

		values[COLUMN_HOLDER_TERM] = Int32GetDatum(claim->term);
		values[COLUMN_DISPLACES] = holder_to_datum(&claim->displaces);
		nulls[COLUMN_DISPLACES] = holder_is_nobody(&claim->displaces);

		/* A subscriber to all tables may not have this one. */
		heap_insert(table,
					heap_form_tuple(RelationGetDescr(table), values, nulls),
					GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL, NULL);
	}

	/* This is how the sessions of a standby hear of a new layout. */
	CacheInvalidateRelcache(table);
	table_close(table, NoLock);
}
