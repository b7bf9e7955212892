/*
 * logical_clock.h
 *	  The rule of the hybrid and the Lamport clock.  Each gives only values
 *	  below a ceiling that is on disk, and starts at that ceiling after a crash.
 *
 * Pure C.
 */
#ifndef IDGEN_CLOCKS_LOGICAL_CLOCK_H
#define IDGEN_CLOCKS_LOGICAL_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "snowflake/state_format.h"

#define HLC_COUNTER_BITS 16

/* What a clock is to pass.  Each kind leaves the other's fields at zero. */
typedef struct ClockEvent
{
	uint64_t seen;
	uint64_t physical; /* hybrid: see hlc_of_ms() */
	int machine_bits;  /* Lamport */
	int32_t machine_id;
} ClockEvent;

/* Both inputs are at most LOGICAL_END.  The result can pass it. */
static inline uint64_t
logical_next(uint64_t last, const ClockEvent *event)
{
	uint64_t latest = last > event->seen ? last : event->seen;
	uint64_t count = (latest >> event->machine_bits) + 1;
	uint64_t next = count << event->machine_bits | (uint64_t) event->machine_id;

	return next > event->physical ? next : event->physical;
}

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

extern uint64_t logical_next_horizon(LogicalClock clock, uint64_t value);

/* Is the ceiling half used up, or more? */
extern bool logical_horizon_due(LogicalClock clock, uint64_t horizon,
								uint64_t value);

/* How long a clock that starts at this ceiling waits first. */
extern int64_t logical_resume_wait_ms(LogicalClock clock, uint64_t horizon,
									  int64_t now_ms);

/* The highest "seen" that may move a Lamport clock. */
extern uint64_t lamport_seen_limit(int64_t now_ms);

#endif
