/*
 * remote.c
 *	  The backend's half of getting tickets from the coordinator.  It takes them
 *	  from the cache, and waits for the keeper only if that is empty.  It makes
 *	  no connection itself: refill.c is the keeper's half.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/wait_event.h"

#include "snowflake/shared.h"
#include "tickets/tickets.h"
#include "util/clock.h"
#include "util/errors.h"

/* A waiting backend asks again this often, in case the keeper has died. */
#define POLL_MS 100

/*
 * One call's wait, which starts as zero.  It begins anew whenever a block
 * arrives and other backends use it up, because the keeper is then working.
 */
typedef struct Wait
{
	CacheHandle handle;
	uint64 first_attempt; /* the keeper's first since the wait began */
	uint64 blocks_fetched;
	int64 began_us; /* monotonic */
} Wait;

/* Returns false if the server has no coordinator. */
static bool
make_key(List *name, bool whole_blocks, CacheKey *key)
{
	uint64 coordinator_hash = shared_settings().coordinator_hash;
	const char *quoted;

	if (coordinator_hash == 0)
		return false;

	*key = (CacheKey){.database = MyDatabaseId,
					  .coordinator_hash = coordinator_hash,
					  .serves_whole_blocks = whole_blocks};
	quoted = NameListToQuotedString(name);
	quoted = pg_server_to_any(quoted, (int) strlen(quoted), PG_UTF8);
	if (strlcpy(key->name, quoted, sizeof(key->name)) >= sizeof(key->name))
		raise_too_long("sequence name", MAX_SEQUENCE_NAME_SIZE);
	return true;
}

static const char *
sequence_error_hint(int sqlstate)
{
	if (sqlstate == ERRCODE_INSUFFICIENT_PRIVILEGE)
		return "On the coordinator, grant the keeper's role USAGE on the "
			   "sequence and its schema.";
	if (sqlstate == ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED)
		return "On the coordinator, raise the sequence's MAXVALUE.";
	if (sqlstate == ERRCODE_FEATURE_NOT_SUPPORTED)
		return "The sequence must be in the coordinator's database, and that "
			   "must have the extension idgen.";
	return "The coordinator's database needs a sequence of that name that is "
		   "ascending, logged, NO CYCLE and CACHE 1.";
}

static void
raise_failure(List *name, const LeaseFailure *failure, bool is_sequence_error)
{
	ereport(
		ERROR,
		errcode(is_sequence_error ? failure->sqlstate
								  : lease_failure_class(failure)),
		errmsg("could not get tickets of sequence \"%s\" from the coordinator",
			   NameListToString(name)),
		errdetail("The last attempt failed: %s.", failure->message),
		errhint("%s", is_sequence_error ? sequence_error_hint(failure->sqlstate)
										: lease_failure_hint(failure)));
}

/* An attempt from before the wait does not count: its cause may be mended. */
static bool
has_failed(const Wait *wait, const RefillState *refill)
{
	return refill->failed_attempt >= wait->first_attempt;
}

/*
 * Marks the entry as awaited, unless an attempt has failed, and copies its
 * state.  Returns false if there is no need to wait: the entry has tickets by
 * now, or has gone to another sequence.
 */
static bool
request_refill(Wait *wait, CacheHandle handle, RefillState *seen)
{
	CacheEntry *entry = cache_lock(handle);
	bool is_empty;

	if (entry == NULL)
		return false;
	if (handle.entry != wait->handle.entry ||
		handle.generation != wait->handle.generation ||
		entry->refill.blocks_fetched != wait->blocks_fetched)
		*wait = (Wait){.handle = handle,
					   .first_attempt = entry->refill.attempts + 1,
					   .blocks_fetched = entry->refill.blocks_fetched,
					   .began_us = clock_monotonic_us()};

	is_empty = block_cache_is_empty(&entry->blocks);
	entry->refill.is_awaited |= is_empty && !has_failed(wait, &entry->refill);
	*seen = entry->refill;
	cache_unlock(entry);
	return is_empty;
}

static void
raise_if_timed_out(const Wait *wait, List *name, KeeperPresence keeper,
				   const RefillState *seen)
{
	int64 waited_us = clock_monotonic_us() - wait->began_us;
	LeaseFailure failure;

	if (!keeper_has_timed_out(keeper, waited_us))
		return;
	failure = refill_hit_lock_timeout(seen)
				  ? lease_failure(
						ERRCODE_LOCK_NOT_AVAILABLE,
						"another transaction keeps the sequence locked, or the "
						"last block still waits for a synchronous standby")
				  : keeper_timeout_failure();
	raise_failure(name, &failure, false);
}

/*
 * Waits for the keeper's next attempt, or for POLL_MS.  The caller must then
 * look in the cache again.  We prepare to sleep before we look at the entry, so
 * that a broadcast in between is not lost.
 */
static void
await_block(Wait *wait, List *name, CacheHandle handle)
{
	RefillState seen;

	ConditionVariablePrepareToSleep(cache_refill_ended());
	if (request_refill(wait, handle, &seen))
	{
		if (has_failed(wait, &seen))
			raise_failure(name, &seen.failure, seen.is_sequence_error);
		raise_if_timed_out(wait, name, keeper_wake(), &seen);
		(void) ConditionVariableTimedSleep(cache_refill_ended(), POLL_MS,
										   PG_WAIT_EXTENSION);
	}
	ConditionVariableCancelSleep();
	CHECK_FOR_INTERRUPTS();
}

bool
remote_ticket(List *name, CacheHandle *handle, int64_t *ticket)
{
	CacheKey key;
	Wait wait = {0};

	while (make_key(name, false, &key))
	{
		*handle = cache_open(&key);
		if (cache_take_ticket(*handle, ticket))
			return true;
		await_block(&wait, name, *handle);
	}
	return false;
}

bool
remote_block(List *name, TicketBlock *block)
{
	CacheKey key;
	Wait wait = {0};

	while (make_key(name, true, &key))
	{
		CacheHandle handle = cache_open(&key);
		CacheEntry *entry = cache_lock(handle);

		if (entry == NULL)
			continue;
		*block = block_cache_take_block(&entry->blocks);
		cache_unlock(entry);
		if (block->count > 0)
			return true;
		await_block(&wait, name, handle);
	}
	return false;
}
