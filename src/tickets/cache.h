/*
 * cache.h
 *	  The tickets that a server has in hand: one dispenser for each sequence,
 *	  which all backends share.
 */
#ifndef IDGEN_TICKETS_CACHE_H
#define IDGEN_TICKETS_CACHE_H

#include "storage/condition_variable.h"
#include "storage/lwlock.h"

#include "lease/lease.h"
#include "tickets/block.h"

#define DISPENSER_COUNT		   1024
#define MAX_SEQUENCE_NAME_SIZE 255

/* Compared as bytes: it has no padding, and what is unused is zero. */
typedef struct DispenserKey
{
	/* A sequence on this server... */
	Oid database;
	Oid sequence;

	/* ...or on a coordinator, by its quoted name in UTF-8. */
	uint64 coordinator_hash;
	char name[MAX_SEQUENCE_NAME_SIZE + 1];
	uint64 serves_whole_blocks;
} DispenserKey;

/* What backends and the keeper tell each other. */
typedef struct SupplyState
{
	bool is_awaited;
	uint64 attempts;	   /* begun */
	uint64 failed_attempt; /* the last one, if it failed; otherwise 0 */
	uint64 deliveries;
	LeaseFailure failure;
	bool failure_is_verdict; /* on the sequence, not on the connection */
	int64 failed_at_us;		 /* monotonic */
	uint64 attended_in_round;
} SupplyState;

/* That does not count as a failed attempt: nextval() would wait too. */
static inline bool
supply_is_locked_out(const SupplyState *supply)
{
	return supply->failure.sqlstate == ERRCODE_LOCK_NOT_AVAILABLE;
}

typedef struct Dispenser
{
	LWLock lock;	/* for all the rest */
	uint64 tenancy; /* changes when it goes to another sequence */
	BlockCache cache;
	SequenceState left_at; /* a local sequence, after our last block */
	SupplyState supply;
	DispenserKey key;
} Dispenser;

typedef struct DispenserHandle
{
	Dispenser *dispenser;
	uint64 tenancy;
} DispenserHandle;

/* If there is none, makes one, in place of the one that was longest unused. */
extern DispenserHandle dispenser_open(const DispenserKey *key);
extern bool dispenser_find(const DispenserKey *key, DispenserHandle *handle);

/* Gives NULL, and holds no lock, if it has gone to another sequence. */
static inline Dispenser *
dispenser_lock(DispenserHandle handle)
{
	LWLockAcquire(&handle.dispenser->lock, LW_EXCLUSIVE);
	if (likely(handle.dispenser->tenancy == handle.tenancy))
		return handle.dispenser;
	LWLockRelease(&handle.dispenser->lock);
	return NULL;
}

static inline void
dispenser_unlock(Dispenser *dispenser)
{
	LWLockRelease(&dispenser->lock);
}

/* Wakes the keeper if that leaves a coordinator's block half used. */
extern bool dispenser_take(DispenserHandle handle, int64_t *ticket);

/* For the keeper.  The count never falls. */
extern int dispenser_count(void);
extern Dispenser *dispenser_at(int index);

/* Broadcast after each of the keeper's attempts. */
extern ConditionVariable *dispenser_news(void);

#endif
