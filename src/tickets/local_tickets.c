/*
 * local_tickets.c
 *	  Fills a dispenser from a sequence in this database, and empties it when
 *	  the sequence has been altered or moved by anyone else.  After setval(),
 *	  the tickets in hand may be just those that the caller meant to skip.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "tickets/local_tickets.h"
#include "tickets/sequence.h"

typedef enum Attempt
{
	TAKEN,
	EMPTY,
	OUT_OF_STEP
} Attempt;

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

static DispenserKey
key_of(Relation sequence)
{
	return (DispenserKey){.database = MyDatabaseId,
						  .sequence = RelationGetRelid(sequence)};
}

static bool
is_in_step(const Dispenser *dispenser, Relation sequence, SequenceState state)
{
	return dispenser->stock.source == sequence->rd_rel->relfilenode &&
		   dispenser->left_at.last_value == state.last_value &&
		   dispenser->left_at.is_called == state.is_called &&
		   dispenser->left_at.logged_up_to == state.logged_up_to;
}

static Attempt
take_if_in_step(DispenserHandle handle, Relation sequence, int64_t *ticket)
{
	SequenceState state = sequence_state(sequence);
	Dispenser *dispenser = dispenser_lock(handle);
	Attempt attempt = OUT_OF_STEP;

	if (dispenser == NULL)
		return attempt;
	if (is_in_step(dispenser, sequence, state))
		attempt = stock_take(&dispenser->stock, ticket) ? TAKEN : EMPTY;
	dispenser_unlock(dispenser);
	return attempt;
}

static bool
take_or_refill(DispenserHandle handle, Relation sequence, int64_t *ticket)
{
	Attempt attempt = take_if_in_step(handle, sequence, ticket);
	SequenceState after;
	TicketBlock block;
	Dispenser *dispenser;
	bool taken;

	/* Whoever held the lock on the blocks may have refilled it. */
	if (attempt == TAKEN)
		return true;

	block = sequence_take_block(sequence, attempt == EMPTY, &after);
	dispenser = dispenser_lock(handle);
	if (dispenser == NULL)
		return false;
	dispenser->stock =
		(Stock){.source = sequence->rd_rel->relfilenode, .current = block};
	dispenser->left_at = after;
	taken = stock_take(&dispenser->stock, ticket);
	dispenser_unlock(dispenser);
	return taken;
}

int64
local_ticket(List *name, DispenserHandle *handle)
{
	Relation sequence;
	DispenserKey key;
	int64_t ticket;

	refuse_if_read_only("ticket_next()");
	sequence = sequence_open_for_tickets(name);
	key = key_of(sequence);
	*handle = dispenser_open(&key);

	if (take_if_in_step(*handle, sequence, &ticket) != TAKEN)
	{
		sequence_lock_blocks(sequence);
		while (!take_or_refill(*handle, sequence, &ticket))
			*handle = dispenser_open(&key);
		sequence_unlock_blocks(sequence);
	}
	relation_close(sequence, NoLock);
	return ticket;
}

/* A whole block that we have taken is no reason to drop the one in hand. */
static void
keep_in_step(Relation sequence, SequenceState before, SequenceState after)
{
	DispenserKey key = key_of(sequence);
	DispenserHandle handle;
	Dispenser *dispenser;

	if (!dispenser_find(&key, &handle) ||
		(dispenser = dispenser_lock(handle)) == NULL)
		return;
	if (is_in_step(dispenser, sequence, before))
		dispenser->left_at = after;
	dispenser_unlock(dispenser);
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
	keep_in_step(sequence, before, after);
	sequence_unlock_blocks(sequence);

	sequence_tie_to_commit();
	relation_close(sequence, NoLock);
	return block;
}
