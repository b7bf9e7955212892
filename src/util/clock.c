/*
 * clock.c
 *	  Reading the clock once for many rows, sleeping, and converting between
 *	  Unix time and timestamptz.  It touches only this process's latch and its
 *	  last reading.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "util/calendar.h"
#include "util/clock.h"

#define UNIX_TO_POSTGRES_MS                                                    \
	((POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * (USECS_PER_DAY / 1000))

/* The clock may be corrected during a long wait, so let the caller look. */
#define LONGEST_SLEEP_MS 100

/*
 * Every x86-64 processor counts several times as fast as this, so we need not
 * measure its rate.  Too low a figure only makes us read the clock more often.
 */
#define FEWEST_CYCLES_PER_US 250

ClockReading last_clock_reading;

/*
 * A UUID shows fractions of a millisecond, and must not be older than now().
 * Besides, the counter of an old processor can stop while a session is idle.
 */
static void
forget_reading(XactEvent event, void *arg)
{
	last_clock_reading.good_cycles = 0;
}

void
clock_init(void)
{
	RegisterXactCallback(forget_reading, NULL);
}

int64
clock_read_anew(void)
{
	ClockReading *last = &last_clock_reading;

	last->cycles = clock_cycles();
	last->wall_us = clock_wall_us();
	last->good_cycles = 0;

	/* The reading is rounded down, so its own microsecond may be over. */
	if (last->cycles != 0 && last->wall_us >= 0)
		last->good_cycles =
			(uint64) (999 - last->wall_us % 1000) * FEWEST_CYCLES_PER_US;
	return last->wall_us;
}

int64
clock_sleep(int64 wait_us)
{
	int64 start_us = clock_monotonic_us();

	/* A latch counts whole milliseconds, and most waits are a part of one. */
	if (wait_us >= 1000)
	{
		(void) WaitLatch(
			MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
			Min(wait_us / 1000, LONGEST_SLEEP_MS), PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
	}
	else
	{
		pgstat_report_wait_start(PG_WAIT_EXTENSION);
		pg_usleep(wait_us);
		pgstat_report_wait_end();
	}
	return clock_monotonic_us() - start_us;
}

int64
timestamptz_to_unix_ms(TimestampTz time)
{
	return time / 1000 - (time % 1000 < 0) + UNIX_TO_POSTGRES_MS;
}

TimestampTz
timestamptz_from_unix_ms(int64 unix_ms)
{
	return (unix_ms - UNIX_TO_POSTGRES_MS) * 1000;
}

Datum
unix_ms_to_datum(int64 unix_ms)
{
	if (unix_ms < timestamptz_to_unix_ms(MIN_TIMESTAMP))
		return TimestampTzGetDatum(DT_NOBEGIN);
	if (unix_ms >= timestamptz_to_unix_ms(END_TIMESTAMP))
		return TimestampTzGetDatum(DT_NOEND);
	return TimestampTzGetDatum(timestamptz_from_unix_ms(unix_ms));
}

char *
unix_ms_to_cstring(int64 unix_ms)
{
	char *text = palloc(CALENDAR_TEXT_SIZE);

	if (unix_ms >= timestamptz_to_unix_ms(END_TIMESTAMP))
		strlcpy(text, "infinity", CALENDAR_TEXT_SIZE);
	else if (unix_ms < CALENDAR_FIRST_MS)
		strlcpy(text, "-infinity", CALENDAR_TEXT_SIZE);
	else
		calendar_format(unix_ms, text);
	return text;
}
