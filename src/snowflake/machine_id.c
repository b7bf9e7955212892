/*
 * machine_id.c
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
 *
 * Pure C.
 */
#include "snowflake/generator.h"
#include "snowflake/layout_history.h"
#include "snowflake/machine_id.h"
#include "util/pure.h"

/* The lines of the decision table, from the mildest to the strictest. */
typedef enum Tenure
{
	TENURE_NOBODY,
	TENURE_SELF,
	TENURE_PLACE,
	TENURE_LOST,
	TENURE_STRANGER
} Tenure;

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

/* For TENURE_STRANGER, also gives the holder, unless that is NULL. */
static Tenure
tenure_of(const Situation *situation, const Record *record, int32_t machine_id,
		  Holder *rival_holder)
{
	const Holder *self = &situation->self;
	Claims claims = claims_on(record->claims, machine_id);
	const Claim *rival =
		claims_rival(claims, self, situation->now_ms, situation->allocate);
	const Horizon *horizon = record_horizon(record, machine_id);
	Kinship last_user =
		horizon ? holder_kinship(self, &horizon->holder) : KIN_STRANGER;

	if (rival != NULL && holder_kinship(self, &rival->holder) == KIN_STRANGER)
	{
		if (rival_holder != NULL)
			*rival_holder = rival->holder;
		return TENURE_STRANGER;
	}
	if (last_user == KIN_STRANGER && claims_highest_term(claims, self) >= 0)
		return TENURE_LOST;
	if (rival != NULL || last_user == KIN_SAME_PLACE)
		return TENURE_PLACE;
	return last_user == KIN_SAME_SERVER ? TENURE_SELF : TENURE_NOBODY;
}

/* Does the record show this server as the holder, and in its present mode? */
static bool
tenure_is_settled(const Situation *situation, const Record *record,
				  const Decision *decision)
{
	int32_t machine_id = decision->machine_id;

	return tenure_of(situation, record, machine_id, NULL) == TENURE_SELF &&
		   claims_show_leased(claims_on(record->claims, machine_id),
							  &situation->self) ==
			   (decision->until_ms != FOREVER_MS);
}

/* Then the fleet may have lent this machine ID to others since its last use. */
static bool
tenure_left_with_another(const Record *record, int32_t machine_id)
{
	return record->lease.until_ms == FOREVER_MS &&
		   record->lease.machine_id != machine_id;
}

/*
 * New IDs start above this server's last, whatever machine ID made that.  After
 * a change of identity the clock may be anywhere, so they follow the
 * directory's earlier IDs only if that costs no more than a restart does.
 */
static int64_t
order_floor_ms(const Situation *situation, const Record *record)
{
	const Horizon *current = record_horizon(record, record->machine_id);
	int64_t floor_ms = 0;

	if (current != NULL &&
		current->holder.directory == situation->self.directory)
		floor_ms = MAX(record->order_floor_ms, current->until_ms);
	if (!record_belongs_to(record, &situation->self) &&
		floor_ms > situation->now_ms + situation->max_lead_ms + HORIZON_LEAD_MS)
		floor_ms = 0;

	floor_ms = MAX(floor_ms, situation->window_floor_ms);
	floor_ms = MAX(floor_ms, situation->used_until_ms);
	if (situation->command == COMMAND_SWITCH && floor_ms > situation->now_ms)
		floor_ms = situation->now_ms + 1;
	return floor_ms;
}

static Claim
own_claim(const Situation *situation, const Decision *decision, int32_t term)
{
	/* A member's claim has no end either: copies cannot tell when it is. */
	return (Claim){.machine_id = decision->machine_id,
				   .term = term,
				   .holder = situation->self,
				   .until_ms = FOREVER_MS,
				   .leased = decision->until_ms != FOREVER_MS};
}

/* Memory knows exactly how far IDs went, even if the file was lost. */
static void
settlement_note_last_use(const Situation *situation, Record *record)
{
	Horizon *horizon = record_horizon(record, situation->used_machine_id);

	if (horizon != NULL && situation->used_until_ms != 0)
		horizon->until_ms = situation->used_until_ms;
}

/*
 * Whoever used this machine ID before may have gone past any horizon that we
 * know, so all that we can go by is the clock.  A claim that ends now makes it
 * a floor, which holds in a long tick, and if the clock steps back later.
 * Under a lease, nobody has gone past that lease's end.
 */
static void
fence_off_the_past(const Situation *situation, Record *record,
				   const Decision *decision)
{
	Claim past = own_claim(situation, decision, 0);

	past.until_ms = MIN(situation->now_ms, decision->until_ms);
	claims_merge(&record->claims, (Claims){&past, 1}, situation->allocate);
}

static void
record_grant(const Situation *situation, Record *record, Decision *decision)
{
	int32_t machine_id = decision->machine_id;
	Claims claims = claims_on(record->claims, machine_id);
	Claim own = own_claim(situation, decision,
						  term_after(claims_highest_term(claims, NULL)));
	Horizon *horizon = record_horizon(record, machine_id);
	bool is_new = record->machine_id != machine_id ||
				  !record_belongs_to(record, &situation->self) ||
				  tenure_left_with_another(record, machine_id);
	bool only_mode_changes =
		!is_new && decision->outcome == OUTCOME_LEASED &&
		tenure_of(situation, record, machine_id, NULL) == TENURE_SELF;

	if (!tenure_is_settled(situation, record, decision))
		is_new |= claims_merge(
			&record->claims,
			claims_needed(claims, &own, situation->now_ms, situation->allocate),
			situation->allocate);

	/* A change of mode has no past to fence off, and the clock may be wrong. */
	if (is_new && !only_mode_changes && claims.count > 0)
		fence_off_the_past(situation, record, decision);

	/* A rival from this place at the highest term cannot be outranked. */
	if (!is_new && situation->command != COMMAND_SWITCH)
		return;

	if (horizon == NULL)
		horizon = record_add_horizon(record, machine_id, situation->allocate);
	horizon->holder = situation->self;
	if (situation->command == COMMAND_SWITCH)
		record->lease.given_up = false;
	record->machine_id = machine_id;
	record->order_floor_ms = decision->floor_ms;
	settlement_note_last_use(situation, record);

	/* A lease follows its server through a promotion, but not to another ID. */
	if (lease_is_ours(situation, &record->lease) &&
		record->lease.machine_id == machine_id)
		record->lease.holder = situation->self;
	else
		record->lease = (Lease){0};

	decision->record_changed = true;
}

/* The end of all that is known to have used a machine ID. */
static int64_t
machine_floor_ms(const Record *record, int32_t machine_id)
{
	Claims claims = claims_on(record->claims, machine_id);
	int64_t floor_ms = record_horizon(record, machine_id)->until_ms;

	if (record->lease.machine_id == machine_id)
		floor_ms = MAX(floor_ms, record->lease.from_ms);
	for (int i = 0; i < claims.count; i++)
	{
		if (claims.items[i].until_ms != FOREVER_MS)
			floor_ms = MAX(floor_ms, claims.items[i].until_ms);
	}
	return floor_ms;
}

static void
plan_rows(const Situation *situation, const Record *record, bool with_leases,
		  Decision *decision)
{
	int32_t machine_id = decision->machine_id;
	Claims in_table = lease_rows_claims(
		lease_rows_on(situation->rows, machine_id, situation->allocate),
		with_leases, situation->allocate);
	Claim own =
		own_claim(situation, decision,
				  claims_highest_term(claims_on(record->claims, machine_id),
									  &situation->self));
	bool layout_shown = layout_history_term(situation->rows, &situation->layout,
											&decision->layout_term);
	Claims rows =
		claims_needed(in_table, &own, situation->now_ms, situation->allocate);

	if (rows.count == 0 && !layout_shown)
		rows.items[rows.count++] = own;
	decision->new_rows = rows;
}

/* Updates the record, and fills in the decision's floor and rows. */
static void
settlement_make(const Situation *situation, Record *record, bool with_leases,
				Decision *decision)
{
	int64_t machine_floor;

	decision->floor_ms = order_floor_ms(situation, record);
	if (decision->outcome != OUTCOME_KEPT ||
		situation->command == COMMAND_SWITCH)
		record_grant(situation, record, decision);
	machine_floor = machine_floor_ms(record, decision->machine_id);
	decision->floor_ms = MAX(decision->floor_ms, machine_floor);
	plan_rows(situation, record, with_leases, decision);
}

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
