/*
 * migration_test.c
 *	  The IDs of past times.
 */
#include <string.h>

#include "check.h"
#include "migrate/past_ids.h"

#define TINY_IDS (1 << 14)
#define CALLERS	 3

typedef struct Database
{
	int64_t counters[TINY_IDS];
	bool is_used[TINY_IDS];
	int reads;
	int writes;
} Database;

static Database database;

static int64_t
read_counter(void *store, int64_t first_id)
{
	Database *in = store;

	in->reads++;
	return in->counters[first_id];
}

static void
write_counter(void *store, int64_t first_id, int64_t used)
{
	Database *in = store;

	CHECK(used > in->counters[first_id]);
	in->writes++;
	in->counters[first_id] = used;
}

static PastIds
new_caller(const Layout *layout)
{
	return past_ids_begin(
		layout, (PastCounters){read_counter, write_counter, &database});
}

static void
note_some_ids(const Layout *layout, Dice *dice)
{
	PastIds ids = new_caller(layout);

	past_ids_note(&ids, -1, layout_last_tick(layout));
	past_ids_note(&ids, INT64_MAX, layout_last_tick(layout));
	for (int i = 0; i < 10; i++)
	{
		int64_t id = dice_between(dice, 0, max_of_bits(layout_bits(layout)));

		past_ids_note(&ids, id, layout_last_tick(layout));
		database.is_used[id] = true;
	}
}

/* Callers take turns, go back in time and start anew, until IDs run short. */
static void
test_past_ids(const char *text)
{
	Layout layout = layout_of(text);
	int64_t last_tick = layout_last_tick(&layout);

	for (uint64_t seed = 0; seed < 50; seed++)
	{
		Dice dice = {seed};
		PastIds callers[CALLERS];
		int64_t ticks[CALLERS] = {0};
		int64_t last[CALLERS];

		memset(&database, 0, sizeof(database));
		note_some_ids(&layout, &dice);
		for (int step = 0; step < 3000; step++)
		{
			int64_t who =
				step < CALLERS ? step : dice_between(&dice, 0, CALLERS - 1);
			int64_t id;

			if (step < CALLERS || dice_one_in(&dice, 50))
			{
				callers[who] = new_caller(&layout);
				last[who] = NO_ID;
			}
			if (dice_one_in(&dice, 20))
			{
				ticks[who] = dice_between(&dice, 0, ticks[who]);
				last[who] = NO_ID;
			}
			else if (ticks[who] < last_tick && dice_one_in(&dice, 3))
				ticks[who]++;

			id = past_ids_next(&callers[who], ticks[who], last_tick);
			if (id == NO_ID)
			{
				CHECK(step > 0 && callers[who].tick == last_tick + 1);
				continue;
			}
			CHECK(id > last[who] && !database.is_used[id]);
			CHECK(layout_split(&layout, id).tick >= ticks[who]);
			CHECK_EQUAL(layout_split(&layout, id).machine_id, 1);
			database.is_used[id] = true;
			last[who] = id;
		}
	}
}

static void
test_cost_of_past_ids(void)
{
	Layout layout = layout_of("time=10 machine=1 sequence=3");
	PastIds ids = new_caller(&layout);
	int64_t id = NO_ID;

	/* Ticks that come in order share a counter, and keep their times. */
	memset(&database, 0, sizeof(database));
	for (int64_t tick = 0; tick < 1024; tick++)
		CHECK_EQUAL(layout_split(&layout, past_ids_next(&ids, tick, 1023)).tick,
					tick);
	CHECK_EQUAL(database.writes, 1);

	/* Callers with one tick fill the next ones, and do not walk through them.
	 */
	for (int i = 0; i < 4000; i++)
	{
		ids = new_caller(&layout);
		database.reads = 0;
		id = past_ids_next(&ids, 0, 1023);
		CHECK(database.reads < 40);
	}
	CHECK(layout_split(&layout, id).tick / 100 == 9);
}

void
test_migration(void)
{
	test_past_ids("time=6 machine=1 sequence=7");
	test_past_ids("time=6 machine=1 sequence=3 order=sequence-machine");
	test_past_ids("time=8 machine=1 sequence=1");
	test_past_ids("time=8 machine=1 sequence=0");
	test_cost_of_past_ids();
}
