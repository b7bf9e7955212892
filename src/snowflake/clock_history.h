/*
 * clock_history.h
 *	  What a server remembers of its clock, and the day's rule that rests on it.
 *
 * A clock that is more than a day behind the last value has either stepped back
 * or come back from a leap forward.  After a step back, values must go on
 * rising.  After a leap they should return to the true time, or they would stay
 * in the future for as long as the leap was.  What tells the two apart is that
 * a leap skips a stretch of time, and the clock comes back into that stretch.
 *
 * Nothing here bears on whether IDs are unique, only on their order.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_CLOCK_HISTORY_H
#define IDGEN_SNOWFLAKE_CLOCK_HISTORY_H

#include <stdbool.h>
#include <stdint.h>

/* One day, so that order survives a clock that was set in the wrong zone. */
#define FAR_AHEAD_MS INT64_C(86400000)

/* Where the day's rule is slow to apply, "go on" stands for about so long. */
#define RECONSIDER_AFTER_MS 1000

/* The start of 2025.  A clock that reads less has not been set. */
#define CLOCK_SET_FROM_MS INT64_C(1735689600000)

/* All zero before the first reading. */
typedef struct ClockHistory
{
	int64_t first_ms;
	int64_t latest_ms;

	/*
	 * The last stretch of over a day with no reading.  A server that was idle
	 * or stopped leaves one too, and cannot be told from one that leapt.
	 */
	int64_t skipped_from_ms;
	int64_t skipped_until_ms;

	/* An operator has given up the order of our values before this time. */
	int64_t given_up_ms;
} ClockHistory;

static inline bool
is_far_ahead(int64_t time_ms, int64_t now_ms)
{
	return time_ms > now_ms &&
		   (uint64_t) time_ms - (uint64_t) now_ms > FAR_AHEAD_MS;
}

/* Call this with the clock's reading whenever a horizon in time moves. */
extern void clock_history_note(ClockHistory *history, int64_t now_ms);

/* Was this time reached by a leap from which the clock has come back? */
extern bool clock_history_shows_leap(const ClockHistory *history,
									 int64_t time_ms, int64_t now_ms);

/*
 * Is this time from a leap that the server has already returned from?  That
 * holds also once the time is less than a day away.
 */
extern bool clock_history_has_left(const ClockHistory *history, int64_t time_ms,
								   int64_t now_ms);

/* A horizon that was left by another server, or before a restart. */
typedef struct InheritedHorizon
{
	int64_t until_ms;	/* or 0 if there is none */
	int64_t created_ms; /* of the database's record, or 0 if unknown */
	bool is_own;		/* this very server left it */
} InheritedHorizon;

/*
 * Should new values start above this horizon?  own_ms is where they would start
 * otherwise, if that is ahead of the clock.
 */
extern bool clock_history_follows(const ClockHistory *history,
								  InheritedHorizon horizon, int64_t own_ms,
								  int64_t now_ms);

#endif
