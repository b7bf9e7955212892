/*
 * open_tick.h
 *	  The common case of the rule: the tick in use is still good and has room.
 *	  Sessions take its IDs by compare-and-swap on one word, with no lock.
 *
 * That word, the "cursor", holds the number of an opening above the count of
 * IDs that are left.  An OpenTick changes only while none are, and each opening
 * has a new number.  So a swap that succeeds proves that the OpenTick was whole
 * when it was read, and that nothing has closed it since.
 */
#ifndef IDGEN_CORE_OPEN_TICK_H
#define IDGEN_CORE_OPEN_TICK_H

#include "rule.h"

/* Leaves 48 bits for openings.  A longer tick is opened several times. */
#define CURSOR_LEFT_MASK UINT64_C(0xffff)

typedef struct OpenTick
{
	Run run; /* all that was on offer; empty once closed */

	/* The readings of the clock that it is good for. */
	int64_t from_us;
	int64_t until_us;
} OpenTick;

/* Offers what follows the IDs that rule_step() has just issued. */
extern uint64_t open_tick_begin(OpenTick *tick, uint64_t closed_cursor,
								const Generator *generator,
								int64_t max_lead_us);

/* Tells a generator, or a copy of it, what has been taken since. */
extern void open_tick_settle(const OpenTick *tick, uint64_t cursor,
							 Generator *generator);

/*
 * Finds up to "count" IDs, which are the caller's if it can lower the cursor by
 * their number.  A stale clock reading is harmless: at worst there are none.
 */
static inline bool
open_tick_offer(const OpenTick *tick, uint64_t cursor, int64_t now_us,
				int64_t count, Run *run)
{
	int64_t left = (int64_t) (cursor & CURSOR_LEFT_MASK);

	if (left == 0 || now_us < tick->from_us || now_us >= tick->until_us)
		return false;

	/* Unsigned, because a torn OpenTick may hold anything. */
	run->stride = tick->run.stride;
	run->first_id = (int64_t) ((uint64_t) tick->run.first_id +
							   (uint64_t) (tick->run.count - left) *
								   (uint64_t) run->stride);
	run->count = count < left ? count : left;
	return true;
}

#endif
