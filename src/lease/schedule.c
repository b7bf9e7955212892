/*
 * schedule.c
 *	  Renewals come early enough to leave most of a lease for an outage, and
 *	  retries slow down so as not to crowd a coordinator that is coming back.
 *
 * Pure C.
 */
#include "lease/schedule.h"
#include "util/pure.h"

#define MIN_TIMEOUT_MS	   1000
#define MAX_TIMEOUT_MS	   5000
#define FIRST_PAUSE_MS	   50
#define MAX_PAUSE_MS	   5000
#define MAX_CROWD_PAUSE_MS 30000 /* when the coordinator is out of slots */

int
schedule_timeout_ms(int64_t ttl_ms)
{
	return (int) MIN(MAX(ttl_ms / PAUSES_PER_TTL, MIN_TIMEOUT_MS),
					 MAX_TIMEOUT_MS);
}

/* From half of time_ms to all of it. */
static int64_t
jitter_us(int64_t time_ms, uint32_t random)
{
	return time_ms * (500 + random % 501);
}

void
schedule_after_success(Schedule *schedule, int64_t began_us, int64_t ttl_ms,
					   uint32_t random)
{
	schedule->pause_ms = 0;
	schedule->next_round_us =
		began_us + jitter_us(ttl_ms / RENEWALS_PER_TTL, random);
}

void
schedule_after_failure(Schedule *schedule, int64_t now_us, int64_t ttl_ms,
					   bool is_crowded, uint32_t random)
{
	int64_t longest_ms = MIN(ttl_ms / PAUSES_PER_TTL,
							 is_crowded ? MAX_CROWD_PAUSE_MS : MAX_PAUSE_MS);

	schedule->pause_ms =
		MIN(MAX(schedule->pause_ms * 2, FIRST_PAUSE_MS), longest_ms);
	schedule->next_round_us = now_us + jitter_us(schedule->pause_ms, random);
}

bool
schedule_is_due(const Schedule *schedule, int64_t now_us,
				const ServerFacts *facts, const StateFile *file, bool is_urgent)
{
	int64_t position_ms = facts->now_ms + lease_lead_ms(facts, file);

	if (now_us >= schedule->next_round_us)
		return true;
	if (schedule->pause_ms > 0)
		return false;
	return is_urgent || lease_request_next(facts, file) != REQUEST_RENEW ||
		   file->lease.until_ms == FOREVER_MS ||
		   file->lease.until_ms - position_ms < facts->lease_ttl_ms / 2;
}
