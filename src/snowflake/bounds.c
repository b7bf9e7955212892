/*
 * bounds.c
 *	  Keeps the bounds of running transactions in slots, and those of prepared
 *	  ones in the server's lock table.
 *
 * Each PGPROC has a slot, which names the transaction that wrote it.  Nobody
 * clears a slot: it counts for as long as the PGPROC names that transaction
 * too.  The server ends that in the same step that makes a commit visible,
 * whether or not the process has loaded idgen.  Parallel workers write their
 * leader's slot, and so neither their end nor a savepoint's needs any care.
 *
 * A prepared transaction outlives its process, and even the server.  So do its
 * locks.  PREPARE therefore takes a lock whose tag spells out the bound.
 * Reading the whole lock table would stall all sessions, so we do that only
 * once after each start, and keep a list of the tags.
 *
 * A slot's spinlock is held for a few instructions, and may be taken under the
 * generator's lock.  Under the list's lock, only the lock manager's own locks
 * are taken.
 */
#include "postgres.h"

#include "compat.h"

#include "access/parallel.h"
#include "access/twophase.h"
#include "access/xact.h"
#include "storage/proc.h"
#include "storage/spin.h"

#include "snowflake/bounds.h"
#include "util/named_memory.h"

/*
 * A session attaches when it prepares any transaction, and that must not fail
 * for want of a restart.  So a change of the structs needs a new name, besides
 * a new SHARED_VERSION.
 */
#define BOUNDS_NAME "idgen_bounds"

/*
 * The last field of the lock's tag, which pg_locks calls objsubid.  SQL's
 * advisory locks have 1 or 2 there, so no user can take or forge ours. Prepared
 * transactions keep the tag on disk, so never change it.
 */
#define BOUND_LOCK_CLASS 0x6964

typedef struct Slot
{
	slock_t mutex;
	int pid;
	LocalTransactionId lxid;
	int64 id;
} Slot;

/* The tags of all our locks, and perhaps of some that have been released. */
typedef struct LockList
{
	LWLock lock; /* is taken before any lock of the lock manager */
	bool has_recovered;
	int count;
	LOCKTAG tags[FLEXIBLE_ARRAY_MEMBER];
} LockList;

int64 published_bound = NO_BOUND;

/* The list comes first in shared memory, and the slots follow it. */
static LockList *lock_list;
static Slot *slots;

/* Any process can hold a lock while it prepares, even if that is to fail. */
static int
lock_list_capacity(void)
{
	return max_prepared_xacts > 0 ? max_prepared_xacts + MaxBackends : 0;
}

static Size
lock_list_size(void)
{
	return MAXALIGN(offsetof(LockList, tags) +
					(Size) lock_list_capacity() * sizeof(LOCKTAG));
}

static Slot *
slots_after(LockList *list)
{
	return (Slot *) ((char *) list + lock_list_size());
}

static void
initialize(void *memory)
{
	LockList *list = memory;

	LWLockInitialize(&list->lock, compat_new_tranche(BOUNDS_NAME));
	for (int i = 0; i < MaxBackends; i++)
		SpinLockInit(&slots_after(list)[i].mutex);
}

void
bounds_attach(void)
{
	LockList *list;

	if (lock_list != NULL)
		return;
	list = named_memory_find(
		BOUNDS_NAME, lock_list_size() + (Size) MaxBackends * sizeof(Slot),
		initialize);
	compat_register_tranche(&list->lock, BOUNDS_NAME);
	slots = slots_after(list);
	lock_list = list;
}

static Slot *
slot_of(const PGPROC *proc)
{
	return &slots[proc - ProcGlobal->allProcs];
}

void
bounds_publish(int64 id)
{
	const PGPROC *proc = IsParallelWorker() ? MyProc->lockGroupLeader : MyProc;
	LocalTransactionId lxid = compat_local_xid(proc);
	Slot *slot = slot_of(proc);

	SpinLockAcquire(&slot->mutex);
	if (slot->pid != proc->pid || slot->lxid != lxid || slot->id > id)
	{
		slot->pid = proc->pid;
		slot->lxid = lxid;
		slot->id = id;
	}
	SpinLockRelease(&slot->mutex);
	published_bound = id;
}

/*
 * We read the PGPROC without a lock.  If it has moved on to another transaction
 * meanwhile, that one's IDs come after the caller's reading of the generator.
 */
static Bound
bound_of_process(const PGPROC *proc)
{
	LocalTransactionId lxid = compat_local_xid(proc);
	Slot *slot = slot_of(proc);
	Bound bound = {.id = NO_BOUND};

	if (!LocalTransactionIdIsValid(lxid) || proc->databaseId != MyDatabaseId)
		return bound;

	SpinLockAcquire(&slot->mutex);
	if (slot->pid == proc->pid && slot->lxid == lxid)
		bound = (Bound){.id = slot->id, .pid = slot->pid};
	SpinLockRelease(&slot->mutex);
	return bound;
}

/*
 * Finds the transaction that has the lock, unless it is our own.  The lock
 * passes to a prepared transaction before its slot ceases to count, and is
 * released after its commit has become visible.
 */
static Bound
bound_of_lock(const LOCKTAG *tag)
{
	int count;
	VirtualTransactionId *owners = GetLockConflicts(tag, ExclusiveLock, &count);
	Bound bound = {.id = NO_BOUND};

	if (count > 0)
		bound = (Bound){.id = (int64) ((uint64) tag->locktag_field2 << 32 |
									   tag->locktag_field3),
						.prepared = owners[0]};
	pfree(owners);
	return bound;
}

/*
 * Returns the lowest bound that this database has in the list, and drops the
 * locks that have been released.  Hold the list's lock.
 */
static Bound
sweep_lock_list(void)
{
	Bound lowest = {.id = NO_BOUND};

	for (int i = lock_list->count - 1; i >= 0; i--)
	{
		LOCKTAG *tag = &lock_list->tags[i];
		Bound bound = bound_of_lock(tag);

		if (bound.id == NO_BOUND)
			*tag = lock_list->tags[--lock_list->count];
		else if (tag->locktag_field1 == MyDatabaseId && bound.id < lowest.id)
			lowest = bound;
	}
	return lowest;
}

/* Hold the list's lock. */
static void
add_to_lock_list(const LOCKTAG *tag)
{
	for (int i = 0; i < lock_list->count; i++)
	{
		if (memcmp(&lock_list->tags[i], tag, sizeof(LOCKTAG)) == 0)
			return;
	}
	if (lock_list->count == lock_list_capacity())
		(void) sweep_lock_list();
	if (lock_list->count == lock_list_capacity())
		elog(ERROR, "more bounds are locked than there can be transactions");
	lock_list->tags[lock_list->count++] = *tag;
}

/* Adds the locks from before a restart or promotion.  Hold the list's lock. */
static void
recover_lock_list(void)
{
	LockData *table = GetLockStatusData();

	for (int i = 0; i < table->nelements; i++)
	{
		const LOCKTAG *tag = &table->locks[i].locktag;

		if (tag->locktag_type == LOCKTAG_ADVISORY &&
			tag->locktag_field4 == BOUND_LOCK_CLASS)
			add_to_lock_list(tag);
	}
	lock_list->has_recovered = true;
}

/* Parallel workers may have drawn the IDs, so only the slot can tell. */
static void
move_bound_to_lock(void)
{
	LOCKTAG tag;
	int64 id;

	bounds_attach();
	id = bound_of_process(MyProc).id;
	if (id == NO_BOUND)
		return;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, (uint32) (id >> 32), (uint32) id,
						 BOUND_LOCK_CLASS);
	(void) LockAcquire(&tag, ShareLock, false, false);

	LWLockAcquire(&lock_list->lock, LW_EXCLUSIVE);
	add_to_lock_list(&tag);
	LWLockRelease(&lock_list->lock);
}

static void
on_transaction_event(XactEvent event, void *arg)
{
	published_bound = NO_BOUND;
	if (event == XACT_EVENT_PRE_PREPARE && max_prepared_xacts > 0)
		move_bound_to_lock();
}

void
bounds_init(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
}

static Bound
lowest_of_processes(void)
{
	Bound lowest = {.id = NO_BOUND};

	for (int i = 0; i < MaxBackends; i++)
	{
		Bound bound = bound_of_process(&ProcGlobal->allProcs[i]);

		if (bound.id < lowest.id)
			lowest = bound;
	}
	return lowest;
}

static Bound
lowest_of_locks(void)
{
	Bound lowest = {.id = NO_BOUND};

	if (max_prepared_xacts > 0)
	{
		LWLockAcquire(&lock_list->lock, LW_EXCLUSIVE);
		if (!lock_list->has_recovered)
			recover_lock_list();
		lowest = sweep_lock_list();
		LWLockRelease(&lock_list->lock);
	}
	return lowest;
}

/* A bound moves from a slot to a lock, so the locks must be read second. */
Bound
bounds_lowest(void)
{
	Bound running;
	Bound prepared;

	bounds_attach();
	running = lowest_of_processes();
	prepared = lowest_of_locks();
	return prepared.id < running.id ? prepared : running;
}

TransactionId
bound_prepared_xid(const Bound *bound)
{
	bool has_more;

	if (!VirtualTransactionIdIsValid(bound->prepared))
		return InvalidTransactionId;
	if (VirtualTransactionIdIsRecoveredPreparedXact(bound->prepared))
		return bound->prepared.localTransactionId;
	return TwoPhaseGetXidByVirtualXID(bound->prepared, &has_more);
}
