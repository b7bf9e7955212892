/*
 * logical_clock.c
 *	  Ceilings and limits of the logical clocks.
 *
 * Pure C.
 */
#include "clocks/logical_clock.h"
#include "snowflake/generator.h"
#include "util/pure.h"

#define LIMIT_BITS_PER_MS 20
#define LIMIT_FIRST_MS	  INT64_C(1735689600000) /* 2025, for a clock unset */
#define LIMIT_LAST_MS	  (INT64_C(1) << 42)	 /* 2109: half of all values */

static const uint64_t leads[LOGICAL_CLOCK_COUNT] = {
	[LOGICAL_HYBRID] = (uint64_t) HORIZON_LEAD_MS << HLC_COUNTER_BITS,

	/* 16 million events under the default layout: a second at full speed. */
	[LOGICAL_LAMPORT] = UINT64_C(1) << 34};

uint64_t
logical_next_horizon(LogicalClock clock, uint64_t value)
{
	return value < LOGICAL_END - leads[clock] ? value + leads[clock]
											  : LOGICAL_END;
}

bool
logical_horizon_due(LogicalClock clock, uint64_t horizon, uint64_t value)
{
	return horizon < LOGICAL_END && horizon <= value + leads[clock] / 2;
}

/* Waiting out the lead keeps restarts from pushing the clock ever further. */
int64_t
logical_resume_wait_ms(LogicalClock clock, uint64_t horizon, int64_t now_ms)
{
	int64_t ahead_ms = hlc_to_ms(horizon) - now_ms;

	if (clock != LOGICAL_HYBRID || ahead_ms < 0)
		return 0;
	return MIN(ahead_ms, HORIZON_LEAD_MS);
}

/*
 * A limit on each jump would not stop many jumps.  Under a fixed one, a server
 * that was led right up to it would pass it, and its peers would refuse its
 * values for good.  This one rises by a million events a second, with ten
 * machine bits.
 */
uint64_t
lamport_seen_limit(int64_t now_ms)
{
	now_ms = MIN(MAX(now_ms, LIMIT_FIRST_MS), LIMIT_LAST_MS);
	return (uint64_t) now_ms << LIMIT_BITS_PER_MS;
}
