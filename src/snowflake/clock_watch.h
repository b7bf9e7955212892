/*
 * clock_watch.h
 *	  Notices steps of the wall clock.  This is only for logs and monitoring:
 *	  the generator keeps IDs unique whatever the clock does.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_CLOCK_WATCH_H
#define IDGEN_SNOWFLAKE_CLOCK_WATCH_H

#include <stdbool.h>
#include <stdint.h>

/* The kinds of message, each of which has a rate limit of its own. */
typedef enum ClockReport
{
	REPORT_STEP,
	REPORT_BEHIND,
	REPORT_FAR_BEHIND,
	REPORT_OUTSIDE,
	REPORT_LAYOUT_END,
	CLOCK_REPORT_COUNT
} ClockReport;

typedef struct ClockWatch
{
	int64_t wall_us;	  /* the last reading, or 0 */
	int64_t monotonic_us; /* taken with it, or 0 if before a restart */
	int64_t quiet_until_us[CLOCK_REPORT_COUNT];
	int64_t steps_back;
	int64_t steps_forward;
} ClockWatch;

/*
 * Returns the size of the step since the last reading, negative if it went
 * back, or 0.  Readings must arrive in the order in which they were taken.
 */
extern int64_t clock_watch_observe(ClockWatch *watch, int64_t wall_us,
								   int64_t monotonic_us);

/* True at most once in ten seconds for a step, and in an hour for the rest. */
extern bool clock_watch_may_report(ClockWatch *watch, ClockReport report);

#endif
