/*
 * generator.c
 *	  The next ID is one more than the last, unless the clock has reached a
 *	  later tick.
 *
 * If that lies ahead of the clock, it is issued all the same.  The generator
 * then stays on a tick until it is full, and opens at most one tick in each
 * tick of monotonic time.  So the clock catches up, and no load can widen the
 * gap.  Only for an ID that the caller has given, or if the server prefers
 * errors, does a call wait for the clock or get refused.
 *
 * Pure C.
 */
#include <assert.h>

#include "snowflake/generator.h"
#include "util/pure.h"

/* Allows for coarse clocks when deciding that a wait has gone on too long. */
#define STALL_MARGIN_US 100000

/* While IDs are ahead, a call looks at the clock under the lock this often. */
#define AHEAD_TICK_OPEN_US 100000

static int64_t
first_of_tick(const Generator *generator, int64_t tick)
{
	return tick << generator->layout.sequence_bits;
}

/* The first tick that starts at or after a time, or one past the last. */
static int64_t
tick_from(const Layout *layout, int64_t unix_ms)
{
	int64_t tick;

	if (unix_ms <= layout->epoch_ms)
		return 0;
	tick = layout_tick_at(layout, unix_ms - 1);
	return tick <= layout_last_tick(layout) ? tick + 1 : tick;
}

void
generator_start(Generator *generator, const Layout *layout, int32_t machine_id,
				int64_t floor_ms)
{
	int64_t tick = tick_from(layout, floor_ms);

	/* The machine bits leave a position room to pass the last tick. */
	assert(layout_is_valid(layout) && layout->machine_bits > 0);
	assert(machine_id >= 0 && machine_id <= max_of_bits(layout->machine_bits));

	generator->layout = *layout;
	generator->machine_id = machine_id;
	generator->floor_ms = floor_ms;
	generator->floor = first_of_tick(generator, tick);
	generator->next = generator->floor;
	generator->horizon_tick = tick;
	generator->end_tick = layout_last_tick(layout) + 1;
	generator->tick_start_us = 0;
	generator->tick_limit = 0;
	generator->tick_opened_us = 0;
}

void
generator_end_at(Generator *generator, int64_t until_ms)
{
	generator->end_tick = tick_from(&generator->layout, until_ms);
}

/* The lowest position whose ID, on this machine, is greater than "id". */
static int64_t
position_after(const Generator *generator, int64_t id)
{
	const Layout *layout = &generator->layout;
	IdFields given = layout_split(layout, id);
	int64_t first;

	if (given.tick > layout_last_tick(layout))
		return first_of_tick(generator, layout_last_tick(layout) + 1);

	first = first_of_tick(generator, given.tick);
	if (layout->sequence_first || generator->machine_id == given.machine_id)
		return first + given.sequence +
			   (generator->machine_id <= given.machine_id);
	return generator->machine_id > given.machine_id
			   ? first
			   : first_of_tick(generator, given.tick + 1);
}

static bool
is_at_floor(const Generator *generator)
{
	return generator->next == generator->floor;
}

/* A clock that is of no use is passed as NO_TICK. */
static Step
find_position(const Generator *generator, const IdRequest *request,
			  int64_t now_tick)
{
	const Layout *layout = &generator->layout;
	int64_t next_tick = generator->next >> layout->sequence_bits;
	bool was_full =
		!is_at_floor(generator) && generator->next == generator->tick_limit;
	Step step = {.position = generator->next};

	/*
	 * A new tick starts at the random sequence.  After a full tick it starts at
	 * zero, as every ID is then needed.
	 */
	if (now_tick > next_tick || is_at_floor(generator))
		step.position = first_of_tick(generator, MAX(now_tick, next_tick)) +
						(was_full ? 0
								  : request->random_start &
										max_of_bits(layout->sequence_bits));

	if (request->after_id != NO_ID)
	{
		int64_t after = position_after(generator, request->after_id);

		if (after > step.position)
		{
			step.position = after;
			step.cause = CAUSE_GIVEN_ID;
		}
	}

	step.tick = step.position >> layout->sequence_bits;
	step.ahead_us =
		layout_tick_start_ms(layout, step.tick) * 1000 - request->now_us;

	/* A clock that is of no use never arrives, so any long wait will do. */
	step.wait_us = now_tick == NO_TICK ? FAR_AHEAD_MS * 1000
									   : step.ahead_us - request->max_lead_us;
	return step;
}

/*
 * Two waits happen with a perfect clock: for the end of a full tick, and for
 * the old horizon after a restart.
 */
static int64_t
expected_wait_us(const Generator *generator, const Step *step)
{
	int64_t wait_ms = is_at_floor(generator) ? HORIZON_DISTANCE_MS : 0;

	if (is_at_floor(generator) ||
		step->position == first_of_tick(generator, step->tick))
		wait_ms += generator->layout.tick_ms;
	return wait_ms * 1000;
}

/*
 * Chooses between waiting for the clock and refusing.  Only what goes beyond
 * the expected wait counts against max_wait_us.
 */
static void
wait_or_refuse(const Generator *generator, const IdRequest *request, Step *step)
{
	int64_t expected_us = expected_wait_us(generator, step);
	int64_t limit_us = expected_us + request->max_wait_us;

	/* A clock that stands still, or keeps stepping back, never arrives. */
	bool stalled = request->waited_us > limit_us + STALL_MARGIN_US;

	if (step->cause != CAUSE_GIVEN_ID)
	{
		if (step->wait_us > expected_us || stalled)
			step->cause = CAUSE_CLOCK_BEHIND;
		else
			step->cause =
				is_at_floor(generator) ? CAUSE_FLOOR : CAUSE_FULL_TICK;
	}
	step->result =
		step->wait_us > limit_us || stalled ? STEP_WAIT_TOO_LONG : STEP_WAIT;
}

/*
 * Lets an ID go ahead of the clock: at once in the tick in use, and at the
 * start of the next when a tick's time has gone by.  Any other position comes
 * from a given ID, which must not be able to move the generator.
 */
static void
run_ahead(const Generator *generator, const IdRequest *request, Step *step)
{
	int64_t tick_us = generator->layout.tick_ms * INT64_C(1000);
	int64_t tick_limit = is_at_floor(generator)
							 ? generator->floor + first_of_tick(generator, 1)
							 : generator->tick_limit;
	int64_t pause_us =
		generator->tick_opened_us + tick_us - request->monotonic_us;

	if (step->position > tick_limit)
		return;
	step->runs_ahead = true;
	if (step->wait_us > HORIZON_DISTANCE_MS * INT64_C(1000) + tick_us)
		step->cause = CAUSE_CLOCK_BEHIND;
	else
		step->cause = CAUSE_NONE;
	step->wait_us =
		step->position < tick_limit ? 0 : MIN(step->wait_us, pause_us);
}

/* Up to "count" of the IDs that are left in the tick in use. */
static Run
rest_of_tick(const Generator *generator, int64_t count)
{
	const Layout *layout = &generator->layout;
	int64_t left = generator->tick_limit - generator->next;
	IdFields first = {
		.tick = (generator->tick_limit - 1) >> layout->sequence_bits,
		.machine_id = generator->machine_id,
		.sequence =
			(int32_t) (generator->next & max_of_bits(layout->sequence_bits))};

	return (Run){.first_id = layout_compose(layout, first),
				 .stride = INT64_C(1) << layout_sequence_shift(layout),
				 .count = MIN(count, left)};
}

static Run
take(Generator *generator, int64_t count)
{
	Run run = rest_of_tick(generator, count);

	assert(run.count > 0);

	generator->next += run.count;
	generator->last_id = run.first_id + (run.count - 1) * run.stride;
	generator->ids_issued += run.count;
	generator->full_ticks += generator->next == generator->tick_limit;
	return run;
}

static void
issue(Generator *generator, const IdRequest *request, Step *step)
{
	/* The invariant. */
	assert(step->position >= generator->next &&
		   generator->next >= generator->floor);
	assert(step->tick < generator->horizon_tick &&
		   step->tick < generator->end_tick);

	if (step->position >= generator->tick_limit)
		generator->tick_opened_us = request->monotonic_us;
	generator->next = step->position;
	generator->tick_start_us =
		layout_tick_start_ms(&generator->layout, step->tick) * 1000;
	generator->tick_limit = first_of_tick(generator, step->tick + 1);

	step->run = take(generator, request->count);
	assert(step->run.first_id > request->after_id);
	step->result = STEP_ISSUE;
	step->horizon_due =
		generator_horizon_due(generator, step->tick, request->now_us / 1000);
}

/* The tick to issue from if it is not used up, or NO_TICK. */
static int64_t
clock_tick(const Generator *generator, const IdRequest *request)
{
	int64_t tick = layout_tick_at(&generator->layout, request->now_us / 1000);

	if (tick < 0 || tick > layout_last_tick(&generator->layout))
		return NO_TICK;

	/*
	 * If a flush takes longer than HORIZON_DISTANCE_MS, the clock has passed
	 * each new horizon by the time it is on disk, and the call would never end.
	 * So a call that has flushed once takes the last tick below the horizon.
	 * That time still lies within the call.
	 */
	if (request->flushed_tick != NO_TICK &&
		request->flushed_tick < generator->horizon_tick)
		return MIN(tick, generator->horizon_tick - 1);
	return tick;
}

Step
generator_step(Generator *generator, const IdRequest *request)
{
	int64_t now_tick = clock_tick(generator, request);
	Step step;

	assert(request->count > 0);

	/*
	 * A clock outside the layout is ignored, if there is an earlier ID to go on
	 * from.  Tick 0 is no such start: its IDs are as small as serial keys.
	 */
	if (now_tick == NO_TICK && (!request->runs_ahead || generator->next == 0))
		return (Step){.result =
						  request->now_us / 1000 < generator->layout.epoch_ms
							  ? STEP_BEFORE_EPOCH
							  : STEP_LAYOUT_ENDED};

	step = find_position(generator, request, now_tick);
	if (step.wait_us > 0 && request->runs_ahead)
		run_ahead(generator, request, &step);
	if (step.runs_ahead && now_tick == NO_TICK)
		step.cause = CAUSE_CLOCK_OUTSIDE;

	if (step.wait_us > 0 && !step.runs_ahead)
		wait_or_refuse(generator, request, &step);
	else if (step.cause == CAUSE_CLOCK_BEHIND && !request->accepts_far_ahead &&
			 step_is_far_ahead(&step))
		step.result = STEP_CHECK_FOR_LEAP;
	else if (step.wait_us > 0)
		step.result = STEP_WAIT;
	else if (step.tick > layout_last_tick(&generator->layout))
		step.result = STEP_LAYOUT_ENDED;
	else if (step.tick >= generator->end_tick)
		step.result = STEP_LEASE_ENDED;
	else if (step.tick >= generator->horizon_tick)
		step.result = STEP_MOVE_HORIZON;
	else
		issue(generator, request, &step);
	return step;
}

static int64_t
room_ms(const Generator *generator, int64_t tick, int64_t now_ms)
{
	const Layout *layout = &generator->layout;
	int64_t floor_tick = generator->floor >> layout->sequence_bits;

	return horizon_room(HORIZON_DISTANCE_MS,
						layout_tick_start_ms(layout, tick) - now_ms,
						(tick - floor_tick) * layout->tick_ms);
}

int64_t
generator_next_horizon(const Generator *generator, int64_t tick, int64_t now_ms)
{
	int32_t tick_ms = generator->layout.tick_ms;
	int64_t horizon_tick =
		tick + (room_ms(generator, tick, now_ms) + tick_ms - 1) / tick_ms;
	int64_t past_last = layout_last_tick(&generator->layout) + 1;

	return MIN(horizon_tick, past_last);
}

bool
generator_horizon_due(const Generator *generator, int64_t tick, int64_t now_ms)
{
	int64_t left_ms =
		(generator->horizon_tick - tick) * generator->layout.tick_ms;

	return left_ms <= room_ms(generator, tick, now_ms) / 2 &&
		   generator->horizon_tick <= layout_last_tick(&generator->layout);
}

bool
generator_has_passed(const Generator *generator, int64_t time_ms)
{
	const Layout *layout = &generator->layout;

	/* Positions stop at the layout's end, so compare a later time as it is. */
	if (time_ms > layout_last_tick_ms(layout) + layout->tick_ms)
		return generator->floor_ms >= time_ms;
	return generator->next >=
		   first_of_tick(generator, tick_from(layout, time_ms));
}

int64_t
generator_passed_id(const Generator *generator)
{
	const Layout *layout = &generator->layout;
	int64_t floor_tick = generator->floor >> layout->sequence_bits;

	if (!is_at_floor(generator))
		return generator->last_id;
	return layout_floor(layout, layout_tick_start_ms(layout, floor_tick)) - 1;
}

int64_t
generator_used_until_ms(const Generator *generator)
{
	const Layout *layout = &generator->layout;

	if (is_at_floor(generator))
		return 0;
	return layout_tick_start_ms(layout,
								generator->tick_limit >> layout->sequence_bits);
}

uint64_t
open_tick_begin(OpenTick *tick, uint64_t closed_cursor,
				const Generator *generator, const IdRequest *request,
				const Step *step)
{
	int64_t start_us = generator->tick_start_us;

	assert((closed_cursor & CURSOR_LEFT_MASK) == 0);

	tick->run = rest_of_tick(generator, CURSOR_LEFT_MASK);
	tick->from_us = start_us - request->max_lead_us;
	tick->until_us = start_us + generator->layout.tick_ms * INT64_C(1000);
	if (step->runs_ahead)
	{
		/*
		 * Other sessions reuse readings from earlier in this millisecond (see
		 * clock_recent_us).  Accept those, or they would queue for the lock.
		 */
		tick->from_us = request->now_us - request->now_us % 1000;
		if (step->ahead_us < 0 || step->ahead_us > AHEAD_TICK_OPEN_US)
			tick->until_us = request->now_us + AHEAD_TICK_OPEN_US;
	}
	return closed_cursor + CURSOR_LEFT_MASK + 1 + (uint64_t) tick->run.count;
}

void
open_tick_count_taken(const OpenTick *tick, uint64_t cursor,
					  Generator *generator)
{
	int64_t taken = tick->run.count - (int64_t) (cursor & CURSOR_LEFT_MASK);

	assert(taken >= 0);

	if (taken > 0)
		(void) take(generator, taken);
}

void
generator_follow_lease(Generator *generator, const Lease *lease)
{
	if (generator->machine_id == lease->machine_id &&
		layout_equal(&generator->layout, &lease->layout))
		generator_end_at(generator, lease->until_ms);
}

bool
state_file_raise_horizon(const Generator *generator, int64_t horizon_tick,
						 const Holder *self, int64_t now_ms, StateFile *file)
{
	Horizon *horizon = state_file_horizon(file, generator->machine_id);
	int64_t until_ms = layout_tick_start_ms(&generator->layout, horizon_tick);

	if (!state_file_belongs_to(file, self) ||
		file->machine_id != generator->machine_id ||
		!layout_equal(&file->layout, &generator->layout))
		return false;

	if (horizon->until_ms < until_ms)
		horizon->until_ms = until_ms;
	file->moved_at_ms = now_ms;
	clock_history_note(&file->clock, now_ms);
	return true;
}
