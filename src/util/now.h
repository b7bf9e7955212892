/*
 * now.h
 *	  Reading the clocks.
 *
 * Plain C.
 */
#ifndef IDGEN_UTIL_NOW_H
#define IDGEN_UTIL_NOW_H

#include <stdint.h>
#include <time.h>

static inline int64_t
clock_read_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

/* Unix time.  It can step in either direction. */
static inline int64_t
clock_wall_us(void)
{
	return clock_read_us(CLOCK_REALTIME);
}

static inline int64_t
clock_wall_ms(void)
{
	return clock_wall_us() / 1000;
}

/* For durations.  It never steps back, and all processes share it. */
static inline int64_t
clock_monotonic_us(void)
{
	return clock_read_us(CLOCK_MONOTONIC);
}

#endif
