/*
 * floor.c
 *	  A floor has two parts.  One keeps IDs unique, and is never given up.  The
 *	  other only keeps them in order, and gives way to the day's rule or a
 *	  switch.
 *
 * Pure C.
 */
#include "snowflake/floor.h"
#include "util/pure.h"

/*
 * The earliest time at which new IDs sort above this server's earlier ones,
 * whatever machine ID made those.  After a promotion or a move, the file's IDs
 * were made by another clock, so they count as the database's do.
 */
static int64_t
order_floor_ms(const ServerFacts *facts, const StateFile *file)
{
	int64_t own_ms = MAX(facts->generator_floor_ms, facts->used_until_ms);
	InheritedHorizon in_file = {.until_ms = state_file_position_ms(file),
								.created_ms = facts->record.horizon.created_ms};

	if (state_file_belongs_to(file, &facts->self) ||
		clock_history_follows(&file->clock, in_file, own_ms, facts->now_ms))
		return MAX(own_ms, in_file.until_ms);
	return own_ms;
}

/*
 * An automatic server returns to a clock that has come back from a leap.  A
 * pinned one returns when it is given a new pin: if it waited for a switch, its
 * sessions would spoil that pin first.
 */
bool
floor_should_return_to_clock(const ServerFacts *facts, const StateFile *file)
{
	int64_t now_ms = facts->now_ms;
	int64_t floor_ms = MAX(order_floor_ms(facts, file),
						   state_file_used_until_ms(file, file->machine_id));

	if (!facts->runs_ahead || now_ms <= facts->layout.epoch_ms ||
		!is_far_ahead(floor_ms, now_ms))
		return false;
	if (facts->pin == NO_MACHINE_ID)
		return facts->named_machine_id == NO_MACHINE_ID &&
			   clock_history_shows_leap(&file->clock, floor_ms, now_ms);
	return facts->pin != file->machine_id &&
		   state_file_belongs_to(file, &facts->self);
}

void
floor_add_claim(const ServerFacts *facts, StateFile *file, Choice *choice,
				int64_t floor_ms)
{
	Claim claim = {.machine_id = choice->machine_id,
				   .holder = facts->self,
				   .until_ms = floor_ms,
				   .leased = choice->until_ms != FOREVER_MS};

	choice->file_changed |=
		claims_merge(&file->claims, (Claims){&claim, 1}, facts->allocate);
}

/*
 * The databases still have their horizons, up to a distance past the last ID.
 * Unless the clock's history shows those to be from a leap, the file must say
 * that they are not to be inherited again.
 */
static void
give_up_order(const ServerFacts *facts, StateFile *file, Choice *choice)
{
	int64_t margin_ms = HORIZON_DISTANCE_MS + facts->layout.tick_ms;

	if (!clock_history_shows_leap(&file->clock, choice->floor_ms,
								  facts->now_ms))
		file->clock.given_up_ms =
			MAX(file->clock.given_up_ms,
				MIN(choice->floor_ms, FOREVER_MS - margin_ms) + margin_ms);
	choice->floor_ms = facts->now_ms + 1;
	choice->inherited_ms = 0;
}

/*
 * A member cannot keep the order beyond the time that it can get a lease for.
 * That is a day ahead, or only the lease in hand while it cannot renew that.
 */
static int64_t
lease_reach_ms(const ServerFacts *facts, const Choice *choice)
{
	if (facts->renewal_fails && choice->until_ms > facts->now_ms &&
		choice->until_ms != FOREVER_MS)
		return choice->until_ms - 1;
	return MAX(choice->until_ms, facts->now_ms + FAR_AHEAD_MS);
}

/*
 * A standby's database goes on getting its primary's IDs, so a standby does not
 * follow it.
 */
void
floor_keep_order(const ServerFacts *facts, StateFile *file, Choice *choice)
{
	InheritedHorizon inherited = facts->record.horizon;
	int64_t now_ms = facts->now_ms;
	int64_t floor_ms = order_floor_ms(facts, file);
	int64_t used_ms = state_file_used_until_ms(file, choice->machine_id);
	int64_t reach_ms = lease_reach_ms(facts, choice);

	/*
	 * The order that an earlier holder of the file gave up is not given up for
	 * us.
	 */
	if (!state_file_belongs_to(file, &facts->self))
		file->clock.given_up_ms = 0;

	if (!facts->is_standby && inherited.until_ms <= reach_ms &&
		clock_history_follows(&file->clock, inherited, MAX(floor_ms, used_ms),
							  now_ms))
		choice->inherited_ms = inherited.until_ms;

	choice->floor_ms = MAX(floor_ms, choice->inherited_ms);

	choice->gives_up_order |=
		facts->runs_ahead && floor_ms > reach_ms && floor_ms > used_ms;
	if (choice->gives_up_order && choice->floor_ms > now_ms)
		give_up_order(facts, file, choice);
}

/*
 * We have had to pick a machine ID that was used in a leap.  Forget the leap,
 * or the next check would leave that machine ID for one that may be in use.
 */
static void
stay_with_leap(const ServerFacts *facts, StateFile *file, const Choice *choice)
{
	if (choice->result == CHOICE_PICKED &&
		is_far_ahead(state_file_used_until_ms(file, choice->machine_id),
					 facts->now_ms))
		file->clock.skipped_from_ms = file->clock.skipped_until_ms = 0;
}

/*
 * If this database's last IDs had the machine ID, start above their horizon,
 * however far ahead it is.  Do the same in a take-over, whoever wrote the
 * horizon, since it is also above the old holder's IDs.  That is what makes a
 * take-over safe with a clock that is behind.  Skip our own horizon: after a
 * switch, the file knows better.
 */
void
floor_keep_unique(const ServerFacts *facts, StateFile *file, Choice *choice)
{
	int32_t machine_id = choice->machine_id;
	int64_t inherited_ms = facts->record.horizon.until_ms;

	if (!choice->in_fleet &&
		!record_is_our_own(&facts->record, facts, choice) &&
		(choice->result == CHOICE_TAKEN_OVER ||
		 record_has_machine_id(&facts->record, machine_id)))
	{
		if (inherited_ms > state_file_used_until_ms(file, machine_id))
			floor_add_claim(facts, file, choice, inherited_ms);
		choice->inherited_ms = inherited_ms;
	}
	choice->floor_ms =
		MAX(choice->floor_ms, state_file_used_until_ms(file, machine_id));
	if (file->lease.machine_id == machine_id)
		choice->floor_ms = MAX(choice->floor_ms, file->lease.from_ms);
	stay_with_leap(facts, file, choice);
}
