/*
 * remote.c
 *	  The backend's half of getting tickets from the coordinator: it waits only
 *	  if the dispenser is empty.  keeper/supply.c is the other half.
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

/* A waiter asks again this often, as the keeper may have died. */
#define POLL_MS 100

/* One call's wait.  Starts as zero. */
typedef struct Wait
{
	DispenserHandle handle;
	uint64 first_attempt; /* an earlier one's failure may have been mended */
	uint64 deliveries;
	int64 began_us; /* or when others last got a block */
} Wait;

static bool
make_key(List *name, bool whole_blocks, DispenserKey *key)
{
	uint64 coordinator_hash = shared_settings().coordinator_hash;
	const char *quoted;

	if (coordinator_hash == 0)
		return false;

	*key = (DispenserKey){.coordinator_hash = coordinator_hash,
						  .serves_whole_blocks = whole_blocks};
	quoted = NameListToQuotedString(name);
	quoted = pg_server_to_any(quoted, (int) strlen(quoted), PG_UTF8);
	if (strlcpy(key->name, quoted, sizeof(key->name)) >= sizeof(key->name))
		raise_too_long("sequence name", MAX_SEQUENCE_NAME_SIZE);
	return true;
}

static const char *
verdict_hint(int sqlstate)
{
	if (sqlstate == ERRCODE_INSUFFICIENT_PRIVILEGE)
		return "On the coordinator, grant the keeper's role USAGE on the "
			   "sequence and its schema.";
	if (sqlstate == ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED)
		return "On the coordinator, raise the sequence's MAXVALUE.";
	return "The coordinator's database needs a sequence of that name that is "
		   "ascending, logged, NO CYCLE and CACHE 1.";
}

static void
raise_failure(List *name, const LeaseFailure *failure, bool is_verdict)
{
	ereport(
		ERROR,
		errcode(is_verdict ? failure->sqlstate : lease_failure_class(failure)),
		errmsg("could not get tickets of sequence \"%s\" from the coordinator",
			   NameListToString(name)),
		errdetail("The last attempt failed: %s.", failure->message),
		errhint("%s", is_verdict ? verdict_hint(failure->sqlstate)
								 : lease_failure_hint(failure)));
}

static bool
has_failed(const Wait *wait, const SupplyState *supply)
{
	return supply->failed_attempt >= wait->first_attempt;
}

/* Tells the keeper that we wait.  False if it is better to look again. */
static bool
ask(Wait *wait, DispenserHandle handle, SupplyState *seen)
{
	Dispenser *dispenser = dispenser_lock(handle);
	bool is_empty;

	if (dispenser == NULL)
		return false;
	if (handle.dispenser != wait->handle.dispenser ||
		handle.tenancy != wait->handle.tenancy ||
		dispenser->supply.deliveries != wait->deliveries)
		*wait = (Wait){.handle = handle,
					   .first_attempt = dispenser->supply.attempts + 1,
					   .deliveries = dispenser->supply.deliveries,
					   .began_us = clock_monotonic_us()};

	is_empty = block_cache_is_empty(&dispenser->cache);
	dispenser->supply.is_awaited |=
		is_empty && !has_failed(wait, &dispenser->supply);
	*seen = dispenser->supply;
	dispenser_unlock(dispenser);
	return is_empty;
}

static void
raise_if_out_of_patience(const Wait *wait, List *name, KeeperPresence keeper,
						 const SupplyState *seen)
{
	int64 waited_us = clock_monotonic_us() - wait->began_us;
	LeaseFailure failure;

	if (!keeper_has_timed_out(keeper, waited_us))
		return;
	failure = supply_is_locked_out(seen)
				  ? lease_failure(
						ERRCODE_LOCK_NOT_AVAILABLE,
						"another transaction keeps the sequence locked, or the "
						"last block still waits for a synchronous standby")
				  : keeper_timeout_failure();
	raise_failure(name, &failure, false);
}

/* Returns when it is worth looking again. */
static void
await_block(Wait *wait, List *name, DispenserHandle handle)
{
	SupplyState seen;

	ConditionVariablePrepareToSleep(dispenser_news());
	if (ask(wait, handle, &seen))
	{
		if (has_failed(wait, &seen))
			raise_failure(name, &seen.failure, seen.failure_is_verdict);
		raise_if_out_of_patience(wait, name, keeper_wake(), &seen);
		(void) ConditionVariableTimedSleep(dispenser_news(), POLL_MS,
										   PG_WAIT_EXTENSION);
	}
	ConditionVariableCancelSleep();
	CHECK_FOR_INTERRUPTS();
}

bool
remote_ticket(List *name, DispenserHandle *handle, int64_t *ticket)
{
	DispenserKey key;
	Wait wait = {0};

	while (make_key(name, false, &key))
	{
		*handle = dispenser_open(&key);
		if (dispenser_take(*handle, ticket))
			return true;
		await_block(&wait, name, *handle);
	}
	return false;
}

bool
remote_block(List *name, TicketBlock *block)
{
	DispenserKey key;
	Wait wait = {0};

	while (make_key(name, true, &key))
	{
		DispenserHandle handle = dispenser_open(&key);
		Dispenser *dispenser = dispenser_lock(handle);

		if (dispenser == NULL)
			continue;
		*block = block_cache_take_block(&dispenser->cache);
		dispenser_unlock(dispenser);
		if (block->count > 0)
			return true;
		await_block(&wait, name, handle);
	}
	return false;
}
