/*
 * migration_test.c
 *	  The IDs of past times, against a plain search, and guesses of layouts.
 */
#include "check.h"
#include "migrate/layout_guess.h"
#include "migrate/past_ids.h"
#include "util/calendar.h"

#define TINY_IDS 256

#define START_OF_2027 INT64_C(1798761600000)

typedef struct Column
{
	bool taken[TINY_IDS];
	int64_t next;
} Column;

static int64_t
next_taken(void *source)
{
	Column *column = source;

	while (column->next < TINY_IDS)
	{
		if (column->taken[column->next++])
			return column->next - 1;
	}
	return NO_ID;
}

static int64_t
search(const Layout *layout, const Column *column, int64_t tick, int64_t last)
{
	for (int64_t id = last + 1; id < TINY_IDS; id++)
	{
		IdFields fields = layout_split(layout, id);

		if (fields.tick >= tick && fields.machine_id == 3 && !column->taken[id])
			return id;
	}
	return NO_ID;
}

/* Each run goes on until the layout has no more. */
static void
test_past_ids(const char *text)
{
	Layout layout = layout_of(text);

	for (uint64_t seed = 0; seed < 200; seed++)
	{
		Dice dice = {seed};
		Column column = {0};
		int64_t tick = 0;
		int64_t last = NO_ID;
		PastIds ids;

		for (int id = 0; id < TINY_IDS; id++)
			column.taken[id] = layout_split(&layout, id).machine_id == 3 &&
							   dice_one_in(&dice, 3);
		ids = past_ids_begin(&layout, next_taken, &column);
		do
		{
			if (dice_one_in(&dice, 3))
				tick = dice_between(&dice, tick, tick + 2);
			last = search(&layout, &column, tick, last);
			CHECK_EQUAL(past_ids_next(&ids, tick), last);
		} while (last != NO_ID);
	}
}

/* A public ID of October 2018, which is 2022 to Discord. */
static void
test_guesses(void)
{
	int64_t times_ms[] = {0, INT64_C(1539202764211) - MS_PER_DAY};
	Clues clues = {INT64_C(1050118621198921728), START_OF_2027, times_ms, 1};
	Guess guesses[MAX_GUESSES];

	CHECK_EQUAL(layout_guess(&clues, guesses), 3);
	CHECK_TEXT(guesses[0].layout, "discord");
	CHECK_TEXT(guesses[1].layout, "twitter");
	CHECK_EQUAL(guesses[1].made_ms, INT64_C(1539202764211));

	clues.row_time_count = 2;
	CHECK_EQUAL(layout_guess(&clues, guesses), 1);
	CHECK_TEXT(guesses[0].layout, "twitter");

	/* The row is a second older than its ID, whose epoch is 2012-03-04. */
	times_ms[1] = INT64_C(1330819200000) + (clues.id >> 22) - 1000;
	CHECK_EQUAL(layout_guess(&clues, guesses), 1);
	CHECK_TEXT(guesses[0].layout, "epoch=2012-03-04");

	clues.id = INT64_MAX;
	CHECK_EQUAL(layout_guess(&clues, guesses), 0);
}

void
test_migration(void)
{
	test_past_ids("time=4 machine=2 sequence=2");
	test_past_ids("time=4 machine=2 sequence=2 order=sequence-machine");
	test_past_ids("time=6 machine=2 sequence=0");
	test_guesses();
}
