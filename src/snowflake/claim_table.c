/*
 * claim_table.c
 *	  The tables idgen_catalog.claims and idgen_catalog.leases, at the level of
 *	  the heap.
 *
 * This runs inside other people's statements, so it must not wait for their
 * transactions, need their privileges, use their snapshots or run their code.
 * Hence there is no SPI, no lock is held past the call, and the claims have no
 * index and may have duplicates.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/sinval.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "snowflake/catalog.h"
#include "snowflake/check_mark.h"
#include "snowflake/claim_table.h"
#include "snowflake/claim_tuple.h"
#include "util/errors.h"

#define CLAIMS "claims"
#define LEASES "leases"

/* Choosing a machine ID goes through the rows while all sessions wait. */
#define MAX_ROWS 100000

uint64 claim_table_version;

/* Changes of the leases are announced under the claims' OID too. */
static Oid watched_table = InvalidOid;

static void
on_relation_change(Datum arg, Oid relation)
{
	if (relation == InvalidOid || relation == watched_table)
		claim_table_version++;
}

void
claim_table_init(void)
{
	CacheRegisterRelcacheCallback(on_relation_change, (Datum) 0);
}

/*
 * Until the extension is updated from 0.1.0, it has one table for both, in its
 * own schema.  Only superusers can write that.
 */
static bool
has_one_table(void)
{
	return !OidIsValid(catalog_schema());
}

static Oid
find_table(const char *name)
{
	if (!has_one_table())
		return get_relname_relid(name, catalog_schema());
	return get_relname_relid(
		"idgen_leases",
		compat_extension_schema(get_extension_oid("idgen", true)));
}

bool
claim_table_exists(void)
{
	return OidIsValid(find_table(CLAIMS));
}

bool
claim_table_may_change(void)
{
	if (has_one_table())
		return superuser();
	return pg_class_aclcheck(find_table(CLAIMS), GetUserId(), ACL_INSERT) ==
		   ACLCHECK_OK;
}

uint64
claim_table_watch(void)
{
	watched_table = find_table(CLAIMS);
	return claim_table_version;
}

/*
 * Returns NULL if it may not wait and would have to.  Whoever held the lock may
 * have put another table in this one's place.  RangeVarGetRelid() allows for
 * that too, but asks for the caller's rights on the schema.
 */
static Relation
open_table(const char *name, LOCKMODE lock, bool wait)
{
	for (;;)
	{
		uint64 invalidations = SharedInvalidMessageCounter;
		Oid oid = find_table(name);

		if (!OidIsValid(oid))
			raise_table_altered(name);
		if (wait)
			LockRelationOid(oid, lock);
		else if (!ConditionalLockRelationOid(oid, lock))
			return NULL;

		if (invalidations == SharedInvalidMessageCounter ||
			oid == find_table(name))
			return table_open(oid, NoLock);
		UnlockRelationOid(oid, lock);
	}
}

static void
add_row(List **rows, ClaimRow row)
{
	if (list_length(*rows) == MAX_ROWS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("idgen_leases has too many rows"),
				errdetail("A database that issues IDs can have up to %d.",
						  MAX_ROWS),
				errhint("Delete those of servers that have long been gone."));
	*rows = lappend(*rows, memcpy(palloc(sizeof(row)), &row, sizeof(row)));
}

/*
 * Both snapshots see all that is committed, however old the transaction is.
 * SnapshotSelf takes no predicate lock, with which first IDs under SERIALIZABLE
 * would conflict.  But it can miss both versions of a lease that is being
 * renewed.
 */
static void
read_table(const char *name, List **rows)
{
	Relation table = open_table(name, AccessShareLock, true);
	ClaimColumns *columns = claim_columns_find(table);
	bool is_trusted = has_one_table() || catalog_is_trusted();
	bool is_leases = strcmp(name, LEASES) == 0;
	Snapshot snapshot =
		is_leases
			? RegisterSnapshot(GetCatalogSnapshot(RelationGetRelid(table)))
			: SnapshotSelf;
	TableScanDesc scan =
		table_beginscan_strat(table, snapshot, 0, NULL, true, false);
	HeapTuple tuple;

	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		ClaimRow row = claim_tuple_read(columns, tuple, is_trusted);

		if (row.kind != KIND_HOLD)
			add_row(rows, row);
	}
	table_endscan(scan);
	if (is_leases)
		UnregisterSnapshot(snapshot);
	table_close(table, AccessShareLock);
}

ClaimRows
claim_table_read(void)
{
	List *found = NIL;
	ClaimRows rows = {0};

	read_table(CLAIMS, &found);
	if (!has_one_table())
		read_table(LEASES, &found);

	rows.items = palloc((Size) list_length(found) * sizeof(ClaimRow));
	for (; rows.count < list_length(found); rows.count++)
		rows.items[rows.count] = *(ClaimRow *) list_nth(found, rows.count);
	return rows;
}

static bool
try_lock(const char *name)
{
	Relation table = open_table(name, AccessShareLock, false);

	if (table != NULL)
		table_close(table, NoLock);
	return table != NULL;
}

bool
claim_table_try_lock(void)
{
	return try_lock(CLAIMS) && try_lock(LEASES);
}

/*
 * IDs outlast a rollback, so their claim should too.  The rows are therefore
 * written frozen, as a sequence's row is, and all sessions see them at once.
 * Then first IDs that roll back leave no dead rows, and nothing needs our lock
 * until the commit.  The rows are kept from logical subscribers, which may not
 * have this table.
 */
bool
claim_table_append(const ServerFacts *facts, const Choice *choice)
{
	Relation table = open_table(CLAIMS, RowExclusiveLock, false);
	ClaimColumns *columns;

	/* Unlike the clock, this rises from each holder to the next. */
	int64 position_ms = Max(facts->now_ms, choice->floor_ms);
	ClaimRow row = {.label = cluster_name[0] != '\0' ? cluster_name : NULL,
					.layout = facts->layout,
					.layout_term = choice->layout_term,
					.from_ms = position_ms - facts->layout.tick_ms};

	if (table == NULL)
		return false;
	columns = claim_columns_find(table);
	if (RelationGetIndexList(table) != NIL)
		ereport(WARNING, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("idgen's table \"%s\" has an index",
					   RelationGetRelationName(table)),
				errdetail("idgen does not keep it up to date, so CLUSTER could "
						  "lose rows."),
				errhint("Drop the index."));

	for (int i = 0; i < choice->new_rows.count; i++)
	{
		row.claim = choice->new_rows.items[i];
		row.kind = row.claim.leased ? KIND_MEMBER : KIND_EMBEDDED;
		heap_insert(table, claim_tuple_form(columns, &row),
					GetCurrentCommandId(true),
					HEAP_INSERT_FROZEN | HEAP_INSERT_NO_LOGICAL, NULL);
	}

	/* This is how the sessions of a standby hear of a new layout. */
	CacheInvalidateRelcache(table);
	table_close(table, RowExclusiveLock);
	return true;
}

void
claim_table_announce(void)
{
	Oid claims = find_table(CLAIMS);

	check_mark_erase();
	if (OidIsValid(claims))
		CacheInvalidateRelcacheByRelid(claims);
}
