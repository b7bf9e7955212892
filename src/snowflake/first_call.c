/*
 * first_call.c
 *	  Keeps a running generator's window in step with the state record.
 *
 * Pure C.
 */
#include "snowflake/first_call.h"

void
window_describe(const Generator *generator, Situation *situation)
{
	situation->used_machine_id = generator->machine_id;
	situation->used_until_ms = rule_used_until_ms(generator);
	situation->window_floor_ms = generator->floor_ms;
}

void
window_open(Generator *generator, const Situation *situation,
			const Decision *decision)
{
	rule_open(generator, &situation->layout, decision->machine_id,
			  decision->floor_ms);
	rule_end_at(generator, decision->until_ms);
}

void
window_extend(Generator *generator, const Lease *lease)
{
	if (generator->machine_id == lease->machine_id &&
		layout_equal(&generator->layout, &lease->layout))
		rule_end_at(generator, lease->until_ms);
}

bool
window_must_change(const Generator *generator, bool is_open,
				   const Situation *situation, const Decision *decision)
{
	Generator granted;

	if (decision->record_changed || !decision_granted(decision))
		return decision->record_changed;

	window_open(&granted, situation, decision);
	return !is_open || generator->machine_id != granted.machine_id ||
		   generator->end_tick != granted.end_tick ||
		   !layout_equal(&generator->layout, &granted.layout);
}

bool
window_record_ceiling(const Generator *generator, int64_t ceiling_tick,
					  const Holder *self, Record *record)
{
	Horizon *horizon = record_horizon(record, generator->machine_id);
	int64_t until_ms = layout_tick_start_ms(&generator->layout, ceiling_tick);

	if (!record_belongs_to(record, self) ||
		record->machine_id != generator->machine_id ||
		!layout_equal(&record->layout, &generator->layout))
		return false;

	if (horizon->until_ms < until_ms)
		horizon->until_ms = until_ms;
	return true;
}
