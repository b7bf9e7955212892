/*
 * membership.c
 *	  What the lease in a state record means to the server that reads it.
 */
#include "membership.h"

#include "rule.h"

bool
lease_is_ours(const Situation *situation, const Lease *lease)
{
	if (lease->boot == 0)
		return false;

	/* One that is held for good must outlast a reboot, as embedded IDs do. */
	return lease->boot == situation->boot ||
		   (lease->until_ms == FOREVER_MS &&
			holder_equal(&lease->holder, &situation->self));
}

bool
is_fleet_member(const Situation *situation, const Lease *lease)
{
	return lease->boot != 0 && lease->machine_id != NO_MACHINE_ID &&
		   lease->until_ms != FOREVER_MS &&
		   lease->holder.directory == situation->self.directory;
}

/*
 * The coordinator knows nothing of the embedded servers that we were copied
 * from.  A pin that one of them holds is leased all the same, and then refused
 * by the decision table, which offers a take-over.
 */
bool
may_lease(const Situation *situation, const Record *record, int32_t machine_id)
{
	if (situation->pin != NO_MACHINE_ID)
		return machine_id == situation->pin;
	return range_has(
			   layout_automatic_range(&situation->layout, situation->region),
			   machine_id) &&
		   claims_embedded_rival(claims_on(record->claims, machine_id),
								 &situation->self, KIN_SAME_SERVER) == NULL;
}

/* Then a switch needs no other machine ID, and there may be none to have. */
static bool
only_the_order_is_ahead(const Situation *situation, const Record *record)
{
	const Horizon *horizon = record_horizon(record, record->lease.machine_id);

	return record->machine_id == record->lease.machine_id && horizon != NULL &&
		   record->order_floor_ms > horizon->until_ms &&
		   record->order_floor_ms > situation->now_ms + situation->max_lead_ms +
										HORIZON_LEAD_MS +
										situation->layout.tick_ms;
}

bool
lease_suits(const Situation *situation, const Record *record)
{
	const Lease *lease = &record->lease;

	return lease_is_ours(situation, lease) &&
		   (!lease->given_up || only_the_order_is_ahead(situation, record)) &&
		   layout_equal(&lease->layout, &situation->layout) &&
		   may_lease(situation, record, lease->machine_id);
}
