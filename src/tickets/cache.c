/*
 * cache.c
 *	  Keeps the dispensers in dynamic shared memory, which needs no preloading.
 *	  Losing one, to a restart or to another sequence, only leaves a gap.
 */
#include "postgres.h"

#include "compat.h"

#include "common/hashfn.h"
#include "storage/dsm.h"

#include "snowflake/shared.h"
#include "tickets/cache.h"

#define TICKET_TRANCHE "idgen_tickets"

/* SHARED_VERSION covers this too. */
typedef struct DispenserTable
{
	LWLock lock; /* for the keys and these arrays; comes before a dispenser's */
	int count;
	uint64 opens;
	uint32 hashes[DISPENSER_COUNT];
	uint64 last_opened[DISPENSER_COUNT];

	ConditionVariable news;
	Dispenser dispensers[DISPENSER_COUNT];
} DispenserTable;

static DispenserTable *table;

static void
initialize(DispenserTable *fresh)
{
	int tranche = compat_new_tranche(TICKET_TRANCHE);

	memset(fresh, 0, sizeof(DispenserTable));
	LWLockInitialize(&fresh->lock, tranche);
	ConditionVariableInit(&fresh->news);
	for (int i = 0; i < DISPENSER_COUNT; i++)
		LWLockInitialize(&fresh->dispensers[i].lock, tranche);
}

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
		segment = dsm_create(sizeof(DispenserTable), 0);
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

	if (table != NULL)
		return;
	shared_attach();
	segment = find_or_create_segment();
	dsm_pin_mapping(segment);
	table = dsm_segment_address(segment);
	compat_register_tranche(&table->lock, TICKET_TRANCHE);
}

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
hash_key(const DispenserKey *key)
{
	return hash_bytes((const uint8 *) key, sizeof(DispenserKey));
}

static int
search(const DispenserKey *key, uint32 hash)
{
	for (int i = 0; i < table->count; i++)
	{
		if (table->hashes[i] == hash &&
			memcmp(&table->dispensers[i].key, key, sizeof(DispenserKey)) == 0)
			return i;
	}
	return -1;
}

static int
make_room(void)
{
	int oldest = 0;

	if (table->count < DISPENSER_COUNT)
		return table->count++;
	for (int i = 1; i < DISPENSER_COUNT; i++)
	{
		if (table->last_opened[i] < table->last_opened[oldest])
			oldest = i;
	}
	return oldest;
}

static int
insert(const DispenserKey *key, uint32 hash)
{
	int index = make_room();
	Dispenser *dispenser = &table->dispensers[index];

	LWLockAcquire(&dispenser->lock, LW_EXCLUSIVE);
	dispenser->tenancy++;
	dispenser->key = *key;
	dispenser->cache = (BlockCache){0};
	dispenser->left_at = (SequenceState){0};
	dispenser->supply = (SupplyState){0};
	LWLockRelease(&dispenser->lock);

	table->hashes[index] = hash;
	return index;
}

static DispenserHandle
handle_of(int index)
{
	Dispenser *dispenser = &table->dispensers[index];

	return (DispenserHandle){dispenser, dispenser->tenancy};
}

DispenserHandle
dispenser_open(const DispenserKey *key)
{
	uint32 hash = hash_key(key);
	DispenserHandle handle;
	int index;

	attach();
	LWLockAcquire(&table->lock, LW_EXCLUSIVE);
	index = search(key, hash);
	if (index < 0)
		index = insert(key, hash);
	table->last_opened[index] = ++table->opens;
	handle = handle_of(index);
	LWLockRelease(&table->lock);
	return handle;
}

bool
dispenser_find(const DispenserKey *key, DispenserHandle *handle)
{
	uint32 hash = hash_key(key);
	int index;

	if (!attach_if_present())
		return false;
	LWLockAcquire(&table->lock, LW_SHARED);
	index = search(key, hash);
	if (index >= 0)
		*handle = handle_of(index);
	LWLockRelease(&table->lock);
	return index >= 0;
}

bool
dispenser_take(DispenserHandle handle, int64_t *ticket)
{
	Dispenser *dispenser = dispenser_lock(handle);
	const BlockCache *cache;
	bool taken;
	bool has_run_low;

	if (unlikely(dispenser == NULL))
		return false;
	cache = &dispenser->cache;
	taken = block_cache_take(&dispenser->cache, ticket);
	has_run_low = cache->current.count == cache->low_count && taken &&
				  dispenser->key.coordinator_hash != 0;
	dispenser_unlock(dispenser);

	if (unlikely(has_run_low))
		(void) keeper_wake();
	return taken;
}

int
dispenser_count(void)
{
	int count;

	if (!attach_if_present())
		return 0;
	LWLockAcquire(&table->lock, LW_SHARED);
	count = table->count;
	LWLockRelease(&table->lock);
	return count;
}

Dispenser *
dispenser_at(int index)
{
	return &table->dispensers[index];
}

ConditionVariable *
dispenser_news(void)
{
	return &table->news;
}
