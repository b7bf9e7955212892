/*
 * clock_history_test.c
 *	  The day's rule: which steps back are returns from a leap, and
 *	  which horizons are followed.
 */
#include "servers.h"

static ClockHistory
leapt_to(int64_t time_ms)
{
	ClockHistory history = {0};

	clock_history_note(&history, NOW_MS);
	clock_history_note(&history, time_ms);
	return history;
}

static bool
follows(const ClockHistory *history, int64_t until_ms, int64_t created_ms,
		int64_t now_ms)
{
	return clock_history_follows(
		history, (InheritedHorizon){until_ms, created_ms}, 0, now_ms);
}

static void
a_clock_is_back_only_in_the_stretch_that_it_skipped(void)
{
	const int64_t leapt_ms = NOW_MS + YEAR_MS;
	ClockHistory history = leapt_to(leapt_ms);
	ClockHistory steady = leapt_to(NOW_MS + MS_PER_DAY);

	CHECK(clock_history_shows_leap(&history, leapt_ms, NOW_MS - 60000));
	CHECK(!clock_history_shows_leap(&history, leapt_ms, NOW_MS - 60001));
	CHECK(clock_history_shows_leap(&history, leapt_ms,
								   leapt_ms - MS_PER_DAY - 1));
	CHECK(!clock_history_shows_leap(&history, leapt_ms, leapt_ms - MS_PER_DAY));
	CHECK(!clock_history_shows_leap(&history, leapt_ms + YEAR_MS, leapt_ms));
	CHECK(!is_far_ahead(INT64_MIN, 0) && is_far_ahead(INT64_MAX, INT64_MIN));
	CHECK(!clock_history_shows_leap(&steady, leapt_ms, NOW_MS));
}

static void
an_unset_clock_is_no_part_of_the_history(void)
{
	ClockHistory history = {0};

	CHECK(!clock_history_shows_leap(&history, NOW_MS, -1));
	clock_history_note(&history, CLOCK_SET_FROM_MS - 1);
	clock_history_note(&history, NOW_MS);
	CHECK_EQUAL(history.first_ms, NOW_MS);
	CHECK(!clock_history_shows_leap(&history, NOW_MS, CLOCK_SET_FROM_MS));
}

static void
leaps_add_up_until_the_time_has_caught_up(void)
{
	ClockHistory twice = leapt_to(NOW_MS + YEAR_MS);
	ClockHistory idle = leapt_to(NOW_MS + 2 * MS_PER_DAY);

	clock_history_note(&twice, NOW_MS + 2 * YEAR_MS);
	CHECK(clock_history_shows_leap(&twice, NOW_MS + 2 * YEAR_MS, NOW_MS));

	clock_history_note(&idle, NOW_MS + 3 * MS_PER_DAY);
	clock_history_note(&idle, NOW_MS + 4 * MS_PER_DAY);
	clock_history_note(&idle, NOW_MS + YEAR_MS);
	CHECK(!clock_history_shows_leap(&idle, NOW_MS + YEAR_MS, NOW_MS));
	CHECK(clock_history_shows_leap(&idle, NOW_MS + YEAR_MS,
								   NOW_MS + 4 * MS_PER_DAY));
}

static void
time_that_has_passed_since_the_return_is_not_skipped(void)
{
	ClockHistory history = leapt_to(NOW_MS + YEAR_MS);

	for (int day = 0; day <= 3; day++)
		clock_history_note(&history, NOW_MS + day * MS_PER_DAY);
	CHECK(!clock_history_shows_leap(&history, NOW_MS + 3 * MS_PER_DAY, NOW_MS));
	CHECK(
		!follows(&history, NOW_MS + YEAR_MS, NOW_MS, NOW_MS + 3 * MS_PER_DAY));
}

static void
what_a_server_has_left_behind_is_only_its_own(void)
{
	const int64_t hour_ms = MS_PER_DAY / 24;
	ClockHistory switched = {.given_up_ms = NOW_MS + 20 * hour_ms};
	ClockHistory returned = {NOW_MS, NOW_MS, NOW_MS, NOW_MS + hour_ms};
	InheritedHorizon own = {NOW_MS + hour_ms, NOW_MS, true};
	InheritedHorizon other = {NOW_MS + hour_ms, NOW_MS, false};

	CHECK(!clock_history_follows(&switched, own, 0, NOW_MS));
	CHECK(clock_history_follows(&switched, other, 0, NOW_MS));
	CHECK(!clock_history_follows(&returned, own, 0, NOW_MS));
	CHECK(clock_history_follows(&returned, other, 0, NOW_MS));
	CHECK(!clock_history_has_left(&returned, own.until_ms - 1, NOW_MS));
}

static void
a_far_horizon_is_followed_only_by_a_plainly_wrong_clock(void)
{
	const int64_t far_ms = NOW_MS + YEAR_MS;
	ClockHistory none = {0};
	ClockHistory at_work = {NOW_MS - MS_PER_DAY - 1, NOW_MS};
	ClockHistory switched = {.given_up_ms = NOW_MS + 5};

	CHECK(follows(&none, NOW_MS + MS_PER_DAY, NOW_MS, NOW_MS));
	CHECK(!follows(&none, NOW_MS + MS_PER_DAY + 1, NOW_MS, NOW_MS));
	CHECK(clock_history_follows(&none, (InheritedHorizon){far_ms, NOW_MS},
								far_ms - MS_PER_DAY, NOW_MS));

	CHECK(!follows(&none, far_ms, NOW_MS + 60000, NOW_MS));
	CHECK(follows(&none, far_ms, NOW_MS + 60001, NOW_MS));
	CHECK(follows(&none, far_ms, 0, 0));
	CHECK(!follows(&at_work, far_ms, far_ms, NOW_MS));

	CHECK(!follows(&switched, NOW_MS + 5, NOW_MS, NOW_MS));
	CHECK(follows(&switched, NOW_MS + 6, NOW_MS, NOW_MS));
}

void
test_clock_history(void)
{
	a_clock_is_back_only_in_the_stretch_that_it_skipped();
	an_unset_clock_is_no_part_of_the_history();
	leaps_add_up_until_the_time_has_caught_up();
	time_that_has_passed_since_the_return_is_not_skipped();
	a_far_horizon_is_followed_only_by_a_plainly_wrong_clock();
	what_a_server_has_left_behind_is_only_its_own();
}
