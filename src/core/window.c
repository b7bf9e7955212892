/*
 * window.c
 *	  Keeps a running generator's window in step with the state record.
 */
#include "window.h"

void
window_describe(const Generator *generator, Situation *situation)
{
	situation->used_machine_id = generator->machine_id;
	situation->used_until_ms = rule_used_until_ms(generator);
	situation->window_floor_ms = generator->floor_ms;
}

bool
window_must_change(const Generator *generator, bool is_open,
				   const Situation *situation, const Decision *decision)
{
	if (decision->record_changed)
		return true;
	return decision_granted(decision) &&
		   !(is_open && generator->machine_id == decision->machine_id &&
			 layout_equal(&generator->layout, &situation->layout));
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
