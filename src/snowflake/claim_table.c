/*
 * claim_table.c
 *	  The table idgen_leases at the level of the heap, and its two triggers.
 *	  Those fire for SQL and logical replication, and not for the rows that we
 *	  append.
 *
 * This runs inside other people's statements, so it must not wait for their
 * transactions, need their privileges or use their snapshots.  Hence there is
 * no SPI and no unique index, and duplicate rows are allowed.
 *
 * A superuser can put anything into the table, so a value that we do not
 * understand is read in the strictest way.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"
#include "storage/lmgr.h"
#include "storage/sinval.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "snowflake/claim_table.h"
#include "snowflake/snowflake.h"
#include "util/clock.h"
#include "util/errors.h"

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
	COLUMN_KIND,
	COLUMN_TOKEN_HASH,
	COLUMN_RENEWED_AT,
	COLUMN_EXPIRES_AT,
	COLUMN_GRANTOR,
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
	[COLUMN_KIND] = {TEXTOID, false},
	[COLUMN_TOKEN_HASH] = {BYTEAOID, true},
	[COLUMN_RENEWED_AT] = {TIMESTAMPTZOID, true},
	[COLUMN_EXPIRES_AT] = {TIMESTAMPTZOID, true},
	[COLUMN_GRANTOR] = {INT8OID, true},
};

static const char *const kind_names[] = {[KIND_EMBEDDED] = "embedded",
										 [KIND_MEMBER] = "member",
										 [KIND_LEASE] = "lease",
										 [KIND_HOLD] = "hold"};

uint64 claim_table_version;

static Oid watched_table = InvalidOid;

static void
raise_table_altered(void)
{
	ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
			errmsg("table idgen_leases is missing or has been altered"),
			errhint("Undo the change, or create the extension "
					"again. " FINISH_UPGRADE_HINT));
}

/* An unlogged table would forget its leases in a crash. */
bool
claim_tuple_fits(Relation table)
{
	TupleDesc descriptor = RelationGetDescr(table);

	if (table->rd_rel->relkind != RELKIND_RELATION ||
		table->rd_rel->relam != HEAP_TABLE_AM_OID ||
		!RelationIsPermanent(table) || descriptor->natts != COLUMN_COUNT)
		return false;
	for (int i = 0; i < COLUMN_COUNT; i++)
	{
		Form_pg_attribute column = TupleDescAttr(descriptor, i);

		if (column->attisdropped || column->attgenerated ||
			(OidIsValid(columns[i].type)
				 ? column->atttypid != columns[i].type
				 : column->attlen != LAYOUT_ENCODED_SIZE))
			return false;
	}
	return true;
}

static RowKind
read_kind(Datum datum)
{
	const text *name = DatumGetTextPP(datum);
	size_t length = VARSIZE_ANY_EXHDR(name);

	for (RowKind kind = KIND_MEMBER; kind <= KIND_HOLD; kind++)
	{
		if (length == strlen(kind_names[kind]) &&
			memcmp(VARDATA_ANY(name), kind_names[kind], length) == 0)
			return kind;
	}
	return KIND_EMBEDDED;
}

static int64
read_time(Datum datum)
{
	TimestampTz time = DatumGetTimestampTz(datum);

	return TIMESTAMP_IS_NOEND(time) ? FOREVER_MS : timestamptz_to_unix_ms(time);
}

static Token
read_token_hash(Datum datum)
{
	const bytea *bytes = DatumGetByteaPP(datum);
	Token hash = {{0}};

	if (VARSIZE_ANY_EXHDR(bytes) == TOKEN_SIZE)
		memcpy(hash.bytes, VARDATA_ANY(bytes), TOKEN_SIZE);
	return hash;
}

ClaimRow
claim_tuple_read(Relation table, HeapTuple tuple)
{
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT];
	ClaimRow row = {0};

	heap_deform_tuple(tuple, RelationGetDescr(table), values, nulls);

	/* The catalog can say NOT NULL before the rows have been verified. */
	for (int i = 0; i < COLUMN_COUNT; i++)
	{
		if (nulls[i] && !columns[i].nullable)
			raise_table_altered();
	}

	row.kind = read_kind(values[COLUMN_KIND]);
	row.name = TextDatumGetCString(values[COLUMN_HOLDER]);
	if (!nulls[COLUMN_LABEL])
		row.label = TextDatumGetCString(values[COLUMN_LABEL]);
	row.layout = layout_from_datum(values[COLUMN_LAYOUT]);
	row.layout_term = DatumGetInt32(values[COLUMN_LAYOUT_TERM]);
	row.from_ms = read_time(values[COLUMN_VALID_FROM]);

	row.claim.machine_id = DatumGetInt32(values[COLUMN_MACHINE_ID]);
	row.claim.term = Max(DatumGetInt32(values[COLUMN_HOLDER_TERM]), 0);
	row.claim.holder = holder_from_text(row.name);
	if (!nulls[COLUMN_DISPLACES])
		row.claim.displaces =
			holder_from_text(TextDatumGetCString(values[COLUMN_DISPLACES]));
	row.claim.until_ms = read_time(values[COLUMN_VALID_UNTIL]);
	row.claim.leased = row.kind != KIND_EMBEDDED;

	if (!nulls[COLUMN_TOKEN_HASH])
		row.token_hash = read_token_hash(values[COLUMN_TOKEN_HASH]);
	if (!nulls[COLUMN_RENEWED_AT])
		row.renewed_ms = read_time(values[COLUMN_RENEWED_AT]);
	row.expires_ms = nulls[COLUMN_EXPIRES_AT]
						 ? row.claim.until_ms
						 : read_time(values[COLUMN_EXPIRES_AT]);
	if (!nulls[COLUMN_GRANTOR])
		row.coordinator_id = DatumGetUInt64(values[COLUMN_GRANTOR]);
	return row;
}

static Datum
token_hash_datum(const Token *hash)
{
	return PointerGetDatum(
		cstring_to_text_with_len((const char *) hash->bytes, TOKEN_SIZE));
}

HeapTuple
claim_tuple_form(Relation table, const ClaimRow *row)
{
	const Claim *claim = &row->claim;
	char displaces[HOLDER_TEXT_SIZE];
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT] = {
		[COLUMN_LABEL] = row->label == NULL,
		[COLUMN_DISPLACES] = holder_is_nobody(&claim->displaces),
		[COLUMN_TOKEN_HASH] = !token_is_set(&row->token_hash),
		[COLUMN_RENEWED_AT] = row->renewed_ms == 0,
		[COLUMN_EXPIRES_AT] = row->expires_ms == FOREVER_MS,
		[COLUMN_GRANTOR] = row->coordinator_id == 0};

	holder_format(&claim->displaces, displaces);
	values[COLUMN_MACHINE_ID] = Int32GetDatum(claim->machine_id);
	values[COLUMN_HOLDER] = CStringGetTextDatum(row->name);
	values[COLUMN_LABEL] = CStringGetTextDatum(row->label ? row->label : "");
	values[COLUMN_LAYOUT] = layout_to_datum(&row->layout);
	values[COLUMN_VALID_FROM] = unix_ms_to_datum(row->from_ms);
	values[COLUMN_VALID_UNTIL] = unix_ms_to_datum(claim->until_ms);
	values[COLUMN_DISPLACES] = CStringGetTextDatum(displaces);
	values[COLUMN_HOLDER_TERM] = Int32GetDatum(claim->term);
	values[COLUMN_LAYOUT_TERM] = Int32GetDatum(row->layout_term);
	values[COLUMN_KIND] = CStringGetTextDatum(kind_names[row->kind]);
	values[COLUMN_TOKEN_HASH] = token_hash_datum(&row->token_hash);
	values[COLUMN_RENEWED_AT] = unix_ms_to_datum(row->renewed_ms);
	values[COLUMN_EXPIRES_AT] = unix_ms_to_datum(row->expires_ms);
	values[COLUMN_GRANTOR] = UInt64GetDatum(row->coordinator_id);
	return heap_form_tuple(RelationGetDescr(table), values, nulls);
}

ScanKeyData
claim_tuple_key(int32 machine_id)
{
	ScanKeyData key;

	ScanKeyInit(&key, COLUMN_MACHINE_ID + 1, BTEqualStrategyNumber, F_INT4EQ,
				Int32GetDatum(machine_id));
	return key;
}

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

/* By the extension's schema, so that search_path has no say. */
static Oid
find_table(void)
{
	Oid schema = compat_extension_schema(get_extension_oid("idgen", true));

	return OidIsValid(schema) ? get_relname_relid("idgen_leases", schema)
							  : InvalidOid;
}

bool
claim_table_exists(void)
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
	if (!claim_tuple_fits(table))
		raise_table_altered();
	return table;
}

/* SnapshotSelf sees all that is committed, however old the transaction is. */
ClaimTable
claim_table_read(void)
{
	Relation table = open_table(AccessShareLock, true);
	ClaimTable result = {.version = claim_table_version};
	ClaimRows *rows = &result.rows;
	int capacity = 8;
	TableScanDesc scan;
	HeapTuple tuple;

	watched_table = RelationGetRelid(table);
	rows->items = palloc((Size) capacity * sizeof(ClaimRow));
	scan = table_beginscan_strat(table, SnapshotSelf, 0, NULL, true, false);
	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		if (rows->count == capacity)
		{
			capacity *= 2;
			rows->items =
				repalloc(rows->items, (Size) capacity * sizeof(ClaimRow));
		}
		rows->items[rows->count] = claim_tuple_read(table, tuple);
		rows->count += rows->items[rows->count].kind != KIND_HOLD;
		result.has_uncommitted_rows |= TransactionIdIsCurrentTransactionId(
			HeapTupleHeaderGetXmin(tuple->t_data));
	}
	table_endscan(scan);
	table_close(table, AccessShareLock);
	return result;
}

bool
claim_table_try_lock(void)
{
	Relation table = open_table(AccessShareLock, false);

	if (table != NULL)
		table_close(table, NoLock);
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

/*
 * CLUSTER on an index that we do not keep could lose a lease, and its machine
 * ID would then be lent twice.  So here an index is an error.
 */
Relation
claim_table_open_to_write(void)
{
	Relation table = open_table(RowExclusiveLock, true);

	report_indexes(table, ERROR);
	return table;
}

/* The row is kept from logical subscribers, which may not have this table. */
void
claim_table_insert(Relation table, HeapTuple tuple)
{
	heap_insert(table, tuple, GetCurrentCommandId(true), HEAP_INSERT_NO_LOGICAL,
				NULL);
}

void
claim_table_append(const ServerFacts *facts, const Choice *choice)
{
	Relation table = open_table(RowExclusiveLock, false);
	char name[HOLDER_TEXT_SIZE];

	/* Unlike the clock, this rises from each holder to the next. */
	int64 position_ms = Max(facts->now_ms, choice->floor_ms);
	ClaimRow row = {.name = name,
					.label = cluster_name[0] != '\0' ? cluster_name : NULL,
					.layout = facts->layout,
					.layout_term = choice->layout_term,
					.from_ms = position_ms - facts->layout.tick_ms,
					.expires_ms = FOREVER_MS};

	if (table == NULL)
		return;
	report_indexes(table, WARNING);

	holder_format(&facts->self, name);
	for (int i = 0; i < choice->new_rows.count; i++)
	{
		row.claim = choice->new_rows.items[i];
		row.kind = row.claim.leased ? KIND_MEMBER : KIND_EMBEDDED;
		claim_table_insert(table, claim_tuple_form(table, &row));
	}

	/* This is how the sessions of a standby hear of a new layout. */
	CacheInvalidateRelcache(table);
	table_close(table, NoLock);
}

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
	return IsLogicalWorker() && claim_tuple_fits(table) &&
		   claim_tuple_read(table, tuple).kind >= KIND_LEASE;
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
