/*
 * decision.c
 *	  The decision table for machine IDs.
 *
 *	  who holds it                  automatic         pinned
 *	  ----------------------------  ----------------  ------------------
 *	  nobody                        pick a free one   take it
 *	  this server                   keep it           keep it
 *	  an earlier one in this place  pick a free one   keep it
 *	  this server, horizon lost     pick a free one   refuse
 *	  a stranger                    pick a free one   refuse
 *
 * In a fleet the lease decides, unless an embedded server holds its machine ID.
 *
 * The lease rows are merged into the record first, so that the strictest line
 * applies, and so that what one database has shown holds for all of them.
 */
#include "decision.h"

#include "compare.h"
#include "membership.h"
#include "settlement.h"
#include "tenure.h"

static bool
refuse(Decision *decision, Outcome outcome)
{
	decision->outcome = outcome;
	return false;
}

static bool
find_allowed_range(const Situation *situation, Decision *decision)
{
	const Layout *layout = &situation->layout;
	int32_t highest = (int32_t) max_of_bits(layout->machine_bits);
	MachineRange range = layout_automatic_range(layout, situation->region);

	if (layout->machine_bits == 0)
		return refuse(decision, OUTCOME_NO_MACHINE_BITS);
	if (situation->pin > highest)
		return refuse(decision, OUTCOME_PIN_OUT_OF_RANGE);

	if (situation->pin != NO_MACHINE_ID)
		range = (MachineRange){situation->pin, situation->pin};
	else if (situation->region > max_of_bits(layout->region_bits))
		return refuse(decision, OUTCOME_REGION_OUT_OF_RANGE);
	else if (situation->named_machine_id != NO_MACHINE_ID &&
			 situation->has_coordinator)
		return refuse(decision, OUTCOME_NAMED_IN_FLEET);
	decision->allowed = range;

	if (situation->named_machine_id != NO_MACHINE_ID &&
		!range_has(decision->allowed, situation->named_machine_id))
		return refuse(decision, OUTCOME_NAMED_OUT_OF_RANGE);
	return true;
}

static bool
settle_layout(const Situation *situation, Record *record, Decision *decision)
{
	const Layout *earlier = layout_history_conflict(
		record, situation->rows, &situation->self, &situation->layout);

	if (earlier != NULL && situation->command != COMMAND_ACCEPT_LAYOUT)
	{
		decision->earlier_layout = *earlier;
		decision->layout_in_use =
			layout_history_in_use(record, &situation->self, &situation->layout);
		return refuse(decision, OUTCOME_LAYOUT_CONFLICT);
	}
	if (earlier != NULL)
		layout_history_accept(record, situation->rows, &situation->layout,
							  situation->allocate);

	decision->record_changed =
		earlier != NULL || !layout_equal(&record->layout, &situation->layout);
	record->layout = situation->layout;
	return true;
}

/* Is this the first claim on a machine ID that the settings allow? */
static bool
uses_up_an_id(Claims claims, int i, const Decision *decision)
{
	int32_t machine_id = claims.items[i].machine_id;

	return range_has(decision->allowed, machine_id) &&
		   (i == 0 || claims.items[i - 1].machine_id != machine_id);
}

static int32_t
count_free(Claims claims, const Decision *decision)
{
	int32_t count = decision_allowed_count(decision);

	for (int i = 0; i < claims.count; i++)
		count -= uses_up_an_id(claims, i, decision);
	return count;
}

static int32_t
pick_free(Claims claims, const Decision *decision, uint32_t random)
{
	int32_t machine_id = decision->allowed.first +
						 (int32_t) (random % (uint32_t) decision->free_count);

	for (int i = 0; i < claims.count; i++)
		machine_id += uses_up_an_id(claims, i, decision) &&
					  claims.items[i].machine_id <= machine_id;
	return machine_id;
}

/*
 * The machine ID that this directory left longest ago.  The current one is not
 * among them: if this is a clone of the disk, the original is still using it.
 */
static int32_t
pick_left_behind(const Situation *situation, const Record *record,
				 const Decision *decision)
{
	const Horizon *oldest = NULL;

	for (int i = 0; i < record->horizon_count; i++)
	{
		const Horizon *horizon = &record->horizons[i];

		if (horizon->machine_id != record->machine_id &&
			range_has(decision->allowed, horizon->machine_id) &&
			horizon->holder.directory == situation->self.directory &&
			(oldest == NULL || horizon->until_ms < oldest->until_ms) &&
			tenure_of(situation, record, horizon->machine_id, NULL) <=
				TENURE_PLACE)
			oldest = horizon;
	}
	return oldest != NULL ? oldest->machine_id : NO_MACHINE_ID;
}

static Outcome
choose_automatic(const Situation *situation, const Record *record,
				 Decision *decision)
{
	decision->machine_id = record->machine_id;
	if (situation->command != COMMAND_SWITCH &&
		range_has(decision->allowed, record->machine_id) &&
		tenure_of(situation, record, record->machine_id, NULL) == TENURE_SELF)
		return OUTCOME_KEPT;

	decision->machine_id =
		decision->free_count > 0
			? pick_free(record->claims, decision, situation->random)
			: pick_left_behind(situation, record, decision);
	return decision->machine_id == NO_MACHINE_ID ? OUTCOME_NONE_FREE
												 : OUTCOME_PICKED;
}

/* A switch can lift the order floor, but never a machine ID's horizon. */
static bool
switch_is_futile(const Situation *situation, const Record *record)
{
	return situation->command == COMMAND_SWITCH &&
		   record->order_floor_ms <=
			   record_horizon(record, record->machine_id)->until_ms;
}

static Outcome
choose_given(const Situation *situation, const Record *record,
			 int32_t machine_id, Decision *decision)
{
	Tenure tenure = tenure_of(situation, record, machine_id, &decision->rival);

	decision->machine_id = machine_id;
	if (tenure >= TENURE_LOST && situation->command == COMMAND_TAKE_OVER)
		return OUTCOME_TAKEN_OVER;
	if (tenure == TENURE_STRANGER)
		return OUTCOME_HELD_BY_STRANGER;
	if (tenure == TENURE_LOST)
		return OUTCOME_HORIZON_LOST;
	if (tenure == TENURE_PLACE)
		return OUTCOME_KEPT_IN_PLACE;
	if (tenure == TENURE_NOBODY || machine_id != record->machine_id)
		return OUTCOME_TAKEN;
	return switch_is_futile(situation, record) ? OUTCOME_PIN_UNCHANGED
											   : OUTCOME_KEPT;
}

/* Earlier members that had the machine ID are displaced without ado. */
static Outcome
choose_leased(const Situation *situation, const Record *record,
			  Decision *decision)
{
	const Lease *lease = &record->lease;
	const Claim *rival =
		claims_embedded_rival(claims_on(record->claims, lease->machine_id),
							  &situation->self, KIN_SAME_PLACE);

	decision->machine_id = lease->machine_id;
	decision->until_ms = lease->until_ms;
	if (rival != NULL)
	{
		decision->rival = rival->holder;
		return situation->command == COMMAND_TAKE_OVER
				   ? OUTCOME_TAKEN_OVER
				   : OUTCOME_HELD_BY_STRANGER;
	}
	if (lease->machine_id != record->machine_id ||
		!tenure_is_settled(situation, record, decision))
		return OUTCOME_LEASED;
	return situation->pin != NO_MACHINE_ID &&
				   switch_is_futile(situation, record)
			   ? OUTCOME_PIN_UNCHANGED
			   : OUTCOME_KEPT;
}

/* The operator vouches for what the coordinator was never told. */
static Outcome
leave_by_take_over(const Situation *situation, Record *record, int32_t given,
				   Decision *decision)
{
	decision->machine_id =
		given != NO_MACHINE_ID ? given : record->lease.machine_id;
	if (!range_has(decision->allowed, decision->machine_id) &&
		choose_automatic(situation, record, decision) == OUTCOME_NONE_FREE)
		return OUTCOME_NONE_FREE;

	record->lease = (Lease){0};
	decision->in_fleet = false;
	decision->record_changed = true;
	return OUTCOME_TAKEN_OVER;
}

static Outcome
choose(const Situation *situation, Record *record, Decision *decision)
{
	const Lease *lease = &record->lease;
	int32_t given = MAX(situation->pin, situation->named_machine_id);
	bool suits = lease_suits(situation, record);
	Outcome outcome;

	if (decision->in_fleet)
	{
		if (situation->command == COMMAND_TAKE_OVER &&
			!situation->has_coordinator)
			return leave_by_take_over(situation, record, given, decision);
		return suits && token_is_set(&lease->token) && situation->lease_vetted
				   ? choose_leased(situation, record, decision)
				   : OUTCOME_NO_LEASE;
	}

	/* The machine ID that the server took along when it left a fleet. */
	if (suits && lease->until_ms == FOREVER_MS &&
		situation->command != COMMAND_SWITCH &&
		(given == NO_MACHINE_ID || given == lease->machine_id))
		return choose_leased(situation, record, decision);

	outcome = given == NO_MACHINE_ID
				  ? choose_automatic(situation, record, decision)
				  : choose_given(situation, record, given, decision);
	if (outcome == OUTCOME_KEPT &&
		tenure_left_with_another(record, decision->machine_id))
		return OUTCOME_TAKEN;
	return outcome;
}

Decision
decide(const Situation *situation, Record *record)
{
	Decision decision = {.machine_id = NO_MACHINE_ID,
						 .until_ms = FOREVER_MS,
						 .in_fleet =
							 situation->has_coordinator ||
							 is_fleet_member(situation, &record->lease)};
	bool with_leases = !decision.in_fleet;

	if (!find_allowed_range(situation, &decision) ||
		!settle_layout(situation, record, &decision))
		return decision;

	settlement_note_last_use(situation, record);
	decision.record_changed |= lease_rows_merge(
		&record->claims, situation->rows, with_leases, situation->allocate);
	decision.free_count = count_free(record->claims, &decision);

	decision.outcome = choose(situation, record, &decision);
	if (decision_granted(&decision))
		settlement_make(situation, record, with_leases, &decision);
	return decision;
}
