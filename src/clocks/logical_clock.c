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
#define LIMIT_FIRST_MS	  INT64_C(1735689600000) /* 2025, for an unset clock */
#define LIMIT_LAST_MS	  (INT64_C(1) << 42)	 /* 2109: half of all values */

static const uint64_t leads[LOGICAL_CLOCK_COUNT] = {
	[LOGICAL_HYBRID] = (uint64_t) HORIZON_DISTANCE_MS << HLC_COUNTER_BITS,

	/* 16 million events under the default layout: a second at full speed. */
	[LOGICAL_LAMPORT] = UINT64_C(1) << 34};

uint64_t
logical_next_horizon(LogicalClock clock, uint64_t value)
{
	assert(clock < LOGICAL_CLOCK_COUNT);
	return value < LOGICAL_END - leads[clock] ? value + leads[clock]
											  : LOGICAL_END;
}

bool
logical_horizon_due(LogicalClock clock, uint64_t horizon, uint64_t value)
{
	assert(clock < LOGICAL_CLOCK_COUNT && horizon <= LOGICAL_END);
	return horizon < LOGICAL_END && horizon <= value + leads[clock] / 2;
}

/*
 * The hybrid clock starts from its horizon, which can be a lead ahead of the
 * time.  If it did not wait, each quick restart would add another lead, until
 * peers refused its values.  A horizon that is further ahead than that means
 * that the time stepped back, which is not worth waiting for.
 */
int64_t
logical_resume_wait_ms(LogicalClock clock, uint64_t horizon, int64_t now_ms)
{
	int64_t ahead_ms = hlc_to_ms(horizon) - now_ms;

	assert(horizon <= LOGICAL_END);
	if (clock != LOGICAL_HYBRID || ahead_ms < 0)
		return 0;
	return MIN(ahead_ms, HORIZON_DISTANCE_MS);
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
	now_ms = MIN(MAX(now_ms, LIMIT_FIRST_MS), LIMIT_LAST_MS);
	return (uint64_t) now_ms << LIMIT_BITS_PER_MS;
}
