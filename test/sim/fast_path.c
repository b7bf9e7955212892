/*
 * fast_path.c
 *	  Stands in for take_from_open_tick() in issue.c, and for opening and
 *	  closing the tick in shared.c.  With no lock held, anything can happen
 *	  between two reads of shared memory, so each is a step of its own.
 */
#include "fast_path.h"

FastPath
fast_path_begin(const Server *server, uint64_t generation, int64_t count)
{
	return (FastPath){.next_step = FAST_PATH_READ_CURSOR,
					  .generation = generation,
					  .count = count,
					  .now_us = clock_us(server)};
}

/* Each field may come from before a pause or from after it. */
static OpenTick
tear(OpenTick early, const OpenTick *late)
{
	Dice *dice = &world.dice;

	if (dice_one_in(dice, 2))
		early.run.first_id = late->run.first_id;
	if (dice_one_in(dice, 2))
		early.run.stride = late->run.stride;
	if (dice_one_in(dice, 2))
		early.run.count = late->run.count;
	if (dice_one_in(dice, 2))
		early.from_us = late->from_us;
	if (dice_one_in(dice, 2))
		early.until_us = late->until_us;
	return early;
}

/* Returns FAST_PATH_PAUSED if there is another step. */
static FastPathResult
take_step(Memory *memory, FastPath *path)
{
	switch (path->next_step++)
	{
		case FAST_PATH_READ_CURSOR:
			path->cursor = memory->cursor;
			return FAST_PATH_PAUSED;
		case FAST_PATH_COMPARE_GENERATION:
			path->tick = memory->open_tick;
			return memory->generation == path->generation ? FAST_PATH_PAUSED
														  : FAST_PATH_FAILED;
		case FAST_PATH_READ_TICK:
			path->tick = tear(path->tick, &memory->open_tick);
			return open_tick_offer(&path->tick, path->cursor, path->now_us,
								   path->count, &path->run)
					   ? FAST_PATH_PAUSED
					   : FAST_PATH_FAILED;
		default:
			if (memory->cursor == path->cursor)
			{
				memory->cursor -= (uint64_t) path->run.count;
				return FAST_PATH_TAKEN;
			}
			path->cursor = memory->cursor;
			path->next_step = FAST_PATH_COMPARE_GENERATION;
			return FAST_PATH_PAUSED;
	}
}

FastPathResult
fast_path_continue(Server *server, FastPath *path, bool may_pause)
{
	FastPathResult result;

	while ((result = take_step(&server->memory, path)) == FAST_PATH_PAUSED)
	{
		if (may_pause && dice_one_in(&world.dice, 8))
			return result;
	}
	path->next_step = FAST_PATH_IDLE;
	return result;
}

void
tick_close(Server *server)
{
	Memory *memory = &server->memory;
	const Generator *generator = &memory->generator;

	open_tick_count_taken(&memory->open_tick, memory->cursor,
						  &memory->generator);
	memory->cursor &= ~CURSOR_LEFT_MASK;
	memory->open_tick.run.count = 0;

	if (generator->ids_issued != memory->ids_handed_out ||
		generator->last_id != memory->last_handed_out)
		fail(server, "the generator has lost count of its IDs");
}

void
tick_open(Server *server, const IdRequest *request, const Step *step)
{
	Memory *memory = &server->memory;

	memory->cursor = open_tick_begin(&memory->open_tick, memory->cursor,
									 &memory->generator, request, step);
}
