/*
 * refill.c
 *	  Refills dispensers from the coordinator, and empties those whose sequence
 *	  has been dropped or altered.
 *
 * No lock is held during a call.  A block whose answer is lost is never served,
 * and so only leaves a gap.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "lease/calls.h"
#include "tickets/tickets.h"
#include "util/clock.h"
#include "util/errors.h"

/* In hexadecimal, so that the connection's encoding does not matter. */
#define SQL_NAME "pg_catalog.convert_from(pg_catalog.decode($1, 'hex'), 'UTF8')"

#define SQL_FIND_SEQUENCE                                                      \
	"SELECT pg_catalog.pg_relation_filenode(pg_catalog.to_regclass(" SQL_NAME  \
	"))"

/*
 * One locked sequence must not hold up the others, or the lease.  Only a
 * warning tells that the wait for a standby was cancelled.  That wait outlasts
 * our connection, so a lock that is this keeper's keeps retries from piling up.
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

/* The lease comes first, so we go back to it this often. */
#define TURN_US 100000

/* Small blocks should not cost a connection each. */
#define LINGER_US USECS_PER_SEC

/* After a failure: for a caller who waits, and for other work. */
#define PAUSE_US 50000
#define RETRY_US USECS_PER_SEC

typedef struct Order
{
	DispenserHandle handle;
	char name[MAX_SEQUENCE_NAME_SIZE + 1];
	bool wants_check;
	bool wants_block;
} Order;

typedef struct Delivery
{
	bool knows_source;
	uint32 source;
	TicketBlock block;
	LeaseFailure failure;
	bool failure_is_verdict;
} Delivery;

static Coordinator coordinator;
static uint64 connected_to_hash;
static int64 last_call_us;

/* Gives NULL if the call fails.  The first column is the sequence's file. */
static char **
ask_of_sequence(const char *sql, const char *name, uint32 *source)
{
	const char *parameter = hex_text(name, strlen(name));
	char **row;

	if (!remote_library()->query(&coordinator.remote, sql, 1, &parameter, &row))
		return NULL;
	if (row == NULL)
		elog(ERROR, "the coordinator returned no row");
	*source = atooid(row[0]);
	return row;
}

static bool
coordinator_find_sequence(const char *name, uint32 *source)
{
	return ask_of_sequence(SQL_FIND_SEQUENCE, name, source) != NULL;
}

static bool
coordinator_take_block(const char *name, uint32 *source, TicketBlock *block)
{
	char **row =
		ask_of_sequence(psprintf(SQL_TAKE_BLOCK, (long long) MyStartTimestamp,
								 coordinator.schema),
						name, source);

	if (row == NULL)
		return false;
	block->end = pg_strtoint64(row[2]);
	block->count = block->end - pg_strtoint64(row[1]);
	return true;
}

static void
supply_disconnect(void)
{
	coordinator_disconnect(&coordinator);
}

static bool
connect_if_needed(const KeeperTurn *terms)
{
	coordinator.remote.timeout_ms = terms->timeout_ms;
	coordinator.remote.should_stop = terms->should_stop;
	if (coordinator.remote.connection != NULL)
		return true;
	if (!coordinator_connect(&coordinator, terms->conninfo))
		return false;
	connected_to_hash = terms->coordinator_hash;
	return true;
}

/* Will the same call fail in the same way until someone mends the sequence? */
static bool
is_verdict(int sqlstate)
{
	int category = ERRCODE_TO_CATEGORY(sqlstate);

	return category == ERRCODE_DATA_EXCEPTION ||
		   category == ERRCODE_INVALID_SCHEMA_NAME ||
		   category == ERRCODE_FEATURE_NOT_SUPPORTED ||
		   sqlstate == ERRCODE_IDGEN_OPERATOR ||
		   (category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION &&
			sqlstate != ERRCODE_UNDEFINED_FUNCTION);
}

static Delivery
call_coordinator(const KeeperTurn *terms, const Order *order)
{
	const Remote *remote = &coordinator.remote;
	Delivery delivery = {0};
	bool is_connected = connect_if_needed(terms);
	bool succeeded = is_connected;

	/* Apart, so that we learn the source even if it gives us no block. */
	if (succeeded && order->wants_check)
		succeeded = delivery.knows_source =
			coordinator_find_sequence(order->name, &delivery.source);
	if (succeeded && order->wants_block)
		succeeded = coordinator_take_block(order->name, &delivery.source,
										   &delivery.block);
	last_call_us = clock_monotonic_us();
	if (succeeded)
		return delivery;

	delivery.failure = lease_failure(remote->sqlstate, remote->error);
	delivery.failure_is_verdict = is_connected && is_verdict(remote->sqlstate);
	if (!delivery.failure_is_verdict &&
		remote->sqlstate != ERRCODE_LOCK_NOT_AVAILABLE)
		supply_disconnect();
	return delivery;
}

static bool
take_order(Dispenser *dispenser, const KeeperTurn *terms, bool awaited_only,
		   Order *order)
{
	SupplyState *supply = &dispenser->supply;
	int64 since_failure_us = clock_monotonic_us() - supply->failed_at_us;
	bool is_new_round = supply->attended_in_round != terms->round;
	bool may_retry = since_failure_us >= RETRY_US &&
					 (is_new_round || !supply->failure_is_verdict);

	if (dispenser->key.coordinator_hash != terms->coordinator_hash ||
		since_failure_us < PAUSE_US ||
		(!supply->is_awaited && (awaited_only || !may_retry)))
		return false;

	order->wants_check =
		is_new_round && !block_cache_is_empty(&dispenser->cache);
	order->wants_block =
		supply->is_awaited ||
		(block_cache_is_low(&dispenser->cache) &&
		 dispenser->cache.source != 0 && !dispenser->key.serves_whole_blocks);
	if (!order->wants_check && !order->wants_block)
		return false;

	supply->attempts++;
	order->handle = (DispenserHandle){dispenser, dispenser->tenancy};
	memcpy(order->name, dispenser->key.name, sizeof(order->name));
	return true;
}

static void
hand_over(Dispenser *dispenser, const Delivery *delivery, uint64 round)
{
	SupplyState *supply = &dispenser->supply;
	int sqlstate = delivery->failure.sqlstate;

	if (delivery->block.count > 0)
	{
		block_cache_add(&dispenser->cache, delivery->source, delivery->block);
		supply->deliveries++;
	}
	else if (sqlstate == ERRCODE_UNDEFINED_TABLE)
		block_cache_follow(&dispenser->cache, 0);
	else if (delivery->knows_source)
		block_cache_follow(&dispenser->cache, delivery->source);

	/* Callers who are still waiting say so again. */
	supply->is_awaited = false;
	supply->failure = delivery->failure;
	supply->failure_is_verdict = delivery->failure_is_verdict;
	if (sqlstate == 0 || delivery->failure_is_verdict)
		supply->attended_in_round = round;
	if (sqlstate != 0)
		supply->failed_at_us = clock_monotonic_us();
	supply->failed_attempt =
		sqlstate != 0 && !supply_is_locked_out(supply) ? supply->attempts : 0;
}

/* Returns whether there was anything to do. */
static bool
attend_to(Dispenser *dispenser, const KeeperTurn *terms, bool awaited_only)
{
	bool was_connected = coordinator.remote.connection != NULL;
	Order order;
	Delivery delivery;
	bool has_order;

	LWLockAcquire(&dispenser->lock, LW_EXCLUSIVE);
	has_order = take_order(dispenser, terms, awaited_only, &order);
	dispenser_unlock(dispenser);
	if (!has_order)
		return false;

	delivery = call_coordinator(terms, &order);

	/* An old connection that is lost, or a reload, is no reason to refuse. */
	if (coordinator.remote.connection == NULL &&
		(was_connected || terms->should_stop()))
		return true;

	if (dispenser_lock(order.handle) != NULL)
	{
		hand_over(dispenser, &delivery, terms->round);
		dispenser_unlock(dispenser);
	}
	ConditionVariableBroadcast(dispenser_news());
	return true;
}

/* Goes on where the last turn ended, so that no sequence starves another. */
static bool
take_turn(const KeeperTurn *terms, bool awaited_only, int *cursor)
{
	int64 ends_us = clock_monotonic_us() + TURN_US;
	int count = dispenser_count();
	bool has_worked = false;

	for (int i = 0; i < count; i++)
	{
		*cursor = (*cursor + 1) % count;
		if (!attend_to(dispenser_at(*cursor), terms, awaited_only))
			continue;
		has_worked = true;
		if (clock_monotonic_us() >= ends_us || terms->should_stop())
			break;
	}
	return has_worked;
}

static bool
supply_tickets(const KeeperTurn *terms)
{
	static int awaited_cursor;
	static int other_cursor;
	bool has_worked;

	if (connected_to_hash != terms->coordinator_hash ||
		clock_monotonic_us() - last_call_us > LINGER_US)
		supply_disconnect();

	has_worked = take_turn(terms, true, &awaited_cursor);
	if (!terms->is_cut_off && !terms->should_stop())
		has_worked |= take_turn(terms, false, &other_cursor);
	return has_worked;
}

const KeeperJob ticket_refill_job = {.run = supply_tickets,
									 .disconnect = supply_disconnect};
