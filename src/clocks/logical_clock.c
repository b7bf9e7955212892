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

#define LIMIT_LAST_MS (INT64_C(1) << 42) /* 2109: half of all values */

/*
 * A restart goes on from the horizon.  So that stays RESTART_LEAD_MS ahead of
 * the time, wherever callers have moved the clock.  Only a value that is ahead
 * by most of that, as after a restart or a step back, is given more.
 */
static uint64_t
room(LogicalClock clock, ClockPosition at)
{
	bool is_hybrid = clock == LOGICAL_HYBRID;
	int64_t lead = (int64_t) RESTART_LEAD_MS
				   << (is_hybrid ? HLC_COUNTER_BITS : LAMPORT_BITS_PER_MS);
	int64_t most = is_hybrid ? lead : (int64_t) LAMPORT_DISTANCE;
	int64_t ahead = (int64_t) at.value - (int64_t) at.physical;

	assert(clock < LOGICAL_CLOCK_COUNT && at.value <= LOGICAL_END);
	if (ahead <= lead / 2)
		return (uint64_t) (lead - MAX(ahead, lead - most));
	return (uint64_t) horizon_room(lead, ahead,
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
	return (uint64_t) now_ms << LAMPORT_BITS_PER_MS;
}

uint64_t
lamport_reach(int64_t now_ms)
{
	return lamport_seen_limit(now_ms) -
		   ((uint64_t) LAMPORT_MARGIN_MS << LAMPORT_BITS_PER_MS);
}

int64_t
lamport_rise_us(uint64_t distance)
{
	return (int64_t) (distance / ((1 << LAMPORT_BITS_PER_MS) / 1000)) + 1;
}
