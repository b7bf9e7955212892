/*
 * cache.c
 *	  Keeps the cache of tickets in dynamic shared memory, which needs no
 *	  preloading.  It touches no sequence.  Losing an entry, to a restart or to
 *	  another sequence, only leaves a gap.
 */
#include "postgres.h"

#include "compat.h"

#include "common/hashfn.h"
#include "storage/dsm.h"

#include "snowflake/shared.h"
#include "tickets/cache.h"
#include "tickets/standby.h"

#define TICKET_TRANCHE "idgen_tickets"

/*
 * An entry's key and generation change only under both this lock and the
 * entry's, so either is enough to read them.  Raise SHARED_VERSION, in
 * snowflake/shared.c, if this struct or CacheEntry changes.
 */
typedef struct TicketCache
{
	LWLock lock; /* protects the next four fields */
	int count;
	uint64 opens;
	uint32 hashes[CACHE_ENTRIES];
	uint64 last_opened[CACHE_ENTRIES];

	ConditionVariable refill_ended;
	CacheEntry entries[CACHE_ENTRIES];
} TicketCache;

static TicketCache *cache;

static void
initialize(TicketCache *fresh)
{
	int tranche = compat_new_tranche(TICKET_TRANCHE);

	memset(fresh, 0, sizeof(TicketCache));
	LWLockInitialize(&fresh->lock, tranche);
	ConditionVariableInit(&fresh->refill_ended);
	for (int i = 0; i < CACHE_ENTRIES; i++)
		LWLockInitialize(&fresh->entries[i].lock, tranche);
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
		segment = dsm_create(sizeof(TicketCache), 0);
		initialize(dsm_segment_address(segment));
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
	dsm_segment *segment;

	if (cache != NULL)
		return;
	shared_attach();
	segment = find_or_create_segment();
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

static uint32
hash_key(const CacheKey *key)
{
	return hash_bytes((const uint8 *) key, sizeof(CacheKey));
}

/* Returns the entry's index, or -1.  Hold the cache's lock. */
static int
search(const CacheKey *key, uint32 hash)
{
	for (int i = 0; i < cache->count; i++)
	{
		if (cache->hashes[i] == hash &&
			memcmp(&cache->entries[i].key, key, sizeof(CacheKey)) == 0)
			return i;
	}
	return -1;
}

static int
choose_entry_to_use(void)
{
	int oldest = 0;

	if (cache->count < CACHE_ENTRIES)
		return cache->count++;
	for (int i = 1; i < CACHE_ENTRIES; i++)
	{
		if (cache->last_opened[i] < cache->last_opened[oldest])
			oldest = i;
	}
	return oldest;
}

/* Gives the key an empty entry.  Hold the cache's lock exclusively. */
static int
insert(const CacheKey *key, uint32 hash)
{
	int index = choose_entry_to_use();
	CacheEntry *entry = &cache->entries[index];

	LWLockAcquire(&entry->lock, LW_EXCLUSIVE);
	entry->generation++;
	entry->key = *key;
	entry->blocks = (BlockCache){0};
	entry->left_at = (SequenceState){0};
	entry->refill = (RefillState){0};
	LWLockRelease(&entry->lock);

	cache->hashes[index] = hash;
	return index;
}

static CacheHandle
handle_of(int index)
{
	CacheEntry *entry = &cache->entries[index];

	return (CacheHandle){entry, entry->generation};
}

CacheHandle
cache_open(const CacheKey *key)
{
	uint32 hash = hash_key(key);
	CacheHandle handle;
	int index;

	attach();
	LWLockAcquire(&cache->lock, LW_EXCLUSIVE);
	index = search(key, hash);
	if (index < 0)
		index = insert(key, hash);
	cache->last_opened[index] = ++cache->opens;
	handle = handle_of(index);
	LWLockRelease(&cache->lock);
	return handle;
}

bool
cache_find(const CacheKey *key, CacheHandle *handle)
{
	uint32 hash = hash_key(key);
	int index;

	if (!attach_if_present())
		return false;
	LWLockAcquire(&cache->lock, LW_SHARED);
	index = search(key, hash);
	if (index >= 0)
		*handle = handle_of(index);
	LWLockRelease(&cache->lock);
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

int
cache_entry_count(void)
{
	int count;

	if (!attach_if_present())
		return 0;
	LWLockAcquire(&cache->lock, LW_SHARED);
	count = cache->count;
	LWLockRelease(&cache->lock);
	return count;
}

CacheEntry *
cache_entry_at(int index)
{
	return &cache->entries[index];
}

ConditionVariable *
cache_refill_ended(void)
{
	return &cache->refill_ended;
}
