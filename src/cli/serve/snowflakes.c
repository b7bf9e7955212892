/*
 * snowflakes.c
 *	  Runs generator.c for the service, and queues the requests that have to
 *	  wait for a tick.
 *
 * A server keeps a horizon on disk because it resumes its machine ID after a
 * crash.  The service never does, so the end of its lease is its only limit.
 *
 * An HTTP thread serves many connections, and must not sleep when a tick is
 * full.  It hands the draw to the queue's thread, which finishes draws in the
 * order of their arrival.
 */
#include <sodium.h>

#include "cli/serve/snowflakes.h"
#include "cli/serve/thread.h"
#include "util/pure.h"

/* A lease can end or the clock step during a long tick, so look this often. */
#define LONGEST_SLEEP_US 100000

/* The lock protects all of these. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Generator generator;
static bool is_running;
static bool is_closed;
static int64_t
	earlier_use_until_ms; /* by the generator before its last start */
static uint32_t random_start;
static ClockWatch clock_watch;
static Draw *queue;
static Draw **queue_end = &queue; /* the link that the next draw goes into */
static int64_t queued_ids;		  /* the sum of the queued draws' counts */

static pthread_cond_t queue_has_work = PTHREAD_COND_INITIALIZER;
static pthread_t queue_thread;

/* Hold the lock, so that the clock watch gets the readings in order. */
static IdRequest
request_now(int count)
{
	IdRequest request = {.count = count,
						 .after_id = NO_ID,
						 .now_us = clock_wall_us(),
						 .monotonic_us = clock_monotonic_us(),
						 .runs_ahead = true,
						 .random_start = random_start,
						 .flushed_tick = NO_TICK,

						 /* The keeper exchanges a lease that is far ahead. */
						 .accepts_far_ahead = true};

	(void) clock_watch_observe(&clock_watch, request.now_us,
							   request.monotonic_us);
	return request;
}

static DrawResult
result_of(const Step *step)
{
	switch (step->result)
	{
		case STEP_ISSUE:
			return DRAW_OK;
		case STEP_WAIT:
			return DRAW_WAITS;
		case STEP_BEFORE_EPOCH:
		case STEP_LAYOUT_ENDED:
			return DRAW_OUTSIDE_LAYOUT;
		default:
			return DRAW_NO_LEASE;
	}
}

/* Adds what IDs are to be had now.  Hold the lock. */
static DrawResult
continue_draw(Draw *draw, int64_t *wait_us)
{
	if (!is_running)
		return DRAW_NO_LEASE;
	while (draw->drawn < draw->count)
	{
		int64_t tick_limit = generator.tick_limit;
		IdRequest request = request_now(draw->count - draw->drawn);
		Step step = generator_step(&generator, &request);

		*wait_us = step.wait_us;
		if (step.result != STEP_ISSUE)
			return result_of(&step);
		for (int64_t i = 0; i < step.run.count; i++)
			draw->ids[draw->drawn++] = step.run.first_id + i * step.run.stride;
		draw->issued_at_ms = request.now_us / 1000;

		/*
		 * Drawing costs a system call, so do it only when a new tick has used
		 * the last random start.
		 */
		if (generator.tick_limit != tick_limit)
			random_start = randombytes_random();
	}
	return DRAW_OK;
}

/*
 * Would the last of these IDs come too late?  A new tick opens every tick_ms
 * even if the clock steps, so we know the wait now, and need no time-out.
 */
static bool
is_too_many(int64_t count, int64_t first_wait_us)
{
	const Layout *layout = &generator.layout;
	int64_t later_ticks = (queued_ids + count - 1) >> layout->sequence_bits;

	return first_wait_us / 1000 + later_ticks * layout->tick_ms >
		   MAX_DRAW_WAIT_MS;
}

/* Hold the lock for these two. */
static void
enqueue(Draw *draw)
{
	draw->next = NULL;
	*queue_end = draw;
	queue_end = &draw->next;
	queued_ids += draw->count;
}

static void
dequeue(void)
{
	queued_ids -= queue->count;
	queue = queue->next;
	if (queue == NULL)
		queue_end = &queue;
}

DrawResult
snowflakes_draw(Draw *draw)
{
	DrawResult result = DRAW_WAITS;
	int64_t wait_us = 0;

	pthread_mutex_lock(&lock);
	draw->drawn = 0;

	/* The first test keeps a hopeless draw from using up a tick. */
	if (is_running && is_too_many(draw->count, 0))
		result = DRAW_TOO_MANY;
	else if (queue == NULL)
		result = continue_draw(draw, &wait_us);
	if (result == DRAW_WAITS && is_too_many(draw->count - draw->drawn, wait_us))
		result = DRAW_TOO_MANY;

	draw->result = result;
	if (result == DRAW_WAITS)
	{
		draw->suspend(draw->caller);
		enqueue(draw);
		pthread_cond_signal(&queue_has_work);
	}
	pthread_mutex_unlock(&lock);
	return result;
}

static void *
serve_queue(void *unused)
{
	pthread_mutex_lock(&lock);
	while (!is_closed || queue != NULL)
	{
		Draw *draw = queue;
		int64_t wait_us = 0;

		if (draw == NULL)
			pthread_cond_wait(&queue_has_work, &lock);
		else if ((draw->result = continue_draw(draw, &wait_us)) == DRAW_WAITS)
		{
			pthread_mutex_unlock(&lock);
			thread_sleep(MIN(wait_us, LONGEST_SLEEP_US));
			pthread_mutex_lock(&lock);
		}
		else
		{
			dequeue();
			draw->resume(draw->caller);
		}
	}
	pthread_mutex_unlock(&lock);
	return NULL;
}

void
snowflakes_open(void)
{
	random_start = randombytes_random();
	queue_thread = thread_start(serve_queue, NULL);
}

void
snowflakes_close(void)
{
	pthread_mutex_lock(&lock);
	is_closed = true;
	is_running = false;
	pthread_cond_signal(&queue_has_work);
	pthread_mutex_unlock(&lock);
	pthread_join(queue_thread, NULL);
}

/* The end of all our IDs, under whatever machine ID, or 0.  Hold the lock. */
static int64_t
used_until_ms(void)
{
	return MAX(earlier_use_until_ms, generator_used_until_ms(&generator));
}

SnowflakeStatus
snowflakes_status(void)
{
	SnowflakeStatus status = {.next_draw = DRAW_NO_LEASE};
	IdRequest request;

	pthread_mutex_lock(&lock);
	request = request_now(1);
	status.clock = clock_watch;
	status.used_until_ms = used_until_ms();
	status.is_running = is_running;
	status.generator = generator;
	pthread_mutex_unlock(&lock);

	status.now_ms = request.now_us / 1000;
	if (status.is_running)
	{
		Generator copy = status.generator;
		Step step = generator_step(&copy, &request);

		status.ahead_us = MAX(step.ahead_us, 0);
		status.next_draw = result_of(&step);

		/* A full tick is no trouble, unless it was the last of the lease. */
		if (status.next_draw == DRAW_WAITS)
			status.next_draw =
				step.tick < copy.end_tick ? DRAW_OK : DRAW_NO_LEASE;
	}
	return status;
}

/* New IDs start above all our earlier ones, and so ascend.  Hold the lock. */
static void
start_generator(const Lease *lease, LeaseChange change)
{
	earlier_use_until_ms = change == LEASE_ENDS_LEAP ? 0 : used_until_ms();
	generator_start(&generator, &lease->layout, lease->machine_id,
					MAX(lease->from_ms, earlier_use_until_ms));
	generator.horizon_tick = layout_last_tick(&lease->layout) + 1;
}

void
snowflakes_follow_lease(const Lease *lease, LeaseChange change)
{
	pthread_mutex_lock(&lock);
	if (!is_closed)
	{
		if (!is_running || change != LEASE_GROWS)
			start_generator(lease, change);
		generator_end_at(&generator, lease->until_ms);
		is_running = true;
	}
	pthread_mutex_unlock(&lock);
}

void
snowflakes_pause(void)
{
	pthread_mutex_lock(&lock);
	is_running = false;
	pthread_mutex_unlock(&lock);
}
