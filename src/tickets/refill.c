/*
 * refill.c
 *	  The keeper's half of getting tickets from the coordinator.  It refills the
 *	  cache's entries over a connection of its own, and empties those whose
 *	  sequence has been dropped or altered.
 *
 * No lock is held during a call, so backends go on serving from an entry while
 * its next block is fetched.  A block enters the cache only after the
 * coordinator has committed it.  If the answer is lost, the block is never
 * served, and only leaves a gap.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "lease/calls.h"
#include "tickets/tickets.h"
#include "util/clock.h"
#include "util/errors.h"

/* The name goes as hexadecimal, which no client encoding can alter. */
#define SQL_NAME "pg_catalog.convert_from(pg_catalog.decode($1, 'hex'), 'UTF8')"

#define SQL_FIND_SEQUENCE                                                      \
	"SELECT pg_catalog.pg_relation_filenode(pg_catalog.to_regclass(" SQL_NAME  \
	"))"

/*
 * lock_timeout keeps one locked sequence from holding up the others, or the
 * lease.  synchronous_commit makes ticket_block_local() wait for a synchronous
 * standby.  On a coordinator with idgen 0.1.0, only the commit waits.  If that
 * wait is cancelled the commit still succeeds, and only a warning tells us, so
 * client_min_messages must let it through.
 *
 * A commit's wait goes on after we have hung up.  The advisory lock, whose key
 * is this keeper's own, makes our retries time out behind it, where each would
 * otherwise leave one more backend waiting on the coordinator.
 */
#define SQL_TAKE_BLOCK                                                         \
	"WITH asked AS MATERIALIZED (SELECT " SQL_NAME " AS name, "                \
	"pg_catalog.set_config('lock_timeout', '100ms', true), "                   \
	"pg_catalog.set_config('synchronous_commit', 'on', true), "                \
	"pg_catalog.set_config('client_min_messages', 'warning', true), "          \
	"pg_catalog.pg_advisory_xact_lock(%lld)) "                                 \
	"SELECT pg_catalog.pg_relation_filenode(pg_catalog.to_regclass(name)), "   \
	"pg_catalog.lower(block), pg_catalog.upper(block) "                        \
	"FROM asked, %s.ticket_block_local(name) block"

/* Renewing the lease matters more, so a pass ends after this long. */
#define TURN_US 100000

/* Keep an idle connection this long, or each small block would cost one. */
#define LINGER_US USECS_PER_SEC

/* The pause after a failure: if a backend is waiting, and if none is. */
#define PAUSE_US 50000
#define RETRY_US USECS_PER_SEC

typedef struct RefillRequest
{
	CacheHandle handle;
	char name[MAX_SEQUENCE_NAME_SIZE + 1];
	bool wants_check; /* is the sequence still that of the cached blocks? */
	bool wants_block;
} RefillRequest;

typedef struct RefillResult
{
	bool knows_filenode;
	uint32 filenode;
	TicketBlock block;
	LeaseFailure failure;
	bool is_sequence_error; /* see blames_sequence() */
} RefillResult;

static Coordinator coordinator;
static uint64 connected_to_hash;
static int64 last_call_us;

/*
 * Runs a query on a sequence's quoted name in UTF-8, and returns its row, or
 * NULL if it fails.  The first column is the filenode, which comes out as 0 if
 * there is no such sequence.
 */
static char **
ask_of_sequence(const char *sql, const char *name, uint32 *filenode)
{
	const char *parameter = hex_text(palloc0, name, strlen(name));
	char **row = coordinator_ask(&coordinator, sql, 1, &parameter);

	if (row != NULL)
		*filenode = atooid(row[0]);
	return row;
}

static bool
coordinator_take_block(const char *name, uint32 *filenode, TicketBlock *block)
{
	char **row =
		ask_of_sequence(psprintf(SQL_TAKE_BLOCK, (long long) MyStartTimestamp,
								 coordinator.schema),
						name, filenode);

	if (row == NULL)
		return false;
	block->end = pg_strtoint64(row[2]);
	block->count = block->end - pg_strtoint64(row[1]);
	return true;
}

static void
refill_disconnect(void)
{
	coordinator_disconnect(&coordinator);
}

static bool
connect_if_needed(const KeeperTurn *turn)
{
	coordinator.remote.timeout_ms = turn->timeout_ms;
	coordinator.remote.wait = turn->wait;
	coordinator.remote.allocate = palloc0;
	if (coordinator.remote.connection != NULL)
		return true;
	if (!coordinator_connect(&coordinator, turn->conninfo))
		return false;
	connected_to_hash = turn->coordinator_hash;
	return true;
}

/* Will the same call fail in the same way until someone mends the sequence? */
static bool
blames_sequence(int sqlstate)
{
	int category = ERRCODE_TO_CATEGORY(sqlstate);

	return category == ERRCODE_DATA_EXCEPTION ||
		   category == ERRCODE_INVALID_SCHEMA_NAME ||
		   category == ERRCODE_FEATURE_NOT_SUPPORTED ||
		   sqlstate == ERRCODE_IDGEN_OPERATOR ||
		   (category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION &&
			sqlstate != ERRCODE_UNDEFINED_FUNCTION);
}

static RefillResult
call_coordinator(const KeeperTurn *turn, const RefillRequest *request)
{
	const Remote *remote = &coordinator.remote;
	RefillResult result = {0};
	bool is_connected = connect_if_needed(turn);
	bool succeeded = is_connected;

	if (succeeded && coordinator.is_portable)
		succeeded = remote_fail(&coordinator.remote, "0A000",
								"the coordinator has the portable edition "
								"of idgen, which gives no tickets");

	/* A separate call, so that we learn the filenode even if no block comes. */
	if (succeeded && request->wants_check)
		succeeded = result.knows_filenode =
			ask_of_sequence(SQL_FIND_SEQUENCE, request->name,
							&result.filenode) != NULL;
	if (succeeded && request->wants_block)
		succeeded = coordinator_take_block(request->name, &result.filenode,
										   &result.block);
	last_call_us = clock_monotonic_us();
	if (succeeded)
		return result;

	result.failure = lease_failure(remote_errcode(remote), remote->error);
	result.is_sequence_error =
		is_connected && blames_sequence(remote_errcode(remote));
	if (!result.is_sequence_error &&
		remote_errcode(remote) != ERRCODE_LOCK_NOT_AVAILABLE)
		refill_disconnect();
	return result;
}

/*
 * Decides what to ask the coordinator for this entry, and returns false if
 * nothing.  An entry is checked once in each KeeperTurn.period, and gets a
 * block if a backend waits or it has run low.  Hold the entry's lock.
 */
static bool
make_request(CacheEntry *entry, const KeeperTurn *turn, RefillPass pass,
			 RefillRequest *request)
{
	RefillState *refill = &entry->refill;
	int64 since_failure_us = clock_monotonic_us() - refill->failed_at_us;
	bool is_new_period = refill->checked_in_period != turn->period;
	bool may_retry = since_failure_us >= RETRY_US &&
					 (is_new_period || !refill->is_sequence_error);

	if (entry->key.coordinator_hash != turn->coordinator_hash ||
		since_failure_us < PAUSE_US ||
		(!refill->is_awaited && (pass == PASS_AWAITED || !may_retry)))
		return false;

	request->wants_check =
		is_new_period && !block_cache_is_empty(&entry->blocks);
	request->wants_block =
		refill->is_awaited ||
		(block_cache_is_low(&entry->blocks) && entry->blocks.filenode != 0 &&
		 !entry->key.serves_whole_blocks);
	if (!request->wants_check && !request->wants_block)
		return false;

	refill->attempts++;
	request->handle = (CacheHandle){entry, entry->generation};
	memcpy(request->name, entry->key.name, sizeof(request->name));
	return true;
}

/* Hold the entry's lock. */
static void
store_result(CacheEntry *entry, const RefillResult *result, uint64 period)
{
	RefillState *refill = &entry->refill;
	int sqlstate = result->failure.sqlstate;

	if (result->block.count > 0)
	{
		block_cache_add(&entry->blocks, result->filenode, result->block);
		refill->blocks_fetched++;
	}
	else if (sqlstate == ERRCODE_UNDEFINED_TABLE)
		block_cache_set_filenode(&entry->blocks, 0);
	else if (result->knows_filenode)
		block_cache_set_filenode(&entry->blocks, result->filenode);

	/* A backend that still has to wait sets this again. */
	refill->is_awaited = false;
	refill->failure = result->failure;
	refill->is_sequence_error = result->is_sequence_error;
	if (sqlstate == 0 || result->is_sequence_error)
		refill->checked_in_period = period;
	if (sqlstate != 0)
		refill->failed_at_us = clock_monotonic_us();
	refill->failed_attempt = sqlstate != 0 && !refill_hit_lock_timeout(refill)
								 ? refill->attempts
								 : 0;
}

/* Returns whether there was anything to do. */
static bool
refill_entry(CacheEntry *entry, const KeeperTurn *turn, RefillPass pass)
{
	bool was_connected = coordinator.remote.connection != NULL;
	RefillRequest request;
	RefillResult result;
	bool has_request;

	LWLockAcquire(&entry->lock, LW_EXCLUSIVE);
	has_request = make_request(entry, turn, pass, &request);
	cache_unlock(entry);
	if (!has_request)
		return false;

	result = call_coordinator(turn, &request);

	/*
	 * The connection may have gone stale while idle, or a reload interrupted
	 * the call.  Neither means that the coordinator is down, so report no
	 * failure to the backends, and try again.
	 */
	if (coordinator.remote.connection == NULL &&
		(was_connected || turn->should_stop()))
		return true;

	if (cache_lock(request.handle) != NULL)
	{
		store_result(entry, &result, turn->period);
		cache_unlock(entry);
	}
	ConditionVariableBroadcast(cache_refill_ended());
	return true;
}

/* Serves the next of the database's entries that needs it, if there is one. */
static bool
refill_database(DatabaseCache *database, const KeeperTurn *turn,
				RefillPass pass)
{
	for (int left = cache_entry_count(database); left > 0; left--)
	{
		if (refill_entry(cache_next_entry(database, pass), turn, pass))
			return true;
	}
	return false;
}

/*
 * Gives each database one call, however many it has asked for.  It goes on from
 * where the last such pass ended, so that none starves another.
 */
static bool
refill_databases(const KeeperTurn *turn, RefillPass pass)
{
	static DatabaseCache *cursors[PASS_COUNT];
	int64 ends_us = clock_monotonic_us() + TURN_US;
	DatabaseCache *first = cache_next_database(cursors[pass]);
	DatabaseCache *database = first;
	bool has_worked = false;

	if (first == NULL)
		return false;
	do
	{
		cursors[pass] = database;
		if (refill_database(database, turn, pass))
		{
			has_worked = true;
			if (clock_monotonic_us() >= ends_us || turn->should_stop())
				break;
		}
		database = cache_next_database(database);
	} while (database != first);
	return has_worked;
}

/*
 * Serves waiting backends first.  While the coordinator cannot be reached, each
 * call costs a timeout, so nothing is fetched ahead of need.
 */
static bool
refill_run(const KeeperTurn *turn)
{
	bool has_worked;

	if (connected_to_hash != turn->coordinator_hash ||
		clock_monotonic_us() - last_call_us > LINGER_US)
		refill_disconnect();

	has_worked = refill_databases(turn, PASS_AWAITED);
	if (!turn->is_cut_off && !turn->should_stop())
		has_worked |= refill_databases(turn, PASS_AHEAD);
	return has_worked;
}

const KeeperJob ticket_refill_job = {.run = refill_run,
									 .disconnect = refill_disconnect};
