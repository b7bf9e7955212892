/*
 * clock.h
 *	  Reading the clocks, sleeping, and converting to and from timestamptz.
 */
#ifndef IDGEN_UTIL_CLOCK_H
#define IDGEN_UTIL_CLOCK_H

#include <time.h>

#include "datatype/timestamp.h"

static inline int64
clock_read_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * USECS_PER_SEC + now.tv_nsec / 1000;
}

/* Unix time. */
static inline int64
clock_wall_us(void)
{
	return clock_read_us(CLOCK_REALTIME);
}

static inline int64
clock_wall_ms(void)
{
	return clock_wall_us() / 1000;
}

static inline int64
clock_monotonic_us(void)
{
	return clock_read_us(CLOCK_MONOTONIC);
}

/* May return early, and returns how long it took.  Check for interrupts. */
extern int64 clock_sleep(int64 wait_us);

/* Rounds down.  The infinities come out beyond every finite time. */
extern int64 timestamptz_to_unix_ms(TimestampTz time);
extern TimestampTz timestamptz_from_unix_ms(int64 unix_ms);

/* A timestamptz, which is an infinity if the time lies beyond the others. */
extern Datum unix_ms_to_datum(int64 unix_ms);

/* For messages: in UTC, because the log is shared by all sessions. */
extern char *unix_ms_to_cstring(int64 unix_ms);

#endif
