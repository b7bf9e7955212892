/*
 * coordinator.c
 *	  The SQL functions that make a database a coordinator, and their work on
 *	  idgen_leases.
 *
 * A machine ID is locked until commit, so that each request for it sees what
 * the one before has stored, whatever the isolation level.  Requests for other
 * machine IDs go on, also while that commit waits for a standby.  Locks are
 * taken in this order: the caller's, the layout's, a machine ID's, the hold's.
 */
#include "postgres.h"

#include "compat.h"

#include <sodium.h>

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "lease/coordinator_rules.h"
#include "snowflake/claim_table.h"
#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"
#include "util/clock.h"
#include "util/random.h"
#include "util/sql_function.h"

#define MAX_NAME_LENGTH 200
#define MAX_AVOID_COUNT 100000

/* Advisory locks, of kinds that pg_advisory_lock() cannot take. */
typedef enum Subject
{
	SUBJECT_CALLER = 0x1d01,
	SUBJECT_LAYOUT,
	SUBJECT_MACHINE_ID
} Subject;

/* A row that a coordinator wrote, and so may replace. */
typedef struct Entry
{
	int32 machine_id; /* NO_MACHINE_ID for the hold */
	ItemPointerData tid;
} Entry;

/* One call's view of the table. */
typedef struct TableAccess
{
	Relation relation;
	LeaseTable table;
	Entry *entries;
	int entry_count;
} TableAccess;

static LOCKTAG
tag_of(const TableAccess *access, Subject subject, uint32 key)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, RelationGetRelid(access->relation),
						 key, (uint16) subject);
	return tag;
}

static bool
lock(const TableAccess *access, Subject subject, uint32 key, bool wait)
{
	LOCKTAG tag = tag_of(access, subject, key);

	return LockAcquire(&tag, ExclusiveLock, false, !wait) !=
		   LOCKACQUIRE_NOT_AVAIL;
}

static void
unlock_machine_id(const TableAccess *access, int32 machine_id)
{
	LOCKTAG tag = tag_of(access, SUBJECT_MACHINE_ID, (uint32) machine_id);

	if (machine_id != NO_MACHINE_ID)
		LockRelease(&tag, ExclusiveLock, false);
}

static void
set_for_transaction(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_LOCAL, true, 0, false);
}

/* A lease that a failover forgot could be given out twice. */
static void
insist_on_durable_commit(void)
{
	if (synchronous_commit < SYNCHRONOUS_COMMIT_ON)
		set_for_transaction("synchronous_commit", "on");

	/* Only a warning tells that the wait for the standby was cancelled. */
	if (client_min_messages > WARNING)
		set_for_transaction("client_min_messages", "warning");
}

/* A restore of any kind changes the server's identity or the table's. */
static uint64
identify_coordinator(Relation relation)
{
	return hash_combine64(identity_of_server().server,
						  (uint64) MyDatabaseId << 32 |
							  RelationGetRelid(relation)) |
		   1;
}

static TableAccess
open_table(void)
{
	TableAccess access = {.relation = claim_table_open_to_write()};
	LeaseTable *table = &access.table;
	StateFile *file = palloc(sizeof(StateFile));
	Layout layout = shared_settings().layout;

	insist_on_durable_commit();
	*file = state_file_peek(&layout);
	file->layout = layout;

	table->file = file;
	table->coordinator_id = identify_coordinator(access.relation);
	table->opened_ms = shared_coordinator_start_ms(table->coordinator_id);
	table->allocate = palloc0;
	random_fill(&table->random, sizeof(table->random));
	return access;
}

static void
add_row(TableAccess *access, HeapTuple tuple)
{
	LeaseTable *table = &access->table;
	ClaimRow row = claim_tuple_read(access->relation, tuple);

	if (row.kind == KIND_LEASE || row.kind == KIND_HOLD)
		access->entries[access->entry_count++] = (Entry){
			row.kind == KIND_HOLD ? NO_MACHINE_ID : row.claim.machine_id,
			tuple->t_self};

	if (row.kind != KIND_HOLD)
		table->rows.items[table->rows.count++] = row;
	else if (row.expires_ms > table->hold.expires_ms)
		table->hold = row;
}

/* Not SnapshotSelf, which can miss both versions of a row being renewed. */
static void
read_table(TableAccess *access)
{
	LeaseTable *table = &access->table;
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan =
		table_beginscan_strat(access->relation, snapshot, 0, NULL, true, false);
	Size capacity = LEASE_ROWS_KEPT;
	HeapTuple tuple;

	table->rows = (ClaimRows){palloc(capacity * sizeof(ClaimRow)), 0};
	table->hold = (ClaimRow){0};
	access->entries = palloc(capacity * sizeof(Entry));
	access->entry_count = 0;

	for (Size seen = 0;
		 (tuple = heap_getnext(scan, ForwardScanDirection)) != NULL; seen++)
	{
		if (seen == capacity)
		{
			capacity *= 2;
			table->rows.items =
				repalloc(table->rows.items, capacity * sizeof(ClaimRow));
			access->entries =
				repalloc(access->entries, capacity * sizeof(Entry));
		}
		add_row(access, tuple);
	}
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	table->now_ms = clock_wall_ms();
}

static bool
has_any_row(Relation relation, Snapshot snapshot, int32 machine_id)
{
	ScanKeyData key = claim_tuple_key(machine_id);
	TableScanDesc scan =
		table_beginscan_strat(relation, snapshot, 1, &key, true, false);
	bool found = heap_getnext(scan, ForwardScanDirection) != NULL;

	table_endscan(scan);
	return found;
}

/*
 * Is our copy of the table still right about this machine ID?  Each change
 * replaces all of its rows, and our statement's snapshot keeps their TIDs from
 * being reused, so it is enough to see that one of them is still there.
 */
static bool
is_unchanged(const TableAccess *access, int32 machine_id)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TupleTableSlot *slot = table_slot_create(access->relation, NULL);
	Entry *entry = NULL;
	bool unchanged;

	for (int i = 0; i < access->entry_count; i++)
	{
		if (access->entries[i].machine_id == machine_id)
			entry = &access->entries[i];
	}
	unchanged = entry != NULL
					? table_tuple_fetch_row_version(access->relation,
													&entry->tid, snapshot, slot)
					: !has_any_row(access->relation, snapshot, machine_id);
	ExecDropSingleTupleTableSlot(slot);
	UnregisterSnapshot(snapshot);
	return unchanged;
}

/* An update is HOT, so the table stays small even if it is never vacuumed. */
static void
replace_entries(const TableAccess *access, const ClaimRow *row)
{
	HeapTuple tuple = claim_tuple_form(access->relation, row);
	bool is_stored = false;

	for (int i = 0; i < access->entry_count; i++)
	{
		Entry *entry = &access->entries[i];

		if (entry->machine_id != row->claim.machine_id)
			continue;
		if (is_stored)
			simple_heap_delete(access->relation, &entry->tid);
		else
			compat_heap_update(access->relation, &entry->tid, tuple);
		is_stored = true;
	}
	if (!is_stored)
		claim_table_insert(access->relation, tuple);
	CommandCounterIncrement();
}

static void
store_hold(TableAccess *access, int64 until_ms, bool may_shorten)
{
	LeaseTable *table = &access->table;
	ClaimRow hold;

	lock(access, SUBJECT_MACHINE_ID, (uint32) NO_MACHINE_ID, true);
	read_table(access);
	hold = lease_hold_row(table, &table->file->layout, until_ms);
	if (may_shorten || table->hold.expires_ms < until_ms)
		replace_entries(access, &hold);
}

static void
avoid(LeaseRequest *request, int32 machine_id)
{
	int32 *list = array_grow(palloc0, request->avoid, request->avoid_count, 1,
							 sizeof(int32));

	list[request->avoid_count++] = machine_id;
	request->avoid = list;
}

/*
 * Handles the request again and again, until it is refused or its row is for a
 * machine ID that we have locked and whose rows are up to date.
 */
static LeaseChange
handle_under_lock(TableAccess *access, LeaseRequest *request)
{
	bool has_clock = request->clock_ms != 0;
	bool layout_is_locked = false;
	int32 locked = NO_MACHINE_ID;

	for (;;)
	{
		LeaseChange change;
		int32 wanted;

		CHECK_FOR_INTERRUPTS();
		read_table(access);
		if (!has_clock)
			request->clock_ms = access->table.now_ms;
		change = lease_table_handle(&access->table, request);
		wanted = change.row.claim.machine_id;
		if (change.result != LEASE_OK ||
			(wanted == locked && (layout_is_locked || !change.sets_layout)))
			return change;

		unlock_machine_id(access, locked);
		locked = NO_MACHINE_ID;
		if (change.sets_layout && !layout_is_locked)
			layout_is_locked = lock(access, SUBJECT_LAYOUT, 0, true);
		else if (lock(access, SUBJECT_MACHINE_ID, (uint32) wanted,
					  !change.is_free_pick))
			locked = wanted;
		else
			avoid(request, wanted);

		if (locked != NO_MACHINE_ID && compat_snapshots_keep_tids() &&
			is_unchanged(access, locked))
			return change;
	}
}

/* A retry must find what its first try wrote, even if that is still running. */
static void
wait_for_earlier_try(const TableAccess *access, const LeaseRequest *request)
{
	uint32 key = request->holder_chose_token
					 ? hash_bytes(request->next_token.bytes, TOKEN_SIZE)
					 : hash_bytes((const uint8 *) request->name,
								  (int) strlen(request->name));

	lock(access, SUBJECT_CALLER, key, true);
}

/*
 * Stores the change in the caller's transaction, which will commit durably.  A
 * clock of 0 in the request stands for the coordinator's.  Also gives the copy
 * of the table that the change was based on.
 */
static LeaseChange
handle_and_store(LeaseRequest *request, LeaseTable *table)
{
	TableAccess access = open_table();
	bool is_acquiring =
		request->kind == REQUEST_ACQUIRE || request->kind == REQUEST_RECLAIM;
	LeaseChange change;

	if (is_acquiring)
		wait_for_earlier_try(&access, request);
	change = handle_under_lock(&access, request);
	*table = access.table;

	if (change.result == LEASE_OK)
	{
		replace_entries(&access, &change.row);
		if (change.hold_until_ms > Max(table->hold.expires_ms, table->now_ms))
			store_hold(&access, change.hold_until_ms, false);

		/* Sessions that issue IDs in this database must see a new holder. */
		if (is_acquiring)
			CacheInvalidateRelcache(access.relation);
	}
	table_close(access.relation, NoLock);
	return change;
}

/* Keeps new leases back for so long from now.  Returns the end. */
static int64
hold_new_leases(int64 duration_ms)
{
	TableAccess access = open_table();
	int64 until_ms = clock_wall_ms() + duration_ms;

	store_hold(&access, until_ms, true);
	table_close(access.relation, NoLock);
	return until_ms;
}

static void
raise_held(const LeaseTable *table, int32 machine_id, const ClaimRow *row)
{
	const char *holder = row->name != NULL ? row->name : "unknown";
	const char *detail;

	if (row->label != NULL)
		holder = psprintf("\"%s\" (%s)", row->label, holder);
	if (row->claim.until_ms == FOREVER_MS)
		detail = psprintf("Its holder, %s, has it for good.", holder);
	else if (row->expires_ms > table->now_ms)
		detail = psprintf("Its holder, %s, has it until %s unless it renews.",
						  holder, unix_ms_to_cstring(row->expires_ms));
	else
		detail = psprintf("It has been used up to %s.",
						  unix_ms_to_cstring(row->claim.until_ms));

	ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
			errmsg("machine ID %d is leased to another holder", machine_id),
			errdetail_internal("%s", detail),
			errhint("Try again when that lease has ended, or ask for another "
					"machine ID."));
}

static void
raise_none_free(const LeaseRequest *request)
{
	MachineRange range =
		layout_automatic_range(&request->layout, request->region);

	ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
			request->region != ANY_REGION
				? errmsg("region %d is full", request->region)
				: errmsg("the fleet is full"),
			errdetail("Each of its machine IDs, %d to %d, is or may be in use.",
					  range.first, range.last),
			errhint("Try again when a lease has ended, or use another region "
					"or a layout with more machine IDs."));
}

static void
raise_if_refused(const LeaseTable *table, const LeaseRequest *request,
				 const LeaseChange *change)
{
	if (change->result == LEASE_CLOCK_OFF)
		ereport(
			ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
			errmsg("the holder's clock is too far from the coordinator's"),
			errdetail("It is %.0f s %s, and may be off by up to %d s.",
					  (double) llabs(request->clock_ms - table->now_ms) / 1000,
					  request->clock_ms > table->now_ms ? "ahead" : "behind",
					  MAX_CLOCK_SKEW_MS / 1000),
			errhint("Correct the clock that is wrong."));

	if (change->result == LEASE_OTHER_LAYOUT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the holder's layout differs from the fleet's"),
				errdetail("The coordinator's leases are under \"%s\".",
						  layout_to_cstring(&change->row.layout)),
				errhint("Use that layout. To change the fleet's, set "
						"idgen.layout on the coordinator and call "
						"idgen_accept_layout() there."));

	if (change->result == LEASE_UNKNOWN_TOKEN)
		ereport(ERROR, errcode(ERRCODE_IDGEN_NO_SUCH_LEASE),
				errmsg("no lease has this token"),
				errdetail("The lease was released or has gone to another "
						  "holder, or its token was replaced."),
				errhint("Stop stamping IDs, and acquire a new lease."));

	if (change->result == LEASE_ON_HOLD)
		ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
				errmsg("the coordinator is holding back new leases"),
				errdetail("It was restored or has lost leases, and their "
						  "holders have until %s to come back.",
						  unix_ms_to_cstring(change->hold_until_ms)),
				errhint("Try again then."));

	if (change->result == LEASE_HELD)
		raise_held(table, request->machine_id, &change->row);
	if (change->result == LEASE_NONE_FREE)
		raise_none_free(request);
}

static void
raise_bad_argument(const char *name, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for argument \"%s\"", name),
			errdetail_internal("%s", detail),
			errhint("Correct the argument, and call again."));
}

static Datum
required(FunctionCallInfo fcinfo, int index, const char *name)
{
	if (PG_ARGISNULL(index))
		raise_bad_argument(name, "It must not be null.");
	return PG_GETARG_DATUM(index);
}

static const char *
read_name(Datum datum, const char *name)
{
	const text *value = DatumGetTextPP(datum);

	if (VARSIZE_ANY_EXHDR(value) == 0 ||
		VARSIZE_ANY_EXHDR(value) > MAX_NAME_LENGTH)
		raise_bad_argument(
			name, psprintf("It must have 1 to %d bytes.", MAX_NAME_LENGTH));
	return text_to_cstring(value);
}

static int64
read_duration(Datum datum, const char *name, int least_ms)
{
	const Interval *interval = DatumGetIntervalP(datum);
	double days = (double) interval->month * DAYS_PER_MONTH + interval->day;
	double ms = days * SECS_PER_DAY * 1000 + (double) interval->time / 1000;

	if (ms < least_ms || ms > LEASE_MAX_TTL_MS)
		raise_bad_argument(
			name, psprintf("It must be from %d s to 1 day.", least_ms / 1000));
	return (int64) ms;
}

/* 0 stands for none, so the instant of 1970 itself reads as the next. */
static int64
optional_time(FunctionCallInfo fcinfo, int index)
{
	int64 unix_ms;

	if (PG_ARGISNULL(index))
		return 0;
	unix_ms = timestamptz_to_unix_ms(PG_GETARG_TIMESTAMPTZ(index));
	return unix_ms != 0 ? unix_ms : 1;
}

/* Null and -1 both leave the choice to the coordinator. */
static int32
optional_field(FunctionCallInfo fcinfo, int index, const char *name, int bits)
{
	int32 value = PG_ARGISNULL(index) ? -1 : PG_GETARG_INT32(index);

	if (value < -1 || value > max_of_bits(bits))
		raise_bad_argument(name, psprintf("The layout allows 0 to %d, not %d.",
										  (int) max_of_bits(bits), value));
	return value;
}

static void
read_avoid(ArrayType *array, LeaseRequest *request)
{
	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	Datum *items;
	int32 *machine_ids;

	if (count > MAX_AVOID_COUNT || array_contains_nulls(array))
		raise_bad_argument("avoid",
						   psprintf("It may list up to %d machine IDs, and no "
									"null.",
									MAX_AVOID_COUNT));

	deconstruct_array(array, INT4OID, sizeof(int32), true, TYPALIGN_INT, &items,
					  NULL, &count);
	machine_ids = palloc((Size) count * sizeof(int32));
	for (int i = 0; i < count; i++)
		machine_ids[i] = DatumGetInt32(items[i]);
	request->avoid = machine_ids;
	request->avoid_count = count;
}

/* Everyone may read the table, so it holds only the hashes of tokens. */
static Token
hash_token(Datum token)
{
	Token hash;

	crypto_generichash(hash.bytes, TOKEN_SIZE, DatumGetUUIDP(token)->data,
					   UUID_LEN, NULL, 0);
	return hash;
}

static Datum
make_token(void)
{
	pg_uuid_t *token = palloc(sizeof(pg_uuid_t));

	random_fill(token->data, UUID_LEN);
	return UUIDPGetDatum(token);
}

static Datum
reply_or_raise(FunctionCallInfo fcinfo, LeaseRequest *request, Datum token)
{
	Datum values[4];
	bool nulls[lengthof(values)] = {false};
	LeaseTable table;
	LeaseChange change = handle_and_store(request, &table);

	raise_if_refused(&table, request, &change);

	values[0] = Int32GetDatum(change.row.claim.machine_id);
	values[1] = token;
	values[2] = unix_ms_to_datum(change.row.from_ms);
	values[3] = unix_ms_to_datum(change.row.claim.until_ms);
	return row_result(fcinfo, lengthof(values), values, nulls);
}

SQL_FUNCTION(idgen_lease_acquire);
Datum
idgen_lease_acquire(PG_FUNCTION_ARGS)
{
	LeaseRequest request = {.holder_chose_token = !PG_ARGISNULL(6)};
	const Layout *layout = &request.layout;
	Datum token = PG_ARGISNULL(6) ? make_token() : PG_GETARG_DATUM(6);

	PreventCommandIfReadOnly("idgen_lease_acquire()");
	request.name = read_name(required(fcinfo, 0, "holder"), "holder");
	request.layout = layout_from_datum(required(fcinfo, 1, "layout"));
	if (layout->machine_bits == 0)
		raise_bad_argument("layout", "It has no machine bits.");
	request.ttl_ms =
		read_duration(required(fcinfo, 2, "ttl"), "ttl", LEASE_MIN_TTL_MS);

	/* As with the settings, a machine ID overrides the region. */
	request.machine_id =
		optional_field(fcinfo, 4, "machine_id", layout->machine_bits);
	request.region =
		request.machine_id != NO_MACHINE_ID
			? ANY_REGION
			: optional_field(fcinfo, 3, "region", layout->region_bits);

	request.clock_ms = optional_time(fcinfo, 5);
	request.next_token = hash_token(token);
	if (!PG_ARGISNULL(7))
		request.label = read_name(PG_GETARG_DATUM(7), "label");
	if (!PG_ARGISNULL(8))
		read_avoid(PG_GETARG_ARRAYTYPE_P(8), &request);
	request.held_until_ms = optional_time(fcinfo, 9);
	if (request.held_until_ms != 0 && request.machine_id == NO_MACHINE_ID)
		raise_bad_argument("held_until", "It needs a machine_id.");

	request.kind =
		request.held_until_ms != 0 ? REQUEST_RECLAIM : REQUEST_ACQUIRE;
	return reply_or_raise(fcinfo, &request, token);
}

SQL_FUNCTION(idgen_lease_renew);
Datum
idgen_lease_renew(PG_FUNCTION_ARGS)
{
	Datum token = required(fcinfo, 0, "token");
	bool forever = !PG_ARGISNULL(4) && PG_GETARG_BOOL(4);
	LeaseRequest request = {.kind = forever ? REQUEST_LEAVE : REQUEST_RENEW,
							.token = hash_token(token),
							.clock_ms = optional_time(fcinfo, 2)};

	PreventCommandIfReadOnly("idgen_lease_renew()");
	if (!PG_ARGISNULL(1))
		request.ttl_ms =
			read_duration(PG_GETARG_DATUM(1), "ttl", LEASE_MIN_TTL_MS);
	if (!PG_ARGISNULL(3))
	{
		token = PG_GETARG_DATUM(3);
		request.next_token = hash_token(token);
	}
	return reply_or_raise(fcinfo, &request, token);
}

/* An unknown token is no error here, so that a retry is none. */
SQL_FUNCTION(idgen_lease_release);
Datum
idgen_lease_release(PG_FUNCTION_ARGS)
{
	LeaseRequest request = {.kind = REQUEST_RELEASE,
							.token = hash_token(required(fcinfo, 0, "token")),
							.last_id =
								PG_ARGISNULL(1) ? -1 : PG_GETARG_INT64(1)};
	LeaseTable table;

	PreventCommandIfReadOnly("idgen_lease_release()");
	if (!PG_ARGISNULL(1) && request.last_id < 0)
		raise_bad_argument("last_id", "It must not be negative.");
	PG_RETURN_BOOL(handle_and_store(&request, &table).result == LEASE_OK);
}

SQL_FUNCTION(idgen_lease_hold);
Datum
idgen_lease_hold(PG_FUNCTION_ARGS)
{
	PreventCommandIfReadOnly("idgen_lease_hold()");
	return unix_ms_to_datum(
		hold_new_leases(read_duration(PG_GETARG_DATUM(0), "duration", 0)));
}
