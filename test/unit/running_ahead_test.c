/*
 * running_ahead_test.c
 *	  The generator when it goes on ahead of a clock that is behind.
 */
#include "check.h"
#include "snowflake/generator.h"

/* An ID reads as hexadecimal: tick, one digit of machine, one of sequence. */
#define SMALL "epoch=1000ms time=32 machine=4 sequence=4"

#define EPOCH_MS	 1000
#define FLOOR_TICK	 INT64_C(0x10000000)
#define FLOOR_MS	 (EPOCH_MS + FLOOR_TICK)
#define MONOTONIC_US 5000000

static Generator
started_at(int64_t floor_ms)
{
	return generator_of(SMALL, 5, floor_ms);
}

static IdRequest
at_ms(int64_t now_ms)
{
	return (IdRequest){.count = 1,
					   .after_id = NO_ID,
					   .now_us = now_ms * 1000,
					   .monotonic_us = MONOTONIC_US,
					   .runs_ahead = true,
					   .flushed_tick = NO_TICK};
}

static void
one_tick_is_opened_in_each_tick_of_monotonic_time(void)
{
	Generator generator = started_at(FLOOR_MS);
	IdRequest request = at_ms(FLOOR_MS - MS_PER_HOUR);
	Step step = generator_step(&generator, &request);

	CHECK_EQUAL(step.run.first_id, 0x1000000050);
	CHECK(step.runs_ahead && step.cause == CAUSE_CLOCK_BEHIND);

	request.count = 100;
	request.monotonic_us += 400;
	CHECK_EQUAL(generator_step(&generator, &request).run.count, 15);
	step = generator_step(&generator, &request);
	CHECK(step.result == STEP_WAIT && step.wait_us == 600);

	/* Idle time is not saved up. */
	request.monotonic_us += 1000000;
	CHECK_EQUAL(generator_step(&generator, &request).run.first_id,
				0x1000000150);
	CHECK_EQUAL(generator_step(&generator, &request).wait_us, 1000);

	request.now_us = (FLOOR_MS + 9) * 1000;
	step = generator_step(&generator, &request);
	CHECK(step.tick == FLOOR_TICK + 9 && !step.runs_ahead);
}

static void
a_tick_is_kept_until_it_is_full(void)
{
	Generator generator = started_at(FLOOR_MS);
	IdRequest request = at_ms(FLOOR_MS - HORIZON_DISTANCE_MS);

	CHECK_EQUAL(generator_step(&generator, &request).cause, CAUSE_NONE);
	request.monotonic_us += 500000;
	request.now_us += 500000;
	CHECK_EQUAL(generator_step(&generator, &request).run.first_id,
				0x1000000051);
}

static void
over_a_day_is_looked_into_first(void)
{
	Generator generator = started_at(FLOOR_MS);
	IdRequest request = at_ms(FLOOR_MS - MS_PER_DAY);

	CHECK_EQUAL(generator_step(&generator, &request).result, STEP_ISSUE);
	request.now_us--;
	CHECK_EQUAL(generator_step(&generator, &request).result,
				STEP_CHECK_FOR_LEAP);
	request.accepts_far_ahead = true;
	CHECK_EQUAL(generator_step(&generator, &request).run.first_id,
				0x1000000051);
}

static void
a_clock_outside_the_layout_needs_an_earlier_id(int64_t now_ms,
											   StepResult refusal)
{
	Generator generator = started_at(FLOOR_MS);
	Generator unused = started_at(0);
	IdRequest request = at_ms(now_ms);
	Step step = generator_step(&generator, &request);

	CHECK(step.result == STEP_ISSUE && step.cause == CAUSE_CLOCK_OUTSIDE);
	CHECK_EQUAL(step.tick, FLOOR_TICK);
	CHECK_EQUAL(generator_step(&unused, &request).result, refusal);
	request.runs_ahead = false;
	CHECK_EQUAL(generator_step(&generator, &request).result, refusal);
}

static void
the_horizon_and_the_lease_still_hold(void)
{
	Generator generator = started_at(FLOOR_MS);
	IdRequest request = at_ms(FLOOR_MS - MS_PER_HOUR);

	generator.horizon_tick = FLOOR_TICK;
	CHECK_EQUAL(generator_step(&generator, &request).result, STEP_MOVE_HORIZON);
	generator_end_at(&generator, FLOOR_MS);
	CHECK_EQUAL(generator_step(&generator, &request).result, STEP_LEASE_ENDED);
}

static void
a_given_id_cannot_hurry_the_generator(void)
{
	Generator generator = started_at(FLOOR_MS);
	IdRequest request = at_ms(FLOOR_MS - MS_PER_HOUR);
	Step step;

	(void) generator_step(&generator, &request);
	request.after_id = 0x10000000f0;
	CHECK_EQUAL(generator_step(&generator, &request).wait_us, 1000);
	request.monotonic_us += 5000;
	CHECK_EQUAL(generator_step(&generator, &request).tick, FLOOR_TICK + 1);

	request.monotonic_us += 5000;
	request.after_id = 0x10000002f0;
	step = generator_step(&generator, &request);
	CHECK(step.result == STEP_WAIT_TOO_LONG && step.cause == CAUSE_GIVEN_ID);
}

static void
an_early_tick_closes_when_the_clock_moves(void)
{
	Generator generator = started_at(FLOOR_MS);
	IdRequest request = at_ms(FLOOR_MS - MS_PER_HOUR);
	Step step;
	OpenTick tick;
	uint64_t cursor;
	Run run;

	request.now_us += 500;
	step = generator_step(&generator, &request);
	cursor = open_tick_begin(&tick, 0, &generator, &request, &step);

	/* A reading from earlier in the same millisecond is not a step back. */
	CHECK(!open_tick_offer(&tick, cursor, request.now_us - 501, 1, &run));
	CHECK(open_tick_offer(&tick, cursor, request.now_us - 500, 1, &run));
	CHECK(open_tick_offer(&tick, cursor, request.now_us + 99999, 1, &run));
	CHECK(!open_tick_offer(&tick, cursor, request.now_us + 100000, 1, &run));
}

static void
room_grows_with_use(void)
{
	CHECK_EQUAL(horizon_room(3200, 0, 0), 3200);
	CHECK_EQUAL(horizon_room(3200, 200, 0), 3000);
	CHECK_EQUAL(horizon_room(3200, 9000, 0), 100);
	CHECK_EQUAL(horizon_room(3200, 9000, 700), 700);
	CHECK_EQUAL(horizon_room(3200, 9000, 9000), 3200);
}

static void
quick_restarts_do_not_pile_up_a_lead(void)
{
	int64_t now_ms = FLOOR_MS;
	int64_t horizon_ms = FLOOR_MS;

	for (int i = 0; i < 1000; i++)
	{
		Generator generator = started_at(horizon_ms);
		IdRequest request = at_ms(now_ms += 40);
		int64_t tick = generator_step(&generator, &request).tick;

		horizon_ms =
			EPOCH_MS + generator_next_horizon(&generator, tick, now_ms);
	}
	CHECK_EQUAL(horizon_ms, now_ms + HORIZON_DISTANCE_MS);
}

void
test_running_ahead(void)
{
	one_tick_is_opened_in_each_tick_of_monotonic_time();
	a_tick_is_kept_until_it_is_full();
	over_a_day_is_looked_into_first();
	a_clock_outside_the_layout_needs_an_earlier_id(0, STEP_BEFORE_EPOCH);
	a_clock_outside_the_layout_needs_an_earlier_id(INT64_C(1) << 33,
												   STEP_LAYOUT_ENDED);
	the_horizon_and_the_lease_still_hold();
	a_given_id_cannot_hurry_the_generator();
	an_early_tick_closes_when_the_clock_moves();
	room_grows_with_use();
	quick_restarts_do_not_pile_up_a_lead();
}
