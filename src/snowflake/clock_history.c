/*
 * clock_history.c
 *	  Tells a clock that has come back from one that has stepped back.
 *
 * Pure C.
 */
#include "snowflake/clock_history.h"
#include "util/pure.h"

/* A clock that is put right may read a little less than it once did. */
#define TOLERANCE_MS 60000

/* More than the longest tick and a horizon's distance. */
#define GIVEN_UP_MARGIN_MS 62000

static bool
is_in_skipped_stretch(const ClockHistory *history, int64_t now_ms)
{
	return history->skipped_until_ms != 0 &&
		   now_ms < history->skipped_until_ms &&
		   now_ms + TOLERANCE_MS >= history->skipped_from_ms;
}

bool
clock_history_shows_leap(const ClockHistory *history, int64_t time_ms,
						 int64_t now_ms)
{
	return is_far_ahead(time_ms, now_ms) &&
		   is_in_skipped_stretch(history, now_ms);
}

bool
clock_history_has_left(const ClockHistory *history, int64_t time_ms,
					   int64_t now_ms)
{
	return history->latest_ms < history->skipped_until_ms &&
		   time_ms >= history->skipped_until_ms &&
		   is_in_skipped_stretch(history, now_ms);
}

/*
 * Once the clock has run on after a leap for as long as the leap was, the true
 * time has passed all that it skipped.
 */
static bool
could_come_back(const ClockHistory *history)
{
	return history->latest_ms - history->skipped_until_ms <
		   history->skipped_until_ms - history->skipped_from_ms;
}

void
clock_history_note(ClockHistory *history, int64_t now_ms)
{
	if (now_ms < CLOCK_SET_FROM_MS)
		return;
	if (history->first_ms == 0)
		history->first_ms = history->latest_ms = now_ms;

	/* One leap on top of another adds to the stretch that was skipped. */
	if (is_far_ahead(now_ms, history->latest_ms))
	{
		if (!could_come_back(history))
			history->skipped_from_ms = history->latest_ms;
		history->skipped_until_ms = now_ms;
	}
	if (now_ms > history->latest_ms ||
		clock_history_shows_leap(history, history->latest_ms, now_ms))
		history->latest_ms = now_ms;

	/* What the clock passes after it has come back is no longer skipped. */
	if (history->latest_ms < history->skipped_until_ms)
		history->skipped_from_ms = history->latest_ms;
}

/*
 * A horizon that is far ahead means that one of two clocks is wrong.  Ours is,
 * if by its reading the database does not exist yet.  But a server that has
 * been at work for a day by this clock does not yield to a stray dump.
 */
static bool
clock_is_plainly_wrong(const ClockHistory *history, int64_t created_ms,
					   int64_t now_ms)
{
	if (history->first_ms != 0 && is_far_ahead(now_ms, history->first_ms))
		return false;
	return now_ms + TOLERANCE_MS < MAX(created_ms, CLOCK_SET_FROM_MS);
}

/*
 * Of other servers' horizons, an operator has given up only the one that we had
 * got to.  The rest belong to rows that came later.
 */
static bool
is_given_up(const ClockHistory *history, InheritedHorizon horizon)
{
	return horizon.until_ms <= history->given_up_ms &&
		   (horizon.is_own ||
			horizon.until_ms >= history->given_up_ms - GIVEN_UP_MARGIN_MS);
}

bool
clock_history_follows(const ClockHistory *history, InheritedHorizon horizon,
					  int64_t own_ms, int64_t now_ms)
{
	if (is_given_up(history, horizon) ||
		(horizon.is_own &&
		 clock_history_has_left(history, horizon.until_ms, now_ms)) ||
		clock_history_shows_leap(history, horizon.until_ms, now_ms))
		return false;
	return !is_far_ahead(horizon.until_ms, MAX(own_ms, now_ms)) ||
		   clock_is_plainly_wrong(history, horizon.created_ms, now_ms);
}
