/*
 * snowflakes.h
 *	  The service's one generator, which all of its threads share.
 *
 * These functions take the generator's lock themselves.  Nobody holds that lock
 * across a wait.
 */
#ifndef IDGEN_CLI_SERVE_SNOWFLAKES_H
#define IDGEN_CLI_SERVE_SNOWFLAKES_H

#include "snowflake/clock_watch.h"
#include "snowflake/generator.h"

/* A draw that would have to wait longer for its ticks is refused. */
#define MAX_DRAW_WAIT_MS 2000

typedef enum DrawResult
{
	DRAW_OK,
	DRAW_WAITS,
	DRAW_NO_LEASE,
	DRAW_OUTSIDE_LAYOUT, /* the clock is before its epoch, or after its end */
	DRAW_TOO_MANY
} DrawResult;

/* One request's Snowflakes. */
typedef struct Draw
{
	int64_t *ids;
	int count;

	/*
	 * If the draw has to wait, these are called once each with "caller", under
	 * the generator's lock.  In between, the draw is not the caller's to touch.
	 */
	void (*suspend)(void *caller);
	void (*resume)(void *caller);
	void *caller;

	DrawResult result;
	int drawn;
	int64_t issued_at_ms;
	struct Draw *next; /* in the queue */
} Draw;

typedef struct SnowflakeStatus
{
	DrawResult next_draw; /* DRAW_OK if it would get an ID, now or soon */
	int64_t now_ms;
	int64_t ahead_us; /* of the clock, for the next ID */
	ClockWatch clock;

	/* The end of the last tick used, under whatever machine ID, or 0. */
	int64_t used_until_ms;

	bool is_running; /* otherwise only the generator's counters mean anything */
	Generator generator;
} SnowflakeStatus;

/* How long until the time in the next ID reaches a tick?  At least 0. */
static inline int64_t
snowflakes_ms_until(const SnowflakeStatus *status, int64_t tick)
{
	int64_t left_ms = layout_tick_start_ms(&status->generator.layout, tick) -
					  status->now_ms - status->ahead_us / 1000;

	return left_ms > 0 ? left_ms : 0;
}

typedef enum LeaseChange
{
	LEASE_GROWS, /* as lease_request_conclude() has said */
	LEASE_IS_NEW,
	LEASE_ENDS_LEAP /* it is new, and IDs return to the clock */
} LeaseChange;

/* Starts the thread of the queue.  No ID is issued until there is a lease. */
extern void snowflakes_open(void);

/* Stops issuing IDs for good.  On return, no draw waits or ever will. */
extern void snowflakes_close(void);

/*
 * Fills draw->ids, in ascending order and above all IDs drawn before.  If it
 * returns DRAW_WAITS, the result is in the draw once that has been resumed.
 */
extern DrawResult snowflakes_draw(Draw *draw);

extern SnowflakeStatus snowflakes_status(void);

/* Issues IDs under this lease from now on. */
extern void snowflakes_follow_lease(const Lease *lease, LeaseChange change);

/* Issues no ID until the next snowflakes_follow_lease(). */
extern void snowflakes_pause(void);

#endif
