/*
 * logical_clock.c
 *	  How far ahead the logical clocks set their horizons, and which values from
 *	  elsewhere the Lamport clock accepts.
 *
 * Pure C.
 */
#include <assert.h>

#include "clocks/logical_clock.h"
#include "snowflake/generator.h"
#include "util/pure.h"

#define LIMIT_BITS_PER_MS 20
#define LIMIT_LAST_MS	  (INT64_C(1) << 42) /* 2109: half of all values */

static uint64_t
room(LogicalClock clock, ClockPosition at)
{
	assert(clock < LOGICAL_CLOCK_COUNT && at.value <= LOGICAL_END);
	if (clock == LOGICAL_LAMPORT)
		return LAMPORT_DISTANCE;
	return (uint64_t) horizon_room(HYBRID_DISTANCE_MS << HLC_COUNTER_BITS,
								   (int64_t) at.value - (int64_t) at.physical,
								   (int64_t) at.value - (int64_t) at.start);
}

uint64_t
logical_next_horizon(LogicalClock clock, ClockPosition at)
{
	return MIN(at.value + room(clock, at), LOGICAL_END);
}

bool
logical_horizon_due(LogicalClock clock, uint64_t horizon, ClockPosition at)
{
	assert(horizon <= LOGICAL_END);
	return horizon < LOGICAL_END && horizon <= at.value + room(clock, at) / 2;
}

/*
 * Without a limit, one huge "seen" would use up the clock for everyone.  A
 * limit on each jump would not stop many jumps.  A fixed limit would not do
 * either: a server that was led right up to it would pass it, and its peers
 * would refuse its values for good.  So the limit rises with time, by a million
 * events a second with ten machine bits.
 */
uint64_t
lamport_seen_limit(int64_t now_ms)
{
	now_ms = MIN(MAX(now_ms, CLOCK_SET_FROM_MS), LIMIT_LAST_MS);
	return (uint64_t) now_ms << LIMIT_BITS_PER_MS;
}
