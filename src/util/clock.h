/*
 * clock.h
 *	  Reading the clock once for many rows, sleeping, and converting to and from
 *	  timestamptz.
 */
#ifndef IDGEN_UTIL_CLOCK_H
#define IDGEN_UTIL_CLOCK_H

#include "datatype/timestamp.h"

#include "util/now.h"

/* Private to clock_recent_us(), and only in the header so that it inlines. */
typedef struct ClockReading
{
	int64 wall_us;
	uint64 cycles;		/* the processor's count, just before the reading */
	uint64 good_cycles; /* for how many more the reading may be used */
} ClockReading;

extern ClockReading last_clock_reading;

/* Call once, when the library is loaded. */
extern void clock_init(void);

extern int64 clock_read_anew(void);

/* Returns 0 where we know of no counter that is cheaper than the clock. */
static inline uint64
clock_cycles(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

/*
 * Like clock_wall_us(), but it repeats this transaction's last reading if that
 * was so few cycles ago that the millisecond cannot have ended.  Reading the
 * clock would otherwise be most of the work of an ID.
 *
 * After a step of the clock, or with a faulty counter, the reading can be older
 * than that, though never older than the transaction.  So uniqueness must not
 * depend on it: use clock_wall_us() for leases and horizons.
 *
 * The kernel's coarse clock will not do.  It lags by several milliseconds, so
 * an ID could carry a time from before its transaction began.
 */
static inline int64
clock_recent_us(void)
{
	const ClockReading *last = &last_clock_reading;

	/* Unsigned, so a counter that was reset looks like a long time. */
	if (likely(clock_cycles() - last->cycles < last->good_cycles))
		return last->wall_us;
	return clock_read_anew();
}

/*
 * Sleeps for up to wait_us, and returns how long that took.  It may wake early,
 * so call it in a loop that checks for interrupts.
 */
extern int64 clock_sleep(int64 wait_us);

/* Rounds down.  The infinities come out beyond every finite time. */
extern int64 timestamptz_to_unix_ms(TimestampTz time);

/* The time must be in the range of timestamptz. */
extern TimestampTz timestamptz_from_unix_ms(int64 unix_ms);

/* Takes any time: one outside the range of timestamptz gives an infinity. */
extern Datum unix_ms_to_datum(int64 unix_ms);

/*
 * Pallocs a time's text for a message.  It is in UTC, because sessions in
 * different time zones write to one log.
 */
extern char *unix_ms_to_cstring(int64 unix_ms);

#endif
