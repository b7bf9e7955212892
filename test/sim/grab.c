/*
 * grab.c
 *	  Stands in for take_from_open_tick() in generator.c, and for opening and
 *	  closing the tick in shared.c.  With no lock held, anything can happen
 *	  between two reads of shared memory, so each is a step of its own.
 */
#include "grab.h"

Grab
grab_begin(const Server *server, uint64_t generation, int64_t count)
{
	return (Grab){.next_step = GRAB_READ_CURSOR,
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

/* Returns GRAB_PAUSED if there is another step. */
static GrabResult
take_step(Memory *memory, Grab *grab)
{
	switch (grab->next_step++)
	{
		case GRAB_READ_CURSOR:
			grab->cursor = memory->cursor;
			return GRAB_PAUSED;
		case GRAB_COMPARE_GENERATION:
			grab->tick = memory->open_tick;
			return memory->generation == grab->generation ? GRAB_PAUSED
														  : GRAB_FAILED;
		case GRAB_READ_TICK:
			grab->tick = tear(grab->tick, &memory->open_tick);
			return open_tick_offer(&grab->tick, grab->cursor, grab->now_us,
								   grab->count, &grab->run)
					   ? GRAB_PAUSED
					   : GRAB_FAILED;
		default:
			if (memory->cursor == grab->cursor)
			{
				memory->cursor -= (uint64_t) grab->run.count;
				return GRAB_TAKEN;
			}
			grab->cursor = memory->cursor;
			grab->next_step = GRAB_COMPARE_GENERATION;
			return GRAB_PAUSED;
	}
}

GrabResult
grab_continue(Server *server, Grab *grab, bool may_pause)
{
	GrabResult result;

	while ((result = take_step(&server->memory, grab)) == GRAB_PAUSED)
	{
		if (may_pause && dice_one_in(&world.dice, 8))
			return result;
	}
	grab->next_step = GRAB_IDLE;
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
tick_open(Server *server)
{
	Memory *memory = &server->memory;

	memory->cursor =
		open_tick_begin(&memory->open_tick, memory->cursor, &memory->generator,
						server->settings.max_lead_us);
}
