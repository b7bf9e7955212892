/*
 * generator.h
 *	  The generator's rule: given the time, issue IDs, wait, or refuse.
 *
 * A "position" is a tick and a sequence in one integer, so that a full
 * sequence carries into the tick and never into the machine field.
 *
 * That word, the "cursor", holds the number of an opening above the count of
 * IDs that are left.  An OpenTick changes only while none are, and each opening
 * has a new number.  So a swap that succeeds proves that the OpenTick was whole
 * when it was read, and that nothing has closed it since.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_GENERATOR_H
#define IDGEN_SNOWFLAKE_GENERATOR_H

#include "snowflake/state_format.h"

/* How far the horizon is set ahead of the ID that moves it. */
#define HORIZON_LEAD_MS 2000

#define NO_TICK (-1)

/* Stamps only from "floor" on, and before "horizon_tick" and "end_tick". */
typedef struct Generator
{
	Layout layout;
	int32_t machine_id;
	int64_t floor_ms; /* as it was asked for, before rounding to a tick */
	int64_t floor;
	int64_t next;		  /* the lowest position not yet issued */
	int64_t horizon_tick; /* the horizon */
	int64_t end_tick;	  /* the end of the lease, if any */

	/* The tick in use. */
	int64_t tick_start_us;
	int64_t tick_limit; /* the first position of the tick after it */

	/* These outlive the window. */
	int64_t last_id; /* once ids_issued > 0 */
	int64_t ids_issued;
	int64_t full_ticks;
} Generator;

/* Consecutive IDs of one tick. */
typedef struct Run
{
	int64_t first_id;
	int64_t stride;
	int64_t count;
} Run;

typedef struct IdRequest
{
	int64_t count;	  /* at most this many IDs, and at least 1 */
	int64_t after_id; /* all greater than this one, or NO_ID */
	int64_t now_us;
	int64_t max_lead_us;
	int64_t max_wait_us;
	uint32_t random_start; /* the first sequence of a fresh tick, unmasked */

	/* What the earlier attempts of the same call met. */
	int64_t waited_us;	  /* so far, with no ID issued to anyone */
	int64_t flushed_tick; /* the tick that needed the horizon, or NO_TICK */
} IdRequest;

typedef enum StepResult
{
	STEP_ISSUE,
	STEP_WAIT,
	STEP_MOVE_HORIZON,
	STEP_LEASE_ENDED,
	STEP_TOO_FAR_AHEAD,
	STEP_BEFORE_EPOCH,
	STEP_LAYOUT_ENDED
} StepResult;

/* Why the next ID lies ahead of the clock. */
typedef enum Cause
{
	CAUSE_NONE,
	CAUSE_FULL_TICK,
	CAUSE_FLOOR,
	CAUSE_GIVEN_ID,
	CAUSE_CLOCK_BEHIND
} Cause;

typedef struct Step
{
	StepResult result;
	Cause cause;
	int64_t position; /* of the next ID */
	int64_t tick;
	int64_t wait_us;  /* until it may be issued */
	Run run;		  /* what was issued */
	bool horizon_due; /* issued, and the horizon is half used up */
} Step;

extern void generator_start(Generator *generator, const Layout *layout,
							int32_t machine_id, int64_t floor_ms);
extern void generator_end_at(Generator *generator, int64_t until_ms);
extern void generator_follow_lease(Generator *generator, const Lease *lease);
extern bool state_file_raise_horizon(const Generator *generator,
									 int64_t horizon_tick, const Holder *self,
									 StateFile *file);
extern Step generator_step(Generator *generator, const IdRequest *request);
extern int64_t generator_next_horizon(const Generator *generator, int64_t tick);
extern bool generator_horizon_due(const Generator *generator, int64_t tick);
extern int64_t generator_used_until_ms(const Generator *generator);

/* Up to "count" IDs of the tick in use.  To take them, one must be left. */
extern Run generator_rest_of_tick(const Generator *generator, int64_t count);
extern Run generator_take(Generator *generator, int64_t count);

/* Leaves 48 bits for openings.  A longer tick is opened several times. */
#define CURSOR_LEFT_MASK UINT64_C(0xffff)

typedef struct OpenTick
{
	Run run; /* all that was on offer; empty once closed */

	/* The readings of the clock that it is good for. */
	int64_t from_us;
	int64_t until_us;
} OpenTick;

/* Offers what follows the IDs that generator_step() has just issued. */
extern uint64_t open_tick_begin(OpenTick *tick, uint64_t closed_cursor,
								const Generator *generator,
								int64_t max_lead_us);

/* Tells a generator, or a copy of it, what has been taken since. */
extern void open_tick_count_taken(const OpenTick *tick, uint64_t cursor,
								  Generator *generator);

/*
 * Finds up to "count" IDs, which are the caller's if it can lower the cursor by
 * their number.  A stale clock reading is harmless: at worst there are none.
 */
static inline bool
open_tick_offer(const OpenTick *tick, uint64_t cursor, int64_t now_us,
				int64_t count, Run *run)
{
	int64_t left = (int64_t) (cursor & CURSOR_LEFT_MASK);

	if (left == 0 || now_us < tick->from_us || now_us >= tick->until_us)
		return false;

	/* Unsigned, because a torn OpenTick may hold anything. */
	run->stride = tick->run.stride;
	run->first_id = (int64_t) ((uint64_t) tick->run.first_id +
							   (uint64_t) (tick->run.count - left) *
								   (uint64_t) run->stride);
	run->count = count < left ? count : left;
	return true;
}

#endif
