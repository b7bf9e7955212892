/*
 * logical_clock.h
 *	  The rules of the hybrid and the Lamport clock.  Each issues only values
 *	  below a horizon that is on disk, and starts from that horizon after a
 *	  restart.  hybrid_lamport.c applies them.
 *
 * All databases share a clock, so no caller may take it to where peers refuse
 * its values.  Each clock therefore has two bounds, which rise with the time.
 * A "seen" above the limit is refused.  The reach lies a margin below that, and
 * is as far as a caller can move the clock: one who brings a "seen" from in
 * between waits for the reach to get there.  A peer whose time is behind by
 * less than the margin thus accepts whatever we issue, and keeps within its own
 * reach in turn.
 *
 * Pure C.
 */
#ifndef IDGEN_CLOCKS_LOGICAL_CLOCK_H
#define IDGEN_CLOCKS_LOGICAL_CLOCK_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

#include "snowflake/state_format.h"

#define HLC_COUNTER_BITS 16

/* The Lamport clock's limit and reach rise by 2^20 in a millisecond. */
#define LAMPORT_BITS_PER_MS 20
#define LAMPORT_MARGIN_MS	5000

/*
 * After a restart or a failover, the hybrid clock can be this far ahead of the
 * time, and the Lamport clock of its reach.  Peers must accept that, so it is
 * below idgen.hlc_max_offset's default and LAMPORT_MARGIN_MS.
 */
#define RESTART_LEAD_MS 400

/* 16 million events under the default layout: a second at full speed. */
#define LAMPORT_DISTANCE (UINT64_C(1) << 34)

/*
 * What a clock's next value must take into account.  The hybrid clock leaves
 * the Lamport clock's fields at zero, and the other way round.
 */
typedef struct ClockEvent
{
	uint64_t seen;	   /* a value from elsewhere, or 0 */
	uint64_t physical; /* hybrid: see hlc_of_ms() */
	int machine_bits;  /* Lamport */
	int32_t machine_id;
} ClockEvent;

/*
 * Returns a value above "last" and event->seen, and not below event->physical.
 * It can exceed LOGICAL_END, so the caller must check it against the horizon.
 */
static inline uint64_t
logical_next(uint64_t last, const ClockEvent *event)
{
	uint64_t latest = last > event->seen ? last : event->seen;
	uint64_t count = (latest >> event->machine_bits) + 1;
	uint64_t next = count << event->machine_bits | (uint64_t) event->machine_id;

	assert(last <= LOGICAL_END && event->seen <= LOGICAL_END);
	assert(event->machine_bits >= 0 && event->machine_bits < 32);
	assert(event->machine_id >= 0 &&
		   event->machine_id >> event->machine_bits == 0);
	return next > event->physical ? next : event->physical;
}

/* The first hybrid value of a millisecond, kept within 0 to LOGICAL_END. */
static inline uint64_t
hlc_of_ms(int64_t unix_ms)
{
	if (unix_ms > INT64_MAX >> HLC_COUNTER_BITS)
		return LOGICAL_END;
	return unix_ms > 0 ? (uint64_t) unix_ms << HLC_COUNTER_BITS : 0;
}

static inline int64_t
hlc_to_ms(uint64_t value)
{
	return (int64_t) (value >> HLC_COUNTER_BITS);
}

/*
 * A call's reading is outdated if the clock has since stepped back, because it
 * may be from a leap that is over.  It is also outdated if the clock has since
 * leapt, because the clock's history would take it for a return.
 */
static inline bool
hlc_is_outdated(uint64_t physical, uint64_t now)
{
	return now < physical || is_far_ahead(hlc_to_ms(now), hlc_to_ms(physical));
}

/* How far the hybrid clock's reach is ahead of the time. */
static inline int64_t
hlc_reach_ms(int max_offset_ms)
{
	return max_offset_ms / 5;
}

/* Where a clock stands, for moving its horizon. */
typedef struct ClockPosition
{
	uint64_t value;
	uint64_t start;	   /* the horizon that it started from */
	uint64_t physical; /* as in ClockEvent, or lamport_reach() */
} ClockPosition;

/* The horizon to flush, which is above the value or else LOGICAL_END. */
extern uint64_t logical_next_horizon(LogicalClock clock, ClockPosition at);

/*
 * Should the horizon move?  It should once half its room is used up, so that
 * one backend flushes while the others still have values to issue.
 */
extern bool logical_horizon_due(LogicalClock clock, uint64_t horizon,
								ClockPosition at);

/* The highest "seen" that a Lamport clock accepts. */
extern uint64_t lamport_seen_limit(int64_t now_ms);

/* The highest that it follows without a wait. */
extern uint64_t lamport_reach(int64_t now_ms);

/* How long the reach takes to rise by so much, rounded up. */
extern int64_t lamport_rise_us(uint64_t distance);

#endif
