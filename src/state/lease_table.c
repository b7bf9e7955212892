/*
 * lease_table.c
 *	  Reads and appends to idgen_leases, at the level of the heap.
 *
 * This runs inside other people's statements, so it must not wait for their
 * transactions, need their privileges or use their snapshots.  Hence there is
 * no SPI and no unique index, and duplicate rows are allowed.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/tableam.h"
#include "catalog/pg_extension.h"
#include "storage/lmgr.h"
#include "storage/sinval.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/errors.h"
#include "state/lease_table.h"
#include "state/lease_tuple.h"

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

/*
 * By the extension's schema, so that search_path has no say.  A new session
 * reads all of pg_extension in less time than it takes to open an index.
 */
static Oid
find_table(void)
{
	Relation catalog = table_open(ExtensionRelationId, AccessShareLock);
	Oid schema = InvalidOid;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber,
				F_NAMEEQ, CStringGetDatum("idgen"));
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (HeapTupleIsValid(tuple))
		schema = ((Form_pg_extension) GETSTRUCT(tuple))->extnamespace;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	return OidIsValid(schema) ? get_relname_relid("idgen_leases", schema)
							  : InvalidOid;
}

bool
lease_table_exists(void)
{
	return OidIsValid(find_table());
}

/*
 * Returns InvalidOid if it may not wait and would have to.  Whoever held the
 * lock may have put another table in this one's place.  RangeVarGetRelid()
 * allows for that too, but asks for the caller's rights on the schema.
 */
static Oid
lock_table(LOCKMODE lock, bool wait)
{
	for (;;)
	{
		uint64 invalidations = SharedInvalidMessageCounter;
		Oid oid = find_table();

		if (!OidIsValid(oid))
			raise_table_altered();
		if (wait)
			LockRelationOid(oid, lock);
		else if (!ConditionalLockRelationOid(oid, lock))
			return InvalidOid;

		if (invalidations == SharedInvalidMessageCounter || oid == find_table())
			return oid;
		UnlockRelationOid(oid, lock);
	}
}

/* Returns NULL if it may not wait and would have to. */
static Relation
open_table(LOCKMODE lock, bool wait)
{
	Oid oid = lock_table(lock, wait);
	Relation table;

	if (!OidIsValid(oid))
		return NULL;
	table = table_open(oid, NoLock);
	if (!lease_tuple_fits(table))
		raise_table_altered();
	return table;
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
		rows->items[rows->count] = lease_tuple_read(table, tuple);
		rows->count += rows->items[rows->count].kind != KIND_HOLD;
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
	return read_and_close(open_table(AccessShareLock, true));
}

bool
lease_table_try_read(LeaseTable *result)
{
	Relation table = open_table(AccessShareLock, false);

	if (table != NULL)
		*result = read_and_close(table);
	return table != NULL;
}

static void
report_indexes(Relation table, int level)
{
	if (RelationGetIndexList(table) != NIL)
		ereport(level, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("table idgen_leases has an index"),
				errdetail("idgen does not keep it up to date, so CLUSTER could "
						  "lose rows."),
				errhint("Drop the index."));
}

/* A lease that got lost would be granted again. */
Relation
lease_table_open_to_write(void)
{
	Relation table = open_table(RowExclusiveLock, true);

	report_indexes(table, ERROR);
	return table;
}

/* A subscriber to all tables may not have this one. */
void
lease_table_insert(Relation table, HeapTuple tuple)
{
	heap_insert(table, tuple, GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL,
				NULL);
}

void
lease_table_append(const Situation *situation, const Decision *decision)
{
	Relation table = open_table(RowExclusiveLock, false);
	char name[HOLDER_TEXT_SIZE];
	LeaseRow row = {.name = name,
					.label = cluster_name[0] != '\0' ? cluster_name : NULL,
					.layout = situation->layout,
					.layout_term = decision->layout_term,
					.from_ms = situation->now_ms - situation->layout.tick_ms,
					.expires_ms = FOREVER_MS};

	if (table == NULL)
		return;
	report_indexes(table, WARNING);

	holder_format(&situation->self, name);
	for (int i = 0; i < decision->new_rows.count; i++)
	{
		row.claim = decision->new_rows.items[i];
		row.kind = row.claim.leased ? KIND_MEMBER : KIND_EMBEDDED;
		lease_table_insert(table, lease_tuple_form(table, &row));
	}

	/* This is how the sessions of a standby hear of a new layout. */
	CacheInvalidateRelcache(table);
	table_close(table, NoLock);
}
