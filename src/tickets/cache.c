/*
 * cache.c
 *	  Keeps the cache of tickets in dynamic shared memory, which needs no
 *	  preloading.  It touches no sequence.  Losing an entry, to a restart or to
 *	  another sequence, only leaves a gap.
 *
 * Memory is allocated as databases and sequences come into use, and never
 * freed, so a pointer stays valid.  A dropped database's goes to the next one.
 */
#include "postgres.h"

#include "compat.h"

#include "common/hashfn.h"
#include "storage/dsm.h"
#include "utils/dsa.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "snowflake/shared.h"
#include "tickets/cache.h"
#include "tickets/standby.h"

#define TICKET_TRANCHE "idgen_tickets"

/* The area begins in the rest of the first segment, and adds more by itself. */
#define SEGMENT_SIZE ((size_t) 512 * 1024)
#define AREA_OFFSET	 MAXALIGN(sizeof(TicketCache))

/*
 * Raise SHARED_VERSION, in snowflake/shared.c, if one of these two structs or
 * CacheEntry changes.
 */
typedef struct TicketCache
{
	LWLock lock; /* protects "first" and each DatabaseCache's "oid" */
	dsa_pointer first;
	ConditionVariable refill_ended;
} TicketCache;

struct DatabaseCache
{
	Oid oid;
	dsa_pointer next;		 /* never changes */
	int cursors[PASS_COUNT]; /* only the keeper uses them */

	/*
	 * Protects the rest.  An entry's key and generation change only under both
	 * this lock and the entry's, so either is enough to read them.
	 */
	LWLock lock;
	int count;
	uint64 opens;
	uint32 hashes[CACHE_ENTRIES];
	uint64 last_opened[CACHE_ENTRIES];
	dsa_pointer entries[CACHE_ENTRIES];
};

static TicketCache *cache;
static dsa_area *area;

/* That of MyDatabaseId, once we have found it. */
static DatabaseCache *own;

static void
initialize(dsm_segment *segment)
{
	TicketCache *fresh = dsm_segment_address(segment);
	int tranche = compat_new_tranche(TICKET_TRANCHE);
	dsa_area *made;

	LWLockInitialize(&fresh->lock, tranche);
	fresh->first = InvalidDsaPointer;
	ConditionVariableInit(&fresh->refill_ended);

	made = dsa_create_in_place((char *) fresh + AREA_OFFSET,
							   SEGMENT_SIZE - AREA_OFFSET, tranche, segment);
	dsa_pin(made);
	dsa_detach(made);
}

/* The first backend to need the segment makes it, and pins it for good. */
static dsm_segment *
find_or_create_segment(void)
{
	dsm_handle handle;
	dsm_segment *segment;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	handle = pg_atomic_read_u32(&idgen_shared->ticket_segment);
	if (handle != 0)
		segment = dsm_attach(handle);
	else
	{
		segment = dsm_create(SEGMENT_SIZE, 0);
		initialize(segment);
		dsm_pin_segment(segment);
		pg_atomic_write_u32(&idgen_shared->ticket_segment,
							dsm_segment_handle(segment));
	}
	LWLockRelease(AddinShmemInitLock);

	if (segment == NULL)
		elog(ERROR, "could not attach to idgen's tickets");
	return segment;
}

static void
attach(void)
{
	MemoryContext caller_context;
	dsm_segment *segment;

	if (cache != NULL)
		return;
	shared_attach();
	segment = find_or_create_segment();

	caller_context = MemoryContextSwitchTo(TopMemoryContext);
	area = dsa_attach_in_place(
		(char *) dsm_segment_address(segment) + AREA_OFFSET, segment);
	MemoryContextSwitchTo(caller_context);
	dsa_pin_mapping(area);
	dsm_pin_mapping(segment);

	cache = dsm_segment_address(segment);
	compat_register_tranche(&cache->lock, TICKET_TRANCHE);
}

/* Spares the memory on a server that has never served a ticket. */
static bool
attach_if_present(void)
{
	shared_attach();
	if (pg_atomic_read_u32(&idgen_shared->ticket_segment) == 0)
		return false;
	attach();
	return true;
}

/* Gives NULL for InvalidDsaPointer, which ends the list. */
static DatabaseCache *
database_at(dsa_pointer pointer)
{
	return dsa_get_address(area, pointer);
}

static DatabaseCache *
first_database(void)
{
	dsa_pointer first;

	LWLockAcquire(&cache->lock, LW_SHARED);
	first = cache->first;
	LWLockRelease(&cache->lock);
	return database_at(first);
}

/* Returns NULL if there is none.  Hold the cache's lock. */
static DatabaseCache *
search_databases(Oid oid)
{
	DatabaseCache *database = database_at(cache->first);

	while (database != NULL && database->oid != oid)
		database = database_at(database->next);
	return database;
}

/* Sets "own", and returns false if this database has no cache yet. */
static bool
find_own(void)
{
	if (own == NULL && attach_if_present())
	{
		LWLockAcquire(&cache->lock, LW_SHARED);
		own = search_databases(MyDatabaseId);
		LWLockRelease(&cache->lock);
	}
	return own != NULL;
}

/* Returns a database that has a cache and has been dropped, or InvalidOid. */
static Oid
find_dropped_database(void)
{
	for (DatabaseCache *database = first_database(); database != NULL;
		 database = database_at(database->next))
	{
		Oid oid;

		LWLockAcquire(&cache->lock, LW_SHARED);
		oid = database->oid;
		LWLockRelease(&cache->lock);

		/* It may be newer than our view of the catalog. */
		InvalidateCatalogSnapshot();
		if (!SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(oid)))
			return oid;
	}
	return InvalidOid;
}

/* Hold the cache's lock exclusively. */
static DatabaseCache *
add_database(void)
{
	dsa_pointer pointer = dsa_allocate0(area, sizeof(DatabaseCache));
	DatabaseCache *database = database_at(pointer);

	LWLockInitialize(&database->lock, cache->lock.tranche);
	database->next = cache->first;
	cache->first = pointer;
	return database;
}

/* Sets "own" to a dropped database's cache, or else to a new one. */
static void
make_own(void)
{
	Oid dropped;

	attach();
	dropped = find_dropped_database();

	/* Since we looked, another backend may have made ours, or taken that. */
	LWLockAcquire(&cache->lock, LW_EXCLUSIVE);
	own = search_databases(MyDatabaseId);
	if (own == NULL)
	{
		own = search_databases(dropped);
		if (own == NULL)
			own = add_database();
		own->oid = MyDatabaseId;

		LWLockAcquire(&own->lock, LW_EXCLUSIVE);
		own->count = 0;
		LWLockRelease(&own->lock);
	}
	LWLockRelease(&cache->lock);
}

static CacheEntry *
own_entry(int index)
{
	return dsa_get_address(area, own->entries[index]);
}

static uint32
hash_key(const CacheKey *key)
{
	return hash_bytes((const uint8 *) key, sizeof(CacheKey));
}

/* Returns the entry's index, or -1.  Hold the database's lock. */
static int
search(const CacheKey *key, uint32 hash)
{
	for (int i = 0; i < own->count; i++)
	{
		if (own->hashes[i] == hash &&
			memcmp(&own_entry(i)->key, key, sizeof(CacheKey)) == 0)
			return i;
	}
	return -1;
}

/* A dropped database may have left the memory for it. */
static int
add_entry(void)
{
	if (!DsaPointerIsValid(own->entries[own->count]))
	{
		own->entries[own->count] = dsa_allocate0(area, sizeof(CacheEntry));
		LWLockInitialize(&own_entry(own->count)->lock, cache->lock.tranche);
	}
	return own->count++;
}

static int
oldest_entry(void)
{
	int oldest = 0;

	for (int i = 1; i < own->count; i++)
	{
		if (own->last_opened[i] < own->last_opened[oldest])
			oldest = i;
	}
	return oldest;
}

/* Gives the key an empty entry.  Hold the database's lock exclusively. */
static int
insert(const CacheKey *key, uint32 hash)
{
	int index = own->count < CACHE_ENTRIES ? add_entry() : oldest_entry();
	CacheEntry *entry = own_entry(index);

	LWLockAcquire(&entry->lock, LW_EXCLUSIVE);
	entry->generation++;
	entry->key = *key;
	entry->blocks = (BlockCache){0};
	entry->left_at = (SequenceState){0};
	entry->refill = (RefillState){0};
	LWLockRelease(&entry->lock);

	own->hashes[index] = hash;
	return index;
}

static CacheHandle
handle_of(int index)
{
	CacheEntry *entry = own_entry(index);

	return (CacheHandle){entry, entry->generation};
}

CacheHandle
cache_open(const CacheKey *key)
{
	uint32 hash = hash_key(key);
	CacheHandle handle;
	int index;

	if (!find_own())
		make_own();
	LWLockAcquire(&own->lock, LW_EXCLUSIVE);
	index = search(key, hash);
	if (index < 0)
		index = insert(key, hash);
	own->last_opened[index] = ++own->opens;
	handle = handle_of(index);
	LWLockRelease(&own->lock);
	return handle;
}

bool
cache_find(const CacheKey *key, CacheHandle *handle)
{
	uint32 hash = hash_key(key);
	int index;

	if (!find_own())
		return false;
	LWLockAcquire(&own->lock, LW_SHARED);
	index = search(key, hash);
	if (index >= 0)
		*handle = handle_of(index);
	LWLockRelease(&own->lock);
	return index >= 0;
}

bool
cache_take_ticket(CacheHandle handle, int64_t *ticket)
{
	CacheEntry *entry = cache_lock(handle);
	const BlockCache *blocks;
	XLogRecPtr lsn;
	bool taken;
	bool has_run_low;

	if (unlikely(entry == NULL))
		return false;
	blocks = &entry->blocks;
	taken = block_cache_take(&entry->blocks, ticket);
	has_run_low = blocks->current.count == blocks->low_count && taken &&
				  entry->key.coordinator_hash != 0;
	lsn = entry->left_at.logged_up_to;
	cache_unlock(entry);

	if (unlikely(has_run_low))
		(void) keeper_wake();
	if (taken)
		standby_await(lsn);
	return taken;
}

DatabaseCache *
cache_next_database(const DatabaseCache *previous)
{
	if (previous != NULL && DsaPointerIsValid(previous->next))
		return database_at(previous->next);
	return attach_if_present() ? first_database() : NULL;
}

int
cache_entry_count(DatabaseCache *database)
{
	int count;

	LWLockAcquire(&database->lock, LW_SHARED);
	count = database->count;
	LWLockRelease(&database->lock);
	return count;
}

CacheEntry *
cache_next_entry(DatabaseCache *database, RefillPass pass)
{
	int *cursor = &database->cursors[pass];
	dsa_pointer entry;

	LWLockAcquire(&database->lock, LW_SHARED);
	*cursor = *cursor + 1 < database->count ? *cursor + 1 : 0;
	entry = database->entries[*cursor];
	LWLockRelease(&database->lock);
	return dsa_get_address(area, entry);
}

ConditionVariable *
cache_refill_ended(void)
{
	return &cache->refill_ended;
}
