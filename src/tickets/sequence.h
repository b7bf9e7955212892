/*
 * sequence.h
 *	  Takes durable blocks from an ordinary sequence.
 */
#ifndef IDGEN_SEQUENCE_H
#define IDGEN_SEQUENCE_H

#include "utils/relcache.h"

#include "core/stock.h"

/* Checks all that nextval() would, and that it cannot repeat a value. */
extern Relation sequence_open_for_tickets(List *name);

extern SequenceState sequence_state(Relation sequence);

/* Lets one backend at a time take blocks.  The wait can be cancelled. */
extern void sequence_lock_blocks(Relation sequence);
extern void sequence_unlock_blocks(Relation sequence);

/*
 * Hold that lock.  Returns once the block is on this server's disk.  If the
 * state is still the last call's "after", that seldom takes a flush.
 */
extern TicketBlock sequence_take_block(Relation sequence, bool is_as_we_left_it,
									   SequenceState *after);

/* Has the commit wait for any synchronous standby to have the block too. */
extern void sequence_tie_to_commit(void);

#endif
