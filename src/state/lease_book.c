/*
 * lease_book.c
 *	  Carries out the coordinator's rulings on idgen_leases.
 *
 * A machine ID is locked until commit, so that each ruling on it sees the one
 * before, whatever the isolation level.  Calls on other machine IDs go on, also
 * while that commit waits for a standby.  Locks are taken in this order: the
 * caller's, the layout's, a machine ID's, the hold's.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/clock.h"
#include "base/random.h"
#include "state/identity.h"
#include "state/lease_book.h"
#include "state/lease_table.h"
#include "state/lease_tuple.h"
#include "state/state_file.h"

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
	ItemPointerData place;
} Entry;

/* One call's view of the table. */
typedef struct Sitting
{
	Relation table;
	Book book;
	Entry *entries;
	int entry_count;
} Sitting;

static LOCKTAG
tag_of(const Sitting *sitting, Subject subject, uint32 key)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, RelationGetRelid(sitting->table),
						 key, (uint16) subject);
	return tag;
}

static bool
lock(const Sitting *sitting, Subject subject, uint32 key, bool wait)
{
	LOCKTAG tag = tag_of(sitting, subject, key);

	return LockAcquire(&tag, ExclusiveLock, false, !wait) !=
		   LOCKACQUIRE_NOT_AVAIL;
}

static void
unlock_machine_id(const Sitting *sitting, int32 machine_id)
{
	LOCKTAG tag = tag_of(sitting, SUBJECT_MACHINE_ID, (uint32) machine_id);

	if (machine_id != NO_MACHINE_ID)
		LockRelease(&tag, ExclusiveLock, false);
}

static void
set_for_transaction(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_LOCAL, true, 0, false);
}

/* A lease that a failover forgot could be granted twice. */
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
identify_grantor(Relation table)
{
	return hash_combine64(identity_of_server().server,
						  (uint64) MyDatabaseId << 32 |
							  RelationGetRelid(table)) |
		   1;
}

static Sitting
open_sitting(void)
{
	Sitting sitting = {.table = lease_table_open_to_write()};
	Book *book = &sitting.book;
	Record *record = palloc(sizeof(Record));
	Layout layout = shared_settings().layout;

	insist_on_durable_commit();
	*record = state_file_peek(&layout);
	record->layout = layout;

	book->record = record;
	book->grantor = identify_grantor(sitting.table);
	book->opened_ms = shared_first_call_ms(book->grantor);
	book->allocate = palloc0;
	random_fill(&book->random, sizeof(book->random));
	return sitting;
}

static void
add_row(Sitting *sitting, HeapTuple tuple)
{
	Book *book = &sitting->book;
	LeaseRow row = lease_tuple_read(sitting->table, tuple);

	if (row.kind == KIND_LEASE || row.kind == KIND_HOLD)
		sitting->entries[sitting->entry_count++] = (Entry){
			row.kind == KIND_HOLD ? NO_MACHINE_ID : row.claim.machine_id,
			tuple->t_self};

	if (row.kind != KIND_HOLD)
		book->rows.items[book->rows.count++] = row;
	else if (row.expires_ms > book->hold.expires_ms)
		book->hold = row;
}

/* Not SnapshotSelf, which can miss both versions of a row being renewed. */
static void
read_book(Sitting *sitting)
{
	Book *book = &sitting->book;
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan =
		table_beginscan_strat(sitting->table, snapshot, 0, NULL, true, false);
	Size capacity = LEASE_ROWS_KEPT;
	HeapTuple tuple;

	book->rows = (LeaseRows){palloc(capacity * sizeof(LeaseRow)), 0};
	book->hold = (LeaseRow){0};
	sitting->entries = palloc(capacity * sizeof(Entry));
	sitting->entry_count = 0;

	for (Size seen = 0;
		 (tuple = heap_getnext(scan, ForwardScanDirection)) != NULL; seen++)
	{
		if (seen == capacity)
		{
			capacity *= 2;
			book->rows.items =
				repalloc(book->rows.items, capacity * sizeof(LeaseRow));
			sitting->entries =
				repalloc(sitting->entries, capacity * sizeof(Entry));
		}
		add_row(sitting, tuple);
	}
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	book->now_ms = clock_wall_ms();
}

static bool
has_any_row(Relation table, Snapshot snapshot, int32 machine_id)
{
	ScanKeyData key = lease_tuple_key(machine_id);
	TableScanDesc scan =
		table_beginscan_strat(table, snapshot, 1, &key, true, false);
	bool found = heap_getnext(scan, ForwardScanDirection) != NULL;

	table_endscan(scan);
	return found;
}

/*
 * Is the book still right about this machine ID?  A ruling replaces all of its
 * entries, and our statement's snapshot keeps their places from being reused.
 */
static bool
is_unchanged(const Sitting *sitting, int32 machine_id)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TupleTableSlot *slot = table_slot_create(sitting->table, NULL);
	Entry *entry = NULL;
	bool unchanged;

	for (int i = 0; i < sitting->entry_count; i++)
	{
		if (sitting->entries[i].machine_id == machine_id)
			entry = &sitting->entries[i];
	}
	unchanged = entry != NULL
					? table_tuple_fetch_row_version(
						  sitting->table, &entry->place, snapshot, slot)
					: !has_any_row(sitting->table, snapshot, machine_id);
	ExecDropSingleTupleTableSlot(slot);
	UnregisterSnapshot(snapshot);
	return unchanged;
}

/* An update is HOT, so the table stays small even if it is never vacuumed. */
static void
replace_entries(const Sitting *sitting, const LeaseRow *row)
{
	HeapTuple tuple = lease_tuple_form(sitting->table, row);
	bool is_stored = false;

	for (int i = 0; i < sitting->entry_count; i++)
	{
		Entry *entry = &sitting->entries[i];

		if (entry->machine_id != row->claim.machine_id)
			continue;
		if (is_stored)
			simple_heap_delete(sitting->table, &entry->place);
		else
			compat_heap_update(sitting->table, &entry->place, tuple);
		is_stored = true;
	}
	if (!is_stored)
		lease_table_insert(sitting->table, tuple);
	CommandCounterIncrement();
}

static void
store_hold(Sitting *sitting, int64 until_ms, bool may_shorten)
{
	Book *book = &sitting->book;
	LeaseRow hold;

	lock(sitting, SUBJECT_MACHINE_ID, (uint32) NO_MACHINE_ID, true);
	read_book(sitting);
	hold = grant_hold(book, &book->record->layout, until_ms);
	if (may_shorten || book->hold.expires_ms < until_ms)
		replace_entries(sitting, &hold);
}

static void
avoid(Petition *petition, int32 machine_id)
{
	int32 *list = array_grow(palloc0, petition->avoid, petition->avoid_count, 1,
							 sizeof(int32));

	list[petition->avoid_count++] = machine_id;
	petition->avoid = list;
}

/* Rules until the ruling is on a machine ID that is locked and up to date. */
static Ruling
rule_under_lock(Sitting *sitting, Judge judge, Petition *petition)
{
	bool has_clock = petition->clock_ms != 0;
	bool layout_is_locked = false;
	int32 locked = NO_MACHINE_ID;

	for (;;)
	{
		Ruling ruling;
		int32 wanted;

		CHECK_FOR_INTERRUPTS();
		read_book(sitting);
		if (!has_clock)
			petition->clock_ms = sitting->book.now_ms;
		ruling = judge(&sitting->book, petition);
		wanted = ruling.row.claim.machine_id;
		if (ruling.finding != FINDING_GRANTED ||
			(wanted == locked && (layout_is_locked || !ruling.settles_layout)))
			return ruling;

		unlock_machine_id(sitting, locked);
		locked = NO_MACHINE_ID;
		if (ruling.settles_layout && !layout_is_locked)
			layout_is_locked = lock(sitting, SUBJECT_LAYOUT, 0, true);
		else if (lock(sitting, SUBJECT_MACHINE_ID, (uint32) wanted,
					  !ruling.is_free_pick))
			locked = wanted;
		else
			avoid(petition, wanted);

		if (locked != NO_MACHINE_ID && compat_snapshots_keep_places() &&
			is_unchanged(sitting, locked))
			return ruling;
	}
}

/* A retry must find what its first try wrote, even if that is still running. */
static void
wait_for_earlier_try(const Sitting *sitting, const Petition *petition)
{
	uint32 key = petition->holder_chose_token
					 ? hash_bytes(petition->token.bytes, TOKEN_SIZE)
					 : hash_bytes((const uint8 *) petition->name,
								  (int) strlen(petition->name));

	lock(sitting, SUBJECT_CALLER, key, true);
}

Ruling
lease_book_rule(Judge judge, Petition *petition, Book *book)
{
	Sitting sitting = open_sitting();
	Ruling ruling;

	if (judge == grant_acquire)
		wait_for_earlier_try(&sitting, petition);
	ruling = rule_under_lock(&sitting, judge, petition);
	*book = sitting.book;

	if (ruling.finding == FINDING_GRANTED)
	{
		replace_entries(&sitting, &ruling.row);
		if (ruling.hold_until_ms > Max(book->hold.expires_ms, book->now_ms))
			store_hold(&sitting, ruling.hold_until_ms, false);

		/* Sessions that issue IDs in this database must see a new holder. */
		if (judge == grant_acquire)
			CacheInvalidateRelcache(sitting.table);
	}
	table_close(sitting.table, NoLock);
	return ruling;
}

int64
lease_book_hold(int64 duration_ms)
{
	Sitting sitting = open_sitting();
	int64 until_ms = clock_wall_ms() + duration_ms;

	store_hold(&sitting, until_ms, true);
	table_close(sitting.table, NoLock);
	return until_ms;
}
