/*
 * first_call.c
 *	  Keeps a running generator's window in step with the state record.
 *
 * Pure C.
 */
#include "snowflake/first_call.h"

void
facts_note_generator(const Generator *generator, ServerFacts *facts)
{
	facts->used_machine_id = generator->machine_id;
	facts->used_until_ms = generator_used_until_ms(generator);
	facts->generator_floor_ms = generator->floor_ms;
}

void
generator_start_chosen(Generator *generator, const ServerFacts *facts,
					   const Choice *choice)
{
	generator_start(generator, &facts->layout, choice->machine_id,
					choice->floor_ms);
	generator_end_at(generator, choice->until_ms);
}

void
generator_follow_lease(Generator *generator, const Lease *lease)
{
	if (generator->machine_id == lease->machine_id &&
		layout_equal(&generator->layout, &lease->layout))
		generator_end_at(generator, lease->until_ms);
}

bool
choice_needs_change(const Generator *generator, bool is_open,
					const ServerFacts *facts, const Choice *choice)
{
	Generator granted;

	if (choice->file_changed || !choice_succeeded(choice))
		return choice->file_changed;

	generator_start_chosen(&granted, facts, choice);
	return !is_open || generator->machine_id != granted.machine_id ||
		   generator->end_tick != granted.end_tick ||
		   !layout_equal(&generator->layout, &granted.layout);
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
