/*
 * generator_test.c
 *	  The generator's rule and the clock watch, on a clock that we set.  Here it
 *	  waits or refuses when that is behind; see also running_ahead_test.c.
 */
#include "check.h"
#include "snowflake/clock_watch.h"
#include "snowflake/generator.h"

/* An ID reads as hexadecimal: tick, one digit of machine, one of sequence. */
#define SMALL "epoch=0 time=20 machine=4 sequence=4"

static Generator
open_wide(const char *layout_text, int32_t machine_id)
{
	return generator_of(layout_text, machine_id, 0);
}

static IdRequest
at_us(int64_t now_us)
{
	return (IdRequest){.count = 1,
					   .after_id = NO_ID,
					   .now_us = now_us,
					   .flushed_tick = NO_TICK};
}

static Step
step(Generator *generator, IdRequest request)
{
	return generator_step(generator, &request);
}

static uint64_t
open_tick(OpenTick *tick, uint64_t cursor, const Generator *generator,
		  int64_t max_lead_us)
{
	return open_tick_begin(tick, cursor, generator,
						   &(IdRequest){.max_lead_us = max_lead_us},
						   &(Step){0});
}

static void
a_full_tick_carries_and_is_waited_out(void)
{
	Generator generator = open_wide(SMALL, 5);
	IdRequest request = at_us(0x100 * 1000L + 250);
	Step result;

	request.count = 100;
	result = step(&generator, request);
	CHECK_EQUAL(result.run.first_id, 0x10050);
	CHECK_EQUAL(result.run.count, 16);
	CHECK_EQUAL(generator.last_id, 0x1005f);
	CHECK_EQUAL(generator.full_ticks, 1);

	result = step(&generator, request);
	CHECK_EQUAL(result.result, STEP_WAIT);
	CHECK_EQUAL(result.cause, CAUSE_FULL_TICK);
	CHECK_EQUAL(result.wait_us, 750);

	request.waited_us = 500000;
	CHECK_EQUAL(step(&generator, request).result, STEP_WAIT_TOO_LONG);

	request.max_lead_us = 750;
	CHECK_EQUAL(step(&generator, request).run.first_id, 0x10150);
	CHECK_EQUAL(generator.ids_issued, 32);
}

static void
a_clock_behind_waits_up_to_the_limit(void)
{
	Generator generator = open_wide(SMALL, 5);
	IdRequest request = at_us(4000000);
	int64_t first = step(&generator, at_us(5000000)).run.first_id;

	request.max_wait_us = 1000000;
	CHECK_EQUAL(step(&generator, request).result, STEP_WAIT);
	CHECK_EQUAL(step(&generator, request).cause, CAUSE_CLOCK_BEHIND);
	request.now_us--;
	CHECK_EQUAL(step(&generator, request).result, STEP_WAIT_TOO_LONG);
	CHECK_EQUAL(generator.last_id, first);
}

static void
an_open_tick_is_good_while_the_rule_would_stay_in_it(void)
{
	Generator generator = open_wide(SMALL " order=sequence-machine", 5);
	OpenTick tick;
	uint64_t cursor;
	Run run = {0};

	CHECK_EQUAL(step(&generator, at_us(0x100 * 1000L)).run.first_id, 0x10005);
	cursor = open_tick(&tick, 0, &generator, 30);
	CHECK(!open_tick_offer(&tick, cursor, 255969, 1, &run));
	CHECK(open_tick_offer(&tick, cursor, 255970, 1, &run));
	CHECK(!open_tick_offer(&tick, cursor, 257000, 1, &run));
	CHECK(open_tick_offer(&tick, cursor, 256999, 1, &run));
	CHECK_EQUAL(run.first_id, 0x10015);

	CHECK(open_tick_offer(&tick, cursor - 3, 256000, 100, &run));
	CHECK_EQUAL(run.first_id, 0x10045);
	CHECK_EQUAL(run.count, 12);
	CHECK(!open_tick_offer(&tick, cursor - 15, 256000, 1, &run));

	open_tick_count_taken(&tick, cursor - 15, &generator);
	CHECK_EQUAL(generator.last_id, 0x100f5);
	CHECK_EQUAL(generator.ids_issued, 16);
	CHECK_EQUAL(generator.full_ticks, 1);
	CHECK_EQUAL(open_tick(&tick, cursor - 15, &generator, 0), 0x20000);
}

static void
a_long_tick_is_opened_in_parts(void)
{
	Generator generator = open_wide("epoch=0 time=20 machine=4 sequence=20", 5);
	OpenTick tick;

	(void) step(&generator, at_us(1000));
	CHECK_EQUAL(open_tick(&tick, 0, &generator, 0), 0x1ffff);
	open_tick_count_taken(&tick, 0x10000, &generator);
	CHECK_EQUAL(generator.full_ticks, 0);
	CHECK_EQUAL(step(&generator, at_us(1000)).run.first_id, 0x1510000);
}

static void
nothing_passes_the_horizon(void)
{
	Generator generator = open_wide(SMALL, 5);
	IdRequest slow_disk = at_us(9000000);

	generator.horizon_tick = 5000;
	CHECK_EQUAL(step(&generator, at_us(5000000)).result, STEP_MOVE_HORIZON);
	CHECK_EQUAL(generator_used_until_ms(&generator), 0);

	generator.horizon_tick = generator_next_horizon(&generator, 5000, 5000);
	CHECK_EQUAL(generator.horizon_tick, 6000);
	CHECK(!step(&generator, at_us(5499000)).horizon_due);
	CHECK(step(&generator, at_us(5500000)).horizon_due);
	CHECK_EQUAL(generator_used_until_ms(&generator), 5501);

	CHECK_EQUAL(step(&generator, slow_disk).result, STEP_MOVE_HORIZON);
	slow_disk.flushed_tick = 5000;
	CHECK_EQUAL(step(&generator, slow_disk).run.first_id >> 8, 5999);
}

static void
a_restart_waits_out_the_lead_for_free(void)
{
	Generator generator = {0};
	Layout layout = layout_of(SMALL " tick=10ms");

	generator_start(&generator, &layout, 5, 6001);
	CHECK_EQUAL(step(&generator, at_us(5000000)).cause, CAUSE_FLOOR);
	CHECK_EQUAL(step(&generator, at_us(5000000)).wait_us, 1010000);
	CHECK_EQUAL(step(&generator, at_us(4999999)).result, STEP_WAIT_TOO_LONG);

	generator_start(&generator, &layout, 5, 7000);
	CHECK_EQUAL(step(&generator, at_us(7000000)).result, STEP_MOVE_HORIZON);
}

static void
the_ends_of_a_layout_are_errors(void)
{
	Generator generator =
		open_wide("epoch=1000ms time=4 machine=1 sequence=0", 1);
	IdRequest last_tick = at_us(1015000);

	CHECK_EQUAL(step(&generator, at_us(999999)).result, STEP_BEFORE_EPOCH);
	CHECK_EQUAL(step(&generator, last_tick).run.first_id, 31);
	last_tick.max_lead_us = 5000;
	CHECK_EQUAL(step(&generator, last_tick).result, STEP_LAYOUT_ENDED);
	CHECK_EQUAL(step(&generator, at_us(1016000)).result, STEP_LAYOUT_ENDED);
	CHECK_EQUAL(generator_next_horizon(&generator, 15, 1015), 16);

	CHECK(generator_has_passed(&generator, 1016));
	CHECK(!generator_has_passed(&generator, 1017));
	generator_start(&generator, &generator.layout, 1, 1017);
	CHECK(generator_has_passed(&generator, 1017));
}

/* Against a plain search, for every machine and sequence of a tick. */
static void
after_gives_the_least_greater_id(const char *layout_text)
{
	int wrong = 0;

	for (int64_t given = 0x10000; given <= 0x100ff; given++)
	{
		Generator generator = open_wide(layout_text, 5);
		IdRequest request = at_us(0);
		int64_t least = given + 1;

		while (layout_split(&generator.layout, least).machine_id != 5)
			least++;
		request.after_id = given;
		request.max_lead_us = 1000000;
		wrong += step(&generator, request).run.first_id != least;
	}
	CHECK_EQUAL(wrong, 0);
}

static void
after_a_far_id_changes_nothing(void)
{
	Generator generator = open_wide("epoch=0 time=61 machine=1 sequence=1", 0);
	IdRequest request = at_us(1000);

	request.after_id = INT64_MAX;
	CHECK_EQUAL(step(&generator, request).result, STEP_WAIT_TOO_LONG);
	CHECK_EQUAL(step(&generator, request).cause, CAUSE_GIVEN_ID);
	CHECK_EQUAL(step(&generator, at_us(1000)).run.first_id, 4);
}

static void
only_a_fresh_tick_starts_at_random(void)
{
	Generator generator = open_wide(SMALL, 5);
	IdRequest request = at_us(0x100 * 1000L);

	request.random_start = 0xabcdef0e;
	CHECK_EQUAL(step(&generator, request).run.first_id, 0x1005e);
	CHECK_EQUAL(step(&generator, request).run.first_id, 0x1005f);
	request.now_us += 1000;
	CHECK_EQUAL(step(&generator, request).run.first_id, 0x10150);
	request.now_us += 1000;
	CHECK_EQUAL(step(&generator, request).run.first_id, 0x1025e);
}

static void
the_watch_tells_steps_from_idle_time(void)
{
	const int64_t s = 1000000;
	ClockWatch watch = {0};

	CHECK_EQUAL(clock_watch_observe(&watch, 9000 * s, 1 * s), 0);
	CHECK_EQUAL(clock_watch_observe(&watch, 9500 * s, 501 * s), 0);
	CHECK_EQUAL(clock_watch_observe(&watch, 9561 * s, 502 * s), 0);
	CHECK_EQUAL(clock_watch_observe(&watch, 9623 * s, 503 * s), 61 * s);
	CHECK_EQUAL(clock_watch_observe(&watch, 9621 * s, 504 * s), -3 * s);
	CHECK_EQUAL(watch.steps_forward, 1);
	CHECK_EQUAL(watch.steps_back, 1);

	CHECK(clock_watch_may_report(&watch, REPORT_STEP));
	clock_watch_observe(&watch, 9630 * s, 513 * s);
	CHECK(!clock_watch_may_report(&watch, REPORT_STEP));
	clock_watch_observe(&watch, 9631 * s, 514 * s);
	CHECK(clock_watch_may_report(&watch, REPORT_STEP));

	CHECK(clock_watch_may_report(&watch, REPORT_BEHIND));
	clock_watch_observe(&watch, 13230 * s, 4113 * s);
	CHECK(!clock_watch_may_report(&watch, REPORT_BEHIND));
	clock_watch_observe(&watch, 13231 * s, 4114 * s);
	CHECK(clock_watch_may_report(&watch, REPORT_BEHIND));
}

void
test_generator(void)
{
	a_full_tick_carries_and_is_waited_out();
	a_clock_behind_waits_up_to_the_limit();
	an_open_tick_is_good_while_the_rule_would_stay_in_it();
	a_long_tick_is_opened_in_parts();
	nothing_passes_the_horizon();
	a_restart_waits_out_the_lead_for_free();
	the_ends_of_a_layout_are_errors();
	after_gives_the_least_greater_id(SMALL);
	after_gives_the_least_greater_id(SMALL " order=sequence-machine");
	after_a_far_id_changes_nothing();
	only_a_fresh_tick_starts_at_random();
	the_watch_tells_steps_from_idle_time();
}
