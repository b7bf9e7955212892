/*
 * local.c
 *	  Takes blocks of tickets from a sequence in this database.  It calls
 *	  nextval(), and reads the sequence's page for what that does not tell:
 *	  whether it had been called before, and how far to flush the WAL.
 *
 * A block is flushed before it is served.  nextval() leaves the flush to a
 * commit, but a block outlives the transaction that took it, and other sessions
 * serve from it at once.  If a crash lost its WAL, the sequence would give the
 * same block again.  standby.c does the same for a failover.
 *
 * A cache entry is stale once anyone else has altered or moved its sequence,
 * and its tickets are then dropped.  After setval(), they may be the very ones
 * that the caller meant to skip.  cache.h has the order of locks.
 */
#include "postgres.h"

#include "compat.h"

#include "access/relation.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/pg_sequence.h"
#include "commands/sequence.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "tickets/standby.h"
#include "tickets/tickets.h"
#include "util/errors.h"
#include "util/sequence_page.h"

typedef enum TakeResult
{
	TAKE_OK,
	TAKE_EMPTY, /* the entry matches the sequence, and is used up */
	TAKE_STALE	/* it does not match, or has gone to another sequence */
} TakeResult;

typedef struct Ticket
{
	int64_t value;
	XLogRecPtr lsn; /* the WAL up to here covers its block */
} Ticket;

static FormData_pg_sequence
parameters_of(Relation sequence)
{
	HeapTuple tuple =
		SearchSysCache1(SEQRELID, ObjectIdGetDatum(RelationGetRelid(sequence)));
	FormData_pg_sequence parameters = {0};

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for sequence %u",
			 RelationGetRelid(sequence));

	/* The tuple ends with its last column, before the padding of the struct. */
	memcpy(&parameters, GETSTRUCT(tuple),
		   offsetof(FormData_pg_sequence, seqcycle) + sizeof(bool));
	ReleaseSysCache(tuple);
	return parameters;
}

static void
refuse_if_read_only(const char *function)
{
	if (RecoveryInProgress())
		ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
				errmsg("cannot take tickets during recovery"),
				errdetail("A standby cannot advance its sequences."),
				errhint("Connect to the primary, or take tickets from a "
						"coordinator."));
	PreventCommandIfReadOnly(function);
}

static void
refuse(Relation sequence, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
			errmsg("cannot take tickets from sequence \"%s\"",
				   RelationGetRelationName(sequence)),
			errdetail("%s", detail), errhint("%s", hint));
}

static void
refuse_if_unfit(Relation sequence)
{
	FormData_pg_sequence parameters = parameters_of(sequence);

	if (parameters.seqincrement < 0)
		refuse(sequence, "It is descending.",
			   "Use one whose INCREMENT BY is positive. That is the size of a "
			   "block.");
	if (parameters.seqcycle)
		refuse(sequence, "It cycles, and so would repeat them.",
			   "Run ALTER SEQUENCE ... NO CYCLE.");
	if (parameters.seqcache > 1)
		refuse(
			sequence,
			"Each session caches its values, out of setval()'s reach.",
			"Run ALTER SEQUENCE ... CACHE 1, and raise INCREMENT BY instead.");
	if (!RelationIsPermanent(sequence))
		refuse(
			sequence,
			"It is temporary or unlogged, and so does not survive a crash.",
			"Use an ordinary sequence, or run ALTER SEQUENCE ... SET LOGGED.");

	/* A rollback would take back the calls of nextval() since the ALTER. */
	if (compat_has_uncommitted_storage(sequence) &&
		sequence->rd_createSubid != GetCurrentSubTransactionId())
		refuse(
			sequence,
			"This transaction has altered it, so a rollback would repeat them.",
			"Commit the ALTER SEQUENCE or TRUNCATE first.");
}

/*
 * Opens the sequence with the lock and the privileges that nextval() needs.
 * Raises an error if it is of a kind that could repeat a value.
 */
static Relation
sequence_open_for_tickets(List *name)
{
	Relation sequence = relation_openrv_extended(makeRangeVarFromNameList(name),
												 RowExclusiveLock, true);

	if (sequence == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("sequence \"%s\" does not exist", NameListToString(name)),
			errhint("Run CREATE SEQUENCE with the size of a block as "
					"INCREMENT BY, or add the schema to the name."));
	if (sequence->rd_rel->relkind != RELKIND_SEQUENCE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a sequence", NameListToString(name)),
				errhint("Pass the name of a sequence."));
	if (pg_class_aclcheck(RelationGetRelid(sequence), GetUserId(),
						  ACL_USAGE | ACL_UPDATE) != ACLCHECK_OK)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for sequence %s",
				   RelationGetRelationName(sequence)),
			errhint("Tickets need USAGE or UPDATE on it, as nextval() does."));
	refuse_if_unfit(sequence);
	return sequence;
}

static SequenceState
sequence_state(Relation sequence)
{
	XLogRecPtr lsn;
	FormData_pg_sequence_data row = sequence_read(sequence, &lsn);

	return (SequenceState){row.last_value, row.is_called, lsn};
}

/* The server takes no tuple lock on a sequence, so this one is ours to use. */
static ItemPointer
only_row(void)
{
	static ItemPointerData row;

	ItemPointerSet(&row, 0, FirstOffsetNumber);
	return &row;
}

/*
 * Lets one backend at a time take blocks, so that they enter the cache in
 * order, and backends that find it empty together take only one.  It is held
 * across a flush, so it is a heavyweight lock, whose wait can be cancelled.
 */
static void
sequence_lock_blocks(Relation sequence)
{
	LockTuple(sequence, only_row(), ExclusiveLock);
}

static void
sequence_unlock_blocks(Relation sequence)
{
	UnlockTuple(sequence, only_row(), ExclusiveLock);
}

/*
 * Takes a block, and returns once it is on this server's disk.  The caller must
 * hold sequence_lock_blocks().
 *
 * is_as_we_left_it says that the sequence's state is still the "after" of an
 * earlier call.  Its log_cnt can then be trusted, and most blocks need neither
 * new WAL nor a flush.
 */
static TicketBlock
sequence_take_block(Relation sequence, bool is_as_we_left_it,
					SequenceState *after)
{
	int64 increment = parameters_of(sequence).seqincrement;
	int64 value;
	TicketBlock block;

	/*
	 * An empty block means that the sequence has ended: let nextval() say so.
	 */
	do
	{
		SequenceState before = sequence_state(sequence);

		if (!is_as_we_left_it)
			sequence_clear_log_count(sequence);
		value = nextval_internal(RelationGetRelid(sequence), true);
		block = block_ending_at(value, before, increment);
	} while (block.count == 0);

	/*
	 * Flush up to the page's LSN, and not just our own WAL: the record that
	 * covers the value may be another transaction's.
	 */
	*after =
		(SequenceState){value, true, sequence_state(sequence).logged_up_to};
	XLogFlush(after->logged_up_to);
	return block;
}

static CacheKey
key_of(Relation sequence)
{
	return (CacheKey){.database = MyDatabaseId,
					  .sequence = RelationGetRelid(sequence)};
}

/* Is the sequence as it was after our last block?  Hold the entry's lock. */
static bool
entry_matches(const CacheEntry *entry, Relation sequence, SequenceState state)
{
	return entry->blocks.filenode == sequence->rd_rel->relfilenode &&
		   entry->left_at.last_value == state.last_value &&
		   entry->left_at.is_called == state.is_called &&
		   entry->left_at.logged_up_to == state.logged_up_to;
}

/* Hold the entry's lock. */
static bool
entry_take(CacheEntry *entry, Ticket *ticket)
{
	ticket->lsn = entry->left_at.logged_up_to;
	return block_cache_take(&entry->blocks, &ticket->value);
}

/*
 * The sequence is read before the entry is locked, so another backend's refill
 * can make the entry look stale.  Only under sequence_lock_blocks() is
 * TAKE_STALE a reason to drop the tickets.
 */
static TakeResult
take_unless_stale(CacheHandle handle, Relation sequence, Ticket *ticket)
{
	SequenceState state = sequence_state(sequence);
	CacheEntry *entry = cache_lock(handle);
	TakeResult result = TAKE_STALE;

	if (entry == NULL)
		return result;
	if (entry_matches(entry, sequence, state))
		result = entry_take(entry, ticket) ? TAKE_OK : TAKE_EMPTY;
	cache_unlock(entry);
	return result;
}

/*
 * Returns false if the entry has gone to another sequence; a block that was
 * taken for it is then a gap.  Hold sequence_lock_blocks().
 */
static bool
take_or_refill(CacheHandle handle, Relation sequence, Ticket *ticket)
{
	TakeResult result = take_unless_stale(handle, sequence, ticket);
	SequenceState after;
	TicketBlock block;
	CacheEntry *entry;
	bool taken;

	/* Another backend may have refilled it while we waited for that lock. */
	if (result == TAKE_OK)
		return true;

	block = sequence_take_block(sequence, result == TAKE_EMPTY, &after);
	entry = cache_lock(handle);
	if (entry == NULL)
		return false;
	entry->blocks = (BlockCache){.filenode = sequence->rd_rel->relfilenode,
								 .current = block};
	entry->left_at = after;
	taken = entry_take(entry, ticket);
	cache_unlock(entry);
	return taken;
}

int64
local_ticket(List *name, CacheHandle *handle)
{
	Relation sequence;
	CacheKey key;
	Ticket ticket;

	refuse_if_read_only("ticket_next()");
	sequence = sequence_open_for_tickets(name);
	key = key_of(sequence);
	*handle = cache_open(&key);

	if (take_unless_stale(*handle, sequence, &ticket) != TAKE_OK)
	{
		sequence_lock_blocks(sequence);
		while (!take_or_refill(*handle, sequence, &ticket))
			*handle = cache_open(&key);
		sequence_unlock_blocks(sequence);
	}
	relation_close(sequence, NoLock);
	standby_await(ticket.lsn);
	return ticket.value;
}

/*
 * Taking a whole block moves the sequence, which would make its entry stale.
 * The cached tickets are still good, so note the new state in the entry.
 */
static void
keep_entry_matching(Relation sequence, SequenceState before,
					SequenceState after)
{
	CacheKey key = key_of(sequence);
	CacheHandle handle;
	CacheEntry *entry;

	if (!cache_find(&key, &handle) || (entry = cache_lock(handle)) == NULL)
		return;
	if (entry_matches(entry, sequence, before))
		entry->left_at = after;
	cache_unlock(entry);
}

TicketBlock
local_block(List *name)
{
	Relation sequence;
	SequenceState before;
	SequenceState after;
	TicketBlock block;

	refuse_if_read_only("ticket_block()");
	sequence = sequence_open_for_tickets(name);

	sequence_lock_blocks(sequence);
	before = sequence_state(sequence);
	block = sequence_take_block(sequence, false, &after);
	keep_entry_matching(sequence, before, after);
	sequence_unlock_blocks(sequence);

	relation_close(sequence, NoLock);
	standby_await(after.logged_up_to);
	return block;
}
