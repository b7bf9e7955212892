/*
 * clock_watch.c
 *	  Notices steps of the wall clock.
 *
 * Pure C.
 */
#include "snowflake/clock_watch.h"

#define CLOCK_LEAP_US		INT64_C(60000000)
#define STEP_INTERVAL_US	INT64_C(10000000)
#define LASTING_INTERVAL_US INT64_C(3600000000)

int64_t
clock_watch_observe(ClockWatch *watch, int64_t wall_us, int64_t monotonic_us)
{
	int64_t moved_us = wall_us - watch->wall_us;
	int64_t gained_us = moved_us - (monotonic_us - watch->monotonic_us);
	bool comparable = watch->monotonic_us != 0;

	watch->wall_us = wall_us;
	watch->monotonic_us = monotonic_us;

	/*
	 * Only a lower reading proves a step back.  A small loss against the
	 * monotonic clock may be a process that was preempted between the two.
	 */
	if (moved_us < 0)
	{
		watch->steps_back++;
		return comparable && gained_us < moved_us ? gained_us : moved_us;
	}
	if (comparable && gained_us > CLOCK_LEAP_US)
	{
		watch->steps_forward++;
		return gained_us;
	}
	return 0;
}

bool
clock_watch_may_report(ClockWatch *watch, ClockReport report)
{
	if (watch->monotonic_us < watch->quiet_until_us[report])
		return false;
	watch->quiet_until_us[report] =
		watch->monotonic_us +
		(report == REPORT_STEP ? STEP_INTERVAL_US : LASTING_INTERVAL_US);
	return true;
}
