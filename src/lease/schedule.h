/*
 * schedule.h
 *	  When a holder calls its coordinator, and how long it waits for an answer.
 *	  All times that end in _us are by the monotonic clock.
 *
 * Pure C.
 */
#ifndef IDGEN_LEASE_SCHEDULE_H
#define IDGEN_LEASE_SCHEDULE_H

#include "lease/request.h"

#define DEFAULT_LEASE_TTL_MS 120000

#define RENEWALS_PER_TTL 4

/* A time-out or the longest pause is the TTL divided by this, within bounds. */
#define PAUSES_PER_TTL 8

/* For all calls at a shutdown together. */
#define SHUTDOWN_TIMEOUT_MS 1000

/* A failure of the same kind is logged again after this long. */
#define REPEAT_WARNING_US INT64_C(60000000)

/* When it is all zero, a round is due at once. */
typedef struct Schedule
{
	int64_t next_round_us;
	int64_t pause_ms; /* doubles with each failure, and is 0 after a success */
} Schedule;

/* The longest wait for one host, or for one call. */
extern int schedule_timeout_ms(int64_t ttl_ms);

/*
 * These two plan the next round.  The random number spreads the time, so that
 * holders which start together drift apart.
 */
extern void schedule_after_success(Schedule *schedule, int64_t began_us,
								   int64_t ttl_ms, uint32_t random);
extern void schedule_after_failure(Schedule *schedule, int64_t now_us,
								   int64_t ttl_ms, bool is_crowded,
								   uint32_t random);

/*
 * After a failure, nothing is due until the pause is over.  Otherwise only a
 * routine renewal waits for its time.  "is_urgent" says that it is not routine.
 */
extern bool schedule_is_due(const Schedule *schedule, int64_t now_us,
							const ServerFacts *facts, const StateFile *file,
							bool is_urgent);

#endif
