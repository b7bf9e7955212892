/*
 * cache.h
 *	  The tickets that a server has yet to serve: a cache in shared memory with
 *	  one entry for each sequence.  Each database has entries of its own, for
 *	  the coordinator's sequences too, so that none can push out or use up the
 *	  blocks of another.
 *
 * The order of locks is: the lock on a local sequence, the lock on taking its
 * blocks (both in local.c), the LWLock of a database's cache, and one entry's
 * LWLock.  Waits for an LWLock cannot be cancelled and are not checked for
 * deadlock.  So under those two, nothing waits for more than shared memory: a
 * sequence's page is read, and the coordinator is called, with neither held.
 *
 * An entry can go to another sequence whenever its lock is not held.  So a
 * backend keeps a handle, which cache_lock() checks each time.
 */
#ifndef IDGEN_TICKETS_CACHE_H
#define IDGEN_TICKETS_CACHE_H

#include "storage/condition_variable.h"
#include "storage/lwlock.h"

#include "lease/lease.h"
#include "tickets/block.h"

#define CACHE_ENTRIES		   1024 /* for each database */
#define MAX_SEQUENCE_NAME_SIZE 255

/* Compared as bytes: it has no padding, and what is unused is zero. */
typedef struct CacheKey
{
	Oid database;

	/* A sequence in that database... */
	Oid sequence;

	/* ...or on a coordinator, by its quoted name in UTF-8. */
	uint64 coordinator_hash;
	char name[MAX_SEQUENCE_NAME_SIZE + 1];
	uint64 serves_whole_blocks;
} CacheKey;

/* What backends and the keeper tell each other about a remote sequence. */
typedef struct RefillState
{
	bool is_awaited;	   /* a backend is waiting for a block */
	uint64 attempts;	   /* how many the keeper has begun */
	uint64 failed_attempt; /* the last one's number if it failed, or 0 */
	uint64 blocks_fetched;
	LeaseFailure failure;	  /* of the last attempt */
	bool is_sequence_error;	  /* the sequence is at fault, not the link */
	int64 failed_at_us;		  /* monotonic */
	uint64 checked_in_period; /* see KeeperTurn */
} RefillState;

/*
 * Did the last attempt give up on a lock on the coordinator?  That does not
 * count as a failed attempt, because nextval() would wait for the lock too.
 */
static inline bool
refill_hit_lock_timeout(const RefillState *refill)
{
	return refill->failure.sqlstate == ERRCODE_LOCK_NOT_AVAILABLE;
}

typedef struct CacheEntry
{
	LWLock lock;	   /* protects the other fields */
	uint64 generation; /* changes when it goes to another sequence */
	BlockCache blocks;
	SequenceState left_at; /* a local sequence, after our last block */
	RefillState refill;
	CacheKey key;
} CacheEntry;

typedef struct CacheHandle
{
	CacheEntry *entry;
	uint64 generation;
} CacheHandle;

/*
 * Finds the key's entry, or makes one.  If this database has all its entries,
 * that replaces the one that it opened longest ago, whose tickets become a gap.
 * Hold no entry's lock.
 */
extern CacheHandle cache_open(const CacheKey *key);

/* Finds the key's entry, or returns false.  Hold no entry's lock. */
extern bool cache_find(const CacheKey *key, CacheHandle *handle);

/* Locks the entry, or gives NULL if it has gone to another sequence. */
static inline CacheEntry *
cache_lock(CacheHandle handle)
{
	LWLockAcquire(&handle.entry->lock, LW_EXCLUSIVE);
	if (likely(handle.entry->generation == handle.generation))
		return handle.entry;
	LWLockRelease(&handle.entry->lock);
	return NULL;
}

static inline void
cache_unlock(CacheEntry *entry)
{
	LWLockRelease(&entry->lock);
}

/*
 * Takes a ticket, or returns false if the entry has none or has gone to another
 * sequence.  Wakes the keeper when a coordinator's block is half used, and
 * waits for any synchronous standby to have a local one.  It does not look at
 * the sequence: see local_ticket().
 */
extern bool cache_take_ticket(CacheHandle handle, int64_t *ticket);

/* One database's entries.  It is never freed, but can go to another. */
typedef struct DatabaseCache DatabaseCache;

/* The keeper goes through a database's entries for each of these. */
typedef enum RefillPass
{
	PASS_AWAITED, /* blocks that a backend is waiting for */
	PASS_AHEAD,	  /* any other work */
	PASS_COUNT
} RefillPass;

/*
 * For the keeper: gives the databases in turn, round and round, or NULL if
 * there are none.  Pass NULL to begin.
 */
extern DatabaseCache *cache_next_database(const DatabaseCache *previous);
extern int cache_entry_count(DatabaseCache *database);

/*
 * The same for a database's entries, of which it must have had one.  Each pass
 * goes on from where it last was.  Take the lock of an entry before reading it.
 */
extern CacheEntry *cache_next_entry(DatabaseCache *database, RefillPass pass);

/* Broadcast after each of the keeper's attempts. */
extern ConditionVariable *cache_refill_ended(void);

#endif
