/*
 * generator.c
 *	  The next ID is the greater of "one more than the last" and "the first of
 *	  the clock's tick".  If that lies ahead of the clock, the caller waits or
 *	  is refused.
 *
 * Pure C.
 */
#include <assert.h>

#include "snowflake/generator.h"
#include "util/pure.h"

/* Allows for coarse clocks when deciding that a wait has gone on too long. */
#define STALL_MARGIN_US 100000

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

static Step
find_position(const Generator *generator, const IdRequest *request,
			  int64_t now_tick)
{
	const Layout *layout = &generator->layout;
	Step step = {.position = generator->next};

	/*
	 * A tick that the clock has brought starts at the random sequence.  One
	 * that follows a full tick starts at zero, as every ID is then needed.
	 */
	if (step.position < first_of_tick(generator, now_tick))
		step.position =
			first_of_tick(generator, now_tick) +
			(request->random_start & max_of_bits(layout->sequence_bits));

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
	step.wait_us = layout_tick_start_ms(layout, step.tick) * 1000 -
				   request->now_us - request->max_lead_us;
	return step;
}

/*
 * Chooses between waiting and refusing, for an ID that lies ahead of the clock.
 * Two waits happen with a perfect clock: for the end of a full tick, and for
 * the old horizon after a restart.  Only what goes beyond those counts against
 * max_wait_us.
 */
static void
classify_wait(const Generator *generator, const IdRequest *request, Step *step)
{
	bool at_floor = generator->next == generator->floor;
	int64_t expected_us = 0;
	int64_t limit_us;
	bool stalled;

	if (at_floor)
		expected_us += HORIZON_DISTANCE_MS * INT64_C(1000);
	if (step->position == first_of_tick(generator, step->tick))
		expected_us += generator->layout.tick_ms * INT64_C(1000);
	limit_us = expected_us + request->max_wait_us;

	/* A clock that stands still, or keeps stepping back, never arrives. */
	stalled = request->waited_us > limit_us + STALL_MARGIN_US;

	if (step->cause != CAUSE_GIVEN_ID)
	{
		if (step->wait_us > expected_us || stalled)
			step->cause = CAUSE_CLOCK_BEHIND;
		else
			step->cause = at_floor ? CAUSE_FLOOR : CAUSE_FULL_TICK;
	}
	step->result =
		step->wait_us > limit_us || stalled ? STEP_TOO_FAR_AHEAD : STEP_WAIT;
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

	generator->next = step->position;
	generator->tick_start_us =
		layout_tick_start_ms(&generator->layout, step->tick) * 1000;
	generator->tick_limit = first_of_tick(generator, step->tick + 1);

	step->run = take(generator, request->count);
	assert(step->run.first_id > request->after_id);
	step->result = STEP_ISSUE;
	step->horizon_due = generator_horizon_due(generator, step->tick);
}

Step
generator_step(Generator *generator, const IdRequest *request)
{
	int64_t last_tick = layout_last_tick(&generator->layout);
	int64_t now_tick =
		layout_tick_at(&generator->layout, request->now_us / 1000);
	Step step;

	assert(request->count > 0);

	if (now_tick < 0)
		return (Step){.result = STEP_BEFORE_EPOCH};
	if (now_tick > last_tick)
		return (Step){.result = STEP_LAYOUT_ENDED};

	/*
	 * If a flush takes longer than HORIZON_DISTANCE_MS, the clock has passed
	 * each new horizon by the time it is on disk, and the call would never end.
	 * So a call that has flushed once takes the last tick below the horizon.
	 * That time still lies within the call.
	 */
	if (request->flushed_tick != NO_TICK &&
		request->flushed_tick < generator->horizon_tick &&
		now_tick >= generator->horizon_tick)
		now_tick = generator->horizon_tick - 1;

	step = find_position(generator, request, now_tick);
	if (step.wait_us > 0)
		classify_wait(generator, request, &step);
	else if (step.tick > last_tick)
		step.result = STEP_LAYOUT_ENDED;
	else if (step.tick >= generator->end_tick)
		step.result = STEP_LEASE_ENDED;
	else if (step.tick >= generator->horizon_tick)
		step.result = STEP_MOVE_HORIZON;
	else
		issue(generator, request, &step);
	return step;
}

int64_t
generator_next_horizon(const Generator *generator, int64_t tick)
{
	int32_t tick_ms = generator->layout.tick_ms;
	int64_t horizon_tick = tick + (HORIZON_DISTANCE_MS + tick_ms - 1) / tick_ms;
	int64_t past_last = layout_last_tick(&generator->layout) + 1;

	return MIN(horizon_tick, past_last);
}

bool
generator_horizon_due(const Generator *generator, int64_t tick)
{
	int64_t left_ms =
		(generator->horizon_tick - tick) * generator->layout.tick_ms;

	return left_ms <= HORIZON_DISTANCE_MS / 2 &&
		   generator->horizon_tick <= layout_last_tick(&generator->layout);
}

int64_t
generator_used_until_ms(const Generator *generator)
{
	const Layout *layout = &generator->layout;

	if (generator->next == generator->floor)
		return 0;
	return layout_tick_start_ms(layout,
								generator->tick_limit >> layout->sequence_bits);
}

uint64_t
open_tick_begin(OpenTick *tick, uint64_t closed_cursor,
				const Generator *generator, int64_t max_lead_us)
{
	int64_t start_us = generator->tick_start_us;

	assert((closed_cursor & CURSOR_LEFT_MASK) == 0);

	tick->run = rest_of_tick(generator, CURSOR_LEFT_MASK);
	tick->from_us = start_us - max_lead_us;
	tick->until_us = start_us + generator->layout.tick_ms * INT64_C(1000);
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
						 const Holder *self, StateFile *file)
{
	Horizon *horizon = state_file_horizon(file, generator->machine_id);
	int64_t until_ms = layout_tick_start_ms(&generator->layout, horizon_tick);

	if (!state_file_belongs_to(file, self) ||
		file->machine_id != generator->machine_id ||
		!layout_equal(&file->layout, &generator->layout))
		return false;

	if (horizon->until_ms < until_ms)
		horizon->until_ms = until_ms;
	return true;
}
