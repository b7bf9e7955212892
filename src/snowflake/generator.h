/*
 * generator.h
 *	  The generator: given the time, it issues IDs, or says why it cannot yet.
 *
 * The invariant: a generator issues IDs under one machine ID, only in ticks
 * from its floor up to its horizon, and never past the end of its lease.  The
 * floor is later than all known earlier use of the machine ID.  The horizon is
 * on disk, and becomes the floor after a restart.  So a generator that is
 * started again never returns to a tick that has been used.
 *
 * Nothing here locks.  Except for open_tick_offer(), the caller must hold the
 * lock on the generator, or work on a copy.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_GENERATOR_H
#define IDGEN_SNOWFLAKE_GENERATOR_H

#include "snowflake/state_format.h"

/*
 * How far the horizon is set ahead of the clock, and so how far ahead IDs can
 * be after a restart.  A peer that is given one of those waits for it in
 * snowflake_after(), so this is no longer than idgen.max_clock_wait's default.
 */
#define HORIZON_DISTANCE_MS 1000

/*
 * How far to set a horizon above the value that moves it, in any unit.  The
 * value is "ahead" of the clock, and has risen by "used" since the start.
 *
 * A start begins at the old horizon.  If the new one were a whole distance
 * above that, each quick restart would take the values further from the clock.
 * So a value that is ahead gets only as much room as it has shown a need for.
 */
static inline int64_t
horizon_room(int64_t distance, int64_t ahead, int64_t used)
{
	int64_t room = distance / 32;

	if (ahead <= 0 || used >= distance)
		return distance;
	if (used > room)
		room = used;
	return distance - ahead > room ? distance - ahead : room;
}

#define NO_TICK (-1)

/*
 * A "position" is a tick and a sequence in one integer.  Adding one to a full
 * sequence then carries into the tick, and never into the machine field.
 */
typedef struct Generator
{
	Layout layout;
	int32_t machine_id;
	int64_t floor_ms;	  /* the earliest time for its IDs */
	int64_t floor;		  /* the first position from that time on */
	int64_t next;		  /* the lowest position not yet issued */
	int64_t horizon_tick; /* no ID in this tick or later */
	int64_t end_tick;	  /* likewise, for the lease or the layout */

	/* The tick in use. */
	int64_t tick_start_us;
	int64_t tick_limit;		/* the first position of the tick after it */
	int64_t tick_opened_us; /* by the monotonic clock */

	/* For idgen_status.  generator_start() does not reset these. */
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
	int64_t monotonic_us;
	bool runs_ahead; /* idgen.on_clock_behind is not "refuse" */
	int64_t max_lead_us;
	int64_t max_wait_us;
	uint32_t random_start; /* its low bits are a fresh tick's first sequence */

	/* What the earlier attempts of the same call met. */
	int64_t waited_us;		/* so far, with no ID issued to anyone */
	int64_t flushed_tick;	/* the tick that needed the horizon, or NO_TICK */
	bool accepts_far_ahead; /* STEP_CHECK_FOR_LEAP has been looked into */
} IdRequest;

typedef enum StepResult
{
	STEP_ISSUE,
	STEP_WAIT,
	STEP_MOVE_HORIZON,
	STEP_CHECK_FOR_LEAP, /* over a day ahead: return to the clock? */
	STEP_LEASE_ENDED,
	STEP_WAIT_TOO_LONG,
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
	CAUSE_CLOCK_BEHIND,
	CAUSE_CLOCK_OUTSIDE /* the layout */
} Cause;

typedef struct Step
{
	StepResult result;
	Cause cause;
	int64_t position; /* of the next ID */
	int64_t tick;
	int64_t ahead_us; /* of the clock, which may be negative */
	int64_t wait_us;  /* until it may be issued */
	bool runs_ahead;  /* it does not wait for the clock */
	Run run;		  /* what was issued */
	bool horizon_due; /* issued, and the horizon is half used up */
} Step;

static inline bool
step_is_far_ahead(const Step *step)
{
	return step->ahead_us > FAR_AHEAD_MS * 1000;
}

/*
 * Starts at the first whole tick from floor_ms on, with its horizon there too.
 * So it issues nothing until the caller has moved the horizon.  The layout must
 * have machine bits.
 */
extern void generator_start(Generator *generator, const Layout *layout,
							int32_t machine_id, int64_t floor_ms);

/*
 * Allows only the ticks that start before this time.  Once the generator has
 * issued IDs, the caller must not make that earlier.
 */
extern void generator_end_at(Generator *generator, int64_t until_ms);

/*
 * Does that for a renewed lease, if the generator is on its machine ID.  The
 * state file must have the renewal on disk first.
 */
extern void generator_follow_lease(Generator *generator, const Lease *lease);

/*
 * Issues at least one ID if the result is STEP_ISSUE, and otherwise leaves the
 * generator as it was.  Any open tick must have been closed and counted.
 */
extern Step generator_step(Generator *generator, const IdRequest *request);

/* Is the horizon so near this tick that it is time to move it? */
extern bool generator_horizon_due(const Generator *generator, int64_t tick,
								  int64_t now_ms);

/*
 * Returns the tick to move the horizon to, for the sake of an ID in this one.
 */
extern int64_t generator_next_horizon(const Generator *generator, int64_t tick,
									  int64_t now_ms);

/*
 * Puts a new horizon into the file.  The caller must flush the file, and only
 * then set the generator's horizon_tick.  Returns false, and changes nothing,
 * if the file is no longer about this server, machine ID and layout.
 */
extern bool state_file_raise_horizon(const Generator *generator,
									 int64_t horizon_tick, const Holder *self,
									 int64_t now_ms, StateFile *file);

/* Is every ID that it can still issue from this time or later? */
extern bool generator_has_passed(const Generator *generator, int64_t time_ms);

/*
 * All IDs so far are at or below this value, and all later ones are above it,
 * also after another start, unless that gives up the order.  It can be NO_ID.
 */
extern int64_t generator_passed_id(const Generator *generator);

/* The end of the last tick used since the start, or 0 if there is none. */
extern int64_t generator_used_until_ms(const Generator *generator);

/*
 * The open tick, from which sessions take IDs without a lock.
 *
 * The session that issues a tick's first ID, under the lock, puts the rest of
 * the tick on offer in an OpenTick.  Beside that is one atomic word, the
 * "cursor".  Its low 16 bits count the IDs that are left, and the bits above
 * count how often a tick has been opened.  A session reads the cursor, then the
 * OpenTick, and takes IDs by lowering the cursor with a compare-and-swap.
 *
 * Meanwhile another session may be rewriting the OpenTick, so what was read can
 * be stale or torn.  But the writer first closes the tick, by clearing the low
 * bits, and opens the next with new high bits.  The cursor therefore never
 * returns to an earlier value that had IDs left.  A swap that succeeds proves
 * that the OpenTick was whole when it was read, and that nobody else has taken
 * those IDs.
 *
 * A tick with more IDs than 16 bits can count is opened several times.
 */
#define CURSOR_LEFT_MASK UINT64_C(0xffff)

typedef struct OpenTick
{
	Run run; /* all that was on offer; empty once closed */

	/* The readings of the clock that it is good for. */
	int64_t from_us;
	int64_t until_us;
} OpenTick;

/*
 * Offers the IDs that follow those which generator_step() has just issued, and
 * returns the new cursor.  The caller must store that after a write barrier.
 * Until the tick is closed, only the generator's horizon and end may change.
 */
extern uint64_t open_tick_begin(OpenTick *tick, uint64_t closed_cursor,
								const Generator *generator,
								const IdRequest *request, const Step *step);

/*
 * Tells a generator, or a copy of it, what has been taken from the open tick.
 */
extern void open_tick_count_taken(const OpenTick *tick, uint64_t cursor,
								  Generator *generator);

/*
 * Finds up to "count" IDs, which are the caller's if it can lower the cursor by
 * their number.  It needs no lock.  An old reading of the clock is harmless: at
 * worst it finds no IDs.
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
