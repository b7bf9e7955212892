/*
 * open_tick.c
 *	  Opens the tick in use, and accounts for what was taken from it.  The
 *	  generator must be left alone in between, but for a window that grows.
 */
#include "open_tick.h"

/* Returns the new cursor, to be stored after the OpenTick. */
uint64_t
open_tick_begin(OpenTick *tick, uint64_t closed_cursor,
				const Generator *generator, int64_t max_lead_us)
{
	int64_t start_us = generator->tick_start_us;

	tick->run = rule_rest_of_tick(generator, CURSOR_LEFT_MASK);
	tick->from_us = start_us - max_lead_us;
	tick->until_us = start_us + generator->layout.tick_ms * INT64_C(1000);
	return closed_cursor + CURSOR_LEFT_MASK + 1 + (uint64_t) tick->run.count;
}

void
open_tick_settle(const OpenTick *tick, uint64_t cursor, Generator *generator)
{
	int64_t taken = tick->run.count - (int64_t) (cursor & CURSOR_LEFT_MASK);

	if (taken > 0)
		(void) rule_take(generator, taken);
}
