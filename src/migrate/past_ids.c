/*
 * past_ids.c
 *	  Merges the ticks that want IDs with the IDs that are taken.
 *
 * Pure C.
 */
#include "migrate/past_ids.h"

PastIds
past_ids_begin(const Layout *layout, TakenIds next_taken, void *source)
{
	return (PastIds){
		.layout = *layout,
		.next_taken = next_taken,
		.source = source,
		.taken = next_taken(source),
		.fields = {.machine_id = layout_reserved_machine_id(layout)}};
}

static bool
is_taken(PastIds *ids, int64_t id)
{
	while (ids->taken != NO_ID && ids->taken < id)
		ids->taken = ids->next_taken(ids->source);
	return ids->taken == id;
}

int64_t
past_ids_next(PastIds *ids, int64_t tick)
{
	const Layout *layout = &ids->layout;
	IdFields *fields = &ids->fields;
	int64_t last_tick = layout_last_tick(layout);

	if (tick > fields->tick)
	{
		fields->tick = tick;
		fields->sequence = 0;
	}
	while (fields->tick <= last_tick)
	{
		int64_t id = layout_compose(layout, *fields);

		if (fields->sequence < max_of_bits(layout->sequence_bits))
			fields->sequence++;
		else
		{
			fields->tick++;
			fields->sequence = 0;
		}
		if (!is_taken(ids, id))
			return id;
	}
	return NO_ID;
}
