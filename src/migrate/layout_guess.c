/*
 * layout_guess.c
 *	  An ID fits many layouts.  The times in its row can tell them apart;
 *	  failing that, the table of a live database has a recent one.
 *
 * Pure C.
 */
#include <stdio.h>
#include <stdlib.h>

#include "migrate/layout_guess.h"
#include "util/pure.h"

/* A row's time may be a date, or in another zone. */
#define ROW_TOLERANCE_MS (2 * MS_PER_DAY)

/* It may be when the transaction began. */
#define EPOCH_TOLERANCE_MS 5000

/* Returns false if the layout has no such ID. */
static bool
read_time(const Layout *layout, int64_t id, int64_t *made_ms)
{
	int64_t tick = layout_split(layout, id).tick;

	if (tick < 0 || tick > layout_last_tick(layout))
		return false;
	*made_ms = layout_tick_start_ms(layout, tick);
	return true;
}

bool
layout_fits_row(const Layout *layout, const Clues *clues)
{
	int64_t made_ms;

	if (!read_time(layout, clues->id, &made_ms))
		return false;
	for (int i = 0; i < clues->row_time_count; i++)
	{
		if (llabs(made_ms - clues->row_times_ms[i]) < ROW_TOLERANCE_MS)
			return true;
	}
	return false;
}

static bool
can_go_on(const Layout *layout, const Clues *clues, Guess *guess)
{
	return layout->machine_bits > 0 &&
		   read_time(layout, clues->id, &guess->made_ms) &&
		   guess->made_ms < clues->now_ms &&
		   clues->now_ms < layout_last_tick_ms(layout);
}

/* Most home-made generators have the default's fields, and a round epoch. */
static bool
guess_epoch(const Clues *clues, Guess *guess)
{
	Layout layout;
	char epoch[CALENDAR_TEXT_SIZE];

	(void) layout_preset(0, &layout);
	for (int i = 0; i < clues->row_time_count; i++)
	{
		int64_t exact_ms =
			clues->row_times_ms[i] - layout_split(&layout, clues->id).tick;

		layout.epoch_ms =
			(exact_ms + MS_PER_HOUR / 2) / MS_PER_HOUR * MS_PER_HOUR;
		if (llabs(layout.epoch_ms - exact_ms) < EPOCH_TOLERANCE_MS &&
			layout_is_valid(&layout) && can_go_on(&layout, clues, guess))
		{
			calendar_format(layout.epoch_ms, epoch);
			(void) snprintf(guess->layout, sizeof(guess->layout), "epoch=%s",
							epoch);
			return true;
		}
	}
	return false;
}

static int
latest_first(const void *a, const void *b)
{
	return COMPARE(((const Guess *) b)->made_ms, ((const Guess *) a)->made_ms);
}

int
layout_guess(const Clues *clues, Guess guesses[MAX_GUESSES])
{
	int count = 0;
	Guess guess;

	for (int i = 0; i < MAX_GUESSES; i++)
	{
		Layout layout;
		const char *name = layout_preset(i, &layout);

		if (name == NULL || !can_go_on(&layout, clues, &guess))
			continue;
		(void) snprintf(guess.layout, sizeof(guess.layout), "%s", name);
		if (layout_fits_row(&layout, clues))
		{
			guesses[0] = guess;
			return 1;
		}
		guesses[count++] = guess;
	}
	if (guess_epoch(clues, &guess))
	{
		guesses[0] = guess;
		return 1;
	}
	qsort(guesses, (size_t) count, sizeof(Guess), latest_first);
	return count;
}
