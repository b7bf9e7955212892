/*
 * machine_id.c
 *	  The rules for machine IDs.  Start reading at choose_machine_id(), at the
 *	  end.
 *
 *	  who holds it                  automatic         pinned
 *	  ----------------------------  ----------------  ------------------
 *	  nobody                        pick a free one   take it
 *	  this server                   keep it           keep it
 *	  a predecessor                 pick a free one   keep it
 *	  this server, horizon lost     pick a free one   refuse
 *	  another holder                pick a free one   refuse
 *
 * In a fleet the lease decides, unless a server without a lease holds its
 * machine ID.
 *
 * The database's claims are merged into the state file first.  So if the two
 * point to different lines of this table, the lower line applies, and it then
 * applies in every database.
 *
 * Pure C.
 */

#include <assert.h>

#include "snowflake/layout_history.h"
#include "snowflake/machine_id.h"
#include "util/pure.h"

/* The lines of that table, from the mildest to the strictest. */
typedef enum HeldBy
{
	HELD_BY_NOBODY,
	HELD_BY_SELF,
	HELD_BY_PREDECESSOR,
	HELD_WITHOUT_HORIZON,
	HELD_BY_OTHER
} HeldBy;

void
facts_note_generator(const Generator *generator, ServerFacts *facts)
{
	facts->used_machine_id = generator->machine_id;
	facts->used_until_ms = generator_used_until_ms(generator);
	facts->generator_floor_ms = generator->floor_ms;
}

bool
lease_is_ours(const ServerFacts *facts, const Lease *lease)
{
	if (lease->boot == 0)
		return false;

	/*
	 * A server that has left its fleet keeps the machine ID for good.  That
	 * must outlast a reboot, as any machine ID without a lease does.
	 */
	return lease->boot == facts->boot ||
		   (lease->until_ms == FOREVER_MS &&
			holder_equal(&lease->holder, &facts->self));
}

bool
is_fleet_member(const ServerFacts *facts, const Lease *lease)
{
	return lease->boot != 0 && lease->machine_id != NO_MACHINE_ID &&
		   lease->until_ms != FOREVER_MS &&
		   lease->holder.directory == facts->self.directory;
}

/*
 * The coordinator knows nothing of the servers without a lease that we were
 * copied from, so we avoid their machine IDs ourselves.  A pin is leased all
 * the same.  choose_leased() then refuses it, and its error offers a take-over.
 */
bool
may_lease(const ServerFacts *facts, const StateFile *file, int32_t machine_id)
{
	if (facts->pin != NO_MACHINE_ID)
		return machine_id == facts->pin;
	return range_has(layout_automatic_range(&facts->layout, facts->region),
					 machine_id) &&
		   claims_embedded_conflict(claims_on(file->claims, machine_id),
									&facts->self, HOLDER_SELF) == NULL;
}

/*
 * Is the wait for the next ID due only to order_floor_ms, and not to this
 * machine ID's horizon?  Then a switch can drop that floor and keep the lease.
 * That matters, as there may be no other machine ID to have.
 */
static bool
only_order_floor_is_ahead(const ServerFacts *facts, const StateFile *file)
{
	const Horizon *horizon = state_file_horizon(file, file->lease.machine_id);

	return file->machine_id == file->lease.machine_id && horizon != NULL &&
		   file->order_floor_ms > horizon->until_ms &&
		   file->order_floor_ms > facts->now_ms + facts->max_lead_ms +
									  HORIZON_DISTANCE_MS +
									  facts->layout.tick_ms;
}

bool
lease_suits(const ServerFacts *facts, const StateFile *file)
{
	const Lease *lease = &file->lease;

	return lease_is_ours(facts, lease) &&
		   (!lease->given_up || only_order_floor_is_ahead(facts, file)) &&
		   layout_equal(&lease->layout, &facts->layout) &&
		   may_lease(facts, file, lease->machine_id);
}

/* For HELD_BY_OTHER, also gives the holder, unless that is NULL. */
static HeldBy
who_holds(const ServerFacts *facts, const StateFile *file, int32_t machine_id,
		  Holder *other_holder)
{
	const Holder *self = &facts->self;
	Claims claims = claims_on(file->claims, machine_id);
	const Claim *conflict =
		claims_conflict(claims, self, facts->now_ms, facts->allocate);
	const Horizon *horizon = state_file_horizon(file, machine_id);
	HolderMatch last_user =
		horizon ? holder_match(self, &horizon->holder) : HOLDER_OTHER;

	if (conflict != NULL &&
		holder_match(self, &conflict->holder) == HOLDER_OTHER)
	{
		if (other_holder != NULL)
			*other_holder = conflict->holder;
		return HELD_BY_OTHER;
	}

	/* We have claimed it, but the file that knew how far we got is gone. */
	if (last_user == HOLDER_OTHER && claims_highest_term(claims, self) >= 0)
		return HELD_WITHOUT_HORIZON;
	if (conflict != NULL || last_user == HOLDER_PREDECESSOR)
		return HELD_BY_PREDECESSOR;
	return last_user == HOLDER_SELF ? HELD_BY_SELF : HELD_BY_NOBODY;
}

/*
 * Does the file name this server as the holder, in a claim whose "leased" flag
 * matches this choice?
 */
static bool
claim_is_recorded(const ServerFacts *facts, const StateFile *file,
				  const Choice *choice)
{
	int32_t machine_id = choice->machine_id;

	return who_holds(facts, file, machine_id, NULL) == HELD_BY_SELF &&
		   claims_show_leased(claims_on(file->claims, machine_id),
							  &facts->self) == (choice->until_ms != FOREVER_MS);
}

/*
 * Did the server leave a fleet with some other machine ID?  If so, the fleet
 * may have lent this one to others since we last used it.
 */
static bool
left_fleet_with_another(const StateFile *file, int32_t machine_id)
{
	return file->lease.until_ms == FOREVER_MS &&
		   file->lease.machine_id != machine_id;
}

static bool
refuse(Choice *choice, ChoiceResult result)
{
	choice->result = result;
	return false;
}

static bool
find_allowed_range(const ServerFacts *facts, Choice *choice)
{
	const Layout *layout = &facts->layout;
	int32_t highest = (int32_t) max_of_bits(layout->machine_bits);
	MachineRange range = layout_automatic_range(layout, facts->region);

	if (layout->machine_bits == 0)
		return refuse(choice, CHOICE_NO_MACHINE_BITS);
	if (facts->pin > highest)
		return refuse(choice, CHOICE_PIN_OUT_OF_RANGE);

	if (facts->pin != NO_MACHINE_ID)
		range = (MachineRange){facts->pin, facts->pin};
	else if (facts->region > max_of_bits(layout->region_bits))
		return refuse(choice, CHOICE_REGION_OUT_OF_RANGE);
	else if (facts->named_machine_id != NO_MACHINE_ID && facts->has_coordinator)
		return refuse(choice, CHOICE_NAMED_IN_FLEET);
	choice->allowed = range;

	if (facts->named_machine_id != NO_MACHINE_ID &&
		!range_has(choice->allowed, facts->named_machine_id))
		return refuse(choice, CHOICE_NAMED_OUT_OF_RANGE);
	return true;
}

static bool
check_layout(const ServerFacts *facts, StateFile *file, Choice *choice)
{
	const Layout *earlier = layout_history_conflict(
		file, facts->rows, &facts->self, &facts->layout);

	if (earlier != NULL && facts->command != COMMAND_ACCEPT_LAYOUT)
	{
		choice->earlier_layout = *earlier;
		choice->layout_in_use =
			layout_history_in_use(file, &facts->self, &facts->layout);
		return refuse(choice, CHOICE_LAYOUT_CONFLICT);
	}
	if (earlier != NULL)
		layout_history_accept(file, facts->rows, &facts->layout,
							  facts->allocate);

	choice->file_changed =
		earlier != NULL || !layout_equal(&file->layout, &facts->layout);
	file->layout = facts->layout;
	return true;
}

/* Is claim i the first on its machine ID, and is that one allowed? */
static bool
uses_up_an_id(Claims claims, int i, const Choice *choice)
{
	int32_t machine_id = claims.items[i].machine_id;

	return range_has(choice->allowed, machine_id) &&
		   (i == 0 || claims.items[i - 1].machine_id != machine_id);
}

static int32_t
count_free(Claims claims, const Choice *choice)
{
	int32_t count = choice_allowed_count(choice);

	for (int i = 0; i < claims.count; i++)
		count -= uses_up_an_id(claims, i, choice);
	return count;
}

/*
 * Picks the n-th allowed machine ID that has no claim.  The claims are sorted,
 * so each claimed one at or below the candidate moves it up by one.
 */
static int32_t
pick_free(Claims claims, const Choice *choice, uint32_t random)
{
	int32_t machine_id = choice->allowed.first +
						 (int32_t) (random % (uint32_t) choice->free_count);

	for (int i = 0; i < claims.count; i++)
		machine_id += uses_up_an_id(claims, i, choice) &&
					  claims.items[i].machine_id <= machine_id;
	assert(claims_on(claims, machine_id).count == 0);
	return machine_id;
}

/*
 * When none is free, reuse the machine ID that this directory left longest ago.
 * The current one is not among them: if this is a clone of the disk, the
 * original is still using it.
 */
static int32_t
pick_left_behind(const ServerFacts *facts, const StateFile *file,
				 const Choice *choice)
{
	const Horizon *oldest = NULL;

	for (int i = 0; i < file->horizon_count; i++)
	{
		const Horizon *horizon = &file->horizons[i];

		if (horizon->machine_id != file->machine_id &&
			range_has(choice->allowed, horizon->machine_id) &&
			horizon->holder.directory == facts->self.directory &&
			(oldest == NULL || horizon->until_ms < oldest->until_ms) &&
			who_holds(facts, file, horizon->machine_id, NULL) <=
				HELD_BY_PREDECESSOR)
			oldest = horizon;
	}
	return oldest != NULL ? oldest->machine_id : NO_MACHINE_ID;
}

static ChoiceResult
choose_automatic(const ServerFacts *facts, const StateFile *file,
				 Choice *choice)
{
	choice->machine_id = file->machine_id;
	if (facts->command != COMMAND_SWITCH &&
		range_has(choice->allowed, file->machine_id) &&
		who_holds(facts, file, file->machine_id, NULL) == HELD_BY_SELF)
		return CHOICE_KEPT;

	choice->machine_id = choice->free_count > 0
							 ? pick_free(file->claims, choice, facts->random)
							 : pick_left_behind(facts, file, choice);
	return choice->machine_id == NO_MACHINE_ID ? CHOICE_NONE_FREE
											   : CHOICE_PICKED;
}

/*
 * A switch that keeps the machine ID drops order_floor_ms, but never the
 * horizon.  So it helps only if order_floor_ms is the higher of the two.
 */
static bool
switch_is_futile(const ServerFacts *facts, const StateFile *file)
{
	return facts->command == COMMAND_SWITCH &&
		   file->order_floor_ms <=
			   state_file_horizon(file, file->machine_id)->until_ms;
}

/* For a pin, or a machine ID that is named for a take-over. */
static ChoiceResult
choose_given(const ServerFacts *facts, const StateFile *file,
			 int32_t machine_id, Choice *choice)
{
	HeldBy held_by = who_holds(facts, file, machine_id, &choice->other_holder);

	choice->machine_id = machine_id;
	if (held_by >= HELD_WITHOUT_HORIZON && facts->command == COMMAND_TAKE_OVER)
		return CHOICE_TAKEN_OVER;
	if (held_by == HELD_BY_OTHER)
		return CHOICE_HELD_BY_OTHER;
	if (held_by == HELD_WITHOUT_HORIZON)
		return CHOICE_HORIZON_LOST;
	if (held_by == HELD_BY_PREDECESSOR)
		return CHOICE_INHERITED;
	if (held_by == HELD_BY_NOBODY || machine_id != file->machine_id)
		return CHOICE_TAKEN;
	return switch_is_futile(facts, file) ? CHOICE_PIN_UNCHANGED : CHOICE_KEPT;
}

/*
 * The coordinator has kept our lease apart from those of earlier members, so
 * their claims do not count.  Only a server that has no lease can be in the
 * way.
 */
static ChoiceResult
choose_leased(const ServerFacts *facts, const StateFile *file, Choice *choice)
{
	const Lease *lease = &file->lease;
	const Claim *conflict =
		claims_embedded_conflict(claims_on(file->claims, lease->machine_id),
								 &facts->self, HOLDER_PREDECESSOR);

	choice->machine_id = lease->machine_id;
	choice->until_ms = lease->until_ms;
	if (conflict != NULL)
	{
		choice->other_holder = conflict->holder;
		return facts->command == COMMAND_TAKE_OVER ? CHOICE_TAKEN_OVER
												   : CHOICE_HELD_BY_OTHER;
	}
	if (lease->machine_id != file->machine_id ||
		!claim_is_recorded(facts, file, choice))
		return CHOICE_LEASED;
	return facts->pin != NO_MACHINE_ID && switch_is_futile(facts, file)
			   ? CHOICE_PIN_UNCHANGED
			   : CHOICE_KEPT;
}

/*
 * idgen.coordinator was removed without the coordinator being told, so it may
 * lend our machine ID to another server.  With a take-over, the operator
 * vouches that it will not.
 */
static ChoiceResult
leave_by_take_over(const ServerFacts *facts, StateFile *file, int32_t given,
				   Choice *choice)
{
	choice->machine_id =
		given != NO_MACHINE_ID ? given : file->lease.machine_id;
	if (!range_has(choice->allowed, choice->machine_id) &&
		choose_automatic(facts, file, choice) == CHOICE_NONE_FREE)
		return CHOICE_NONE_FREE;

	file->lease = (Lease){0};
	choice->in_fleet = false;
	choice->file_changed = true;
	return CHOICE_TAKEN_OVER;
}

static ChoiceResult
choose(const ServerFacts *facts, StateFile *file, Choice *choice)
{
	const Lease *lease = &file->lease;
	int32_t given = MAX(facts->pin, facts->named_machine_id);
	bool suits = lease_suits(facts, file);
	ChoiceResult result;

	if (choice->in_fleet)
	{
		if (facts->command == COMMAND_TAKE_OVER && !facts->has_coordinator)
			return leave_by_take_over(facts, file, given, choice);
		return suits && token_is_set(&lease->token) && facts->lease_trusted
				   ? choose_leased(facts, file, choice)
				   : CHOICE_NO_LEASE;
	}

	/*
	 * A server that has left its fleet goes on with the machine ID that it
	 * kept.
	 */
	if (suits && lease->until_ms == FOREVER_MS &&
		facts->command != COMMAND_SWITCH &&
		(given == NO_MACHINE_ID || given == lease->machine_id))
		return choose_leased(facts, file, choice);

	result = given == NO_MACHINE_ID ? choose_automatic(facts, file, choice)
									: choose_given(facts, file, given, choice);
	if (result == CHOICE_KEPT &&
		left_fleet_with_another(file, choice->machine_id))
		return CHOICE_TAKEN;
	return result;
}

/* What follows records a machine ID that has been chosen. */

/*
 * The earliest time at which new IDs sort above this server's earlier ones,
 * whatever machine ID made those.
 *
 * After a promotion or a move, the file's IDs were made by another clock, which
 * may have been anywhere.  Then we follow them only if the wait is no longer
 * than after a restart.  A switch is the operator's way to give the order up.
 */
static int64_t
order_floor_ms(const ServerFacts *facts, const StateFile *file)
{
	const Horizon *current = state_file_horizon(file, file->machine_id);
	int64_t floor_ms = 0;

	if (current != NULL && current->holder.directory == facts->self.directory)
		floor_ms = MAX(file->order_floor_ms, current->until_ms);
	if (!state_file_belongs_to(file, &facts->self) &&
		floor_ms > facts->now_ms + facts->max_lead_ms + HORIZON_DISTANCE_MS)
		floor_ms = 0;

	floor_ms = MAX(floor_ms, facts->generator_floor_ms);
	floor_ms = MAX(floor_ms, facts->used_until_ms);
	if (facts->command == COMMAND_SWITCH && floor_ms > facts->now_ms)
		floor_ms = facts->now_ms + 1;
	return floor_ms;
}

static Claim
own_claim(const ServerFacts *facts, const Choice *choice, int32_t term)
{
	/*
	 * Even under a lease the claim has no end, because a copy of this server
	 * could not tell when the lease ends.
	 */
	return (Claim){.machine_id = choice->machine_id,
				   .term = term,
				   .holder = facts->self,
				   .until_ms = FOREVER_MS,
				   .leased = choice->until_ms != FOREVER_MS};
}

/*
 * Sets the horizon to the end of the IDs that the generator has really issued,
 * which is usually lower.  That spares a new start the wait, and mends a file
 * that was lost.  The file may be written with this only while the generator is
 * stopped.
 */
static void
note_last_use(const ServerFacts *facts, StateFile *file)
{
	Horizon *horizon = state_file_horizon(file, facts->used_machine_id);

	if (horizon != NULL && facts->used_until_ms != 0)
		horizon->until_ms = facts->used_until_ms;
}

/*
 * Whoever used this machine ID before may have gone past any horizon that we
 * know, so all that we can go by is the clock.  A floor claim that ends now
 * keeps us out of the current tick, and still holds if the clock steps back
 * later.  With a lease, nobody has gone past its end, which limits the harm of
 * a clock that is ahead.
 */
static void
record_floor_claim(const ServerFacts *facts, StateFile *file,
				   const Choice *choice)
{
	Claim past = own_claim(facts, choice, 0);

	past.until_ms = MIN(facts->now_ms, choice->until_ms);
	claims_merge(&file->claims, (Claims){&past, 1}, facts->allocate);
}

/* Makes the machine ID the current one in the file, with our claim on it. */
static void
record_choice(const ServerFacts *facts, StateFile *file, Choice *choice)
{
	int32_t machine_id = choice->machine_id;
	Claims claims = claims_on(file->claims, machine_id);
	Claim own =
		own_claim(facts, choice, term_after(claims_highest_term(claims, NULL)));
	Horizon *horizon = state_file_horizon(file, machine_id);
	bool is_new = file->machine_id != machine_id ||
				  !state_file_belongs_to(file, &facts->self) ||
				  left_fleet_with_another(file, machine_id);
	bool only_mode_changes =
		!is_new && choice->result == CHOICE_LEASED &&
		who_holds(facts, file, machine_id, NULL) == HELD_BY_SELF;

	if (!claim_is_recorded(facts, file, choice))
		is_new |= claims_merge(
			&file->claims,
			claims_needed(claims, &own, facts->now_ms, facts->allocate),
			facts->allocate);

	/*
	 * A server that only joins or leaves a fleet knows how far the machine ID
	 * has been used.  A floor would add nothing, and its clock may be wrong.
	 */
	if (is_new && !only_mode_changes && claims.count > 0)
		record_floor_claim(facts, file, choice);

	/*
	 * A predecessor's claim with the term INT32_MAX cannot be outranked, so
	 * then every session comes here.  Write the file only if something has
	 * changed.
	 */
	if (!is_new && facts->command != COMMAND_SWITCH)
		return;

	if (horizon == NULL)
		horizon = state_file_add_horizon(file, machine_id, facts->allocate);
	horizon->holder = facts->self;
	if (facts->command == COMMAND_SWITCH)
		file->lease.given_up = false;
	file->machine_id = machine_id;
	file->order_floor_ms = choice->floor_ms;
	note_last_use(facts, file);

	/*
	 * A server keeps its lease through a promotion, which changes its identity.
	 * It does not keep it when it takes another machine ID.
	 */
	if (lease_is_ours(facts, &file->lease) &&
		file->lease.machine_id == machine_id)
		file->lease.holder = facts->self;
	else
		file->lease = (Lease){0};

	choice->file_changed = true;
}

/* The end of all known use of a machine ID. */
static int64_t
machine_floor_ms(const StateFile *file, int32_t machine_id)
{
	Claims claims = claims_on(file->claims, machine_id);
	int64_t floor_ms = state_file_horizon(file, machine_id)->until_ms;

	if (file->lease.machine_id == machine_id)
		floor_ms = MAX(floor_ms, file->lease.from_ms);
	for (int i = 0; i < claims.count; i++)
	{
		if (claims.items[i].until_ms != FOREVER_MS)
			floor_ms = MAX(floor_ms, claims.items[i].until_ms);
	}
	return floor_ms;
}

/*
 * Finds the claims that this database lacks.  A row also shows its layout, so
 * we add one after a change of layout even if the claim is there.
 */
static void
plan_rows(const ServerFacts *facts, const StateFile *file, bool with_leases,
		  Choice *choice)
{
	int32_t machine_id = choice->machine_id;
	Claims in_table = claim_rows_claims(
		claim_rows_on(facts->rows, machine_id, facts->allocate), with_leases,
		facts->allocate);
	Claim own = own_claim(
		facts, choice,
		claims_highest_term(claims_on(file->claims, machine_id), &facts->self));
	bool layout_shown =
		layout_history_term(facts->rows, &facts->layout, &choice->layout_term);
	Claims rows = claims_needed(in_table, &own, facts->now_ms, facts->allocate);

	if (rows.count == 0 && !layout_shown)
		rows.items[rows.count++] = own;
	choice->new_rows = rows;
}

/* Updates the file, and fills in the choice's floor and rows. */
static void
apply_choice(const ServerFacts *facts, StateFile *file, bool with_leases,
			 Choice *choice)
{
	int64_t machine_floor;

	choice->floor_ms = order_floor_ms(facts, file);
	if (choice->result != CHOICE_KEPT || facts->command == COMMAND_SWITCH)
		record_choice(facts, file, choice);
	machine_floor = machine_floor_ms(file, choice->machine_id);
	choice->floor_ms = MAX(choice->floor_ms, machine_floor);
	plan_rows(facts, file, with_leases, choice);
}

Choice
choose_machine_id(const ServerFacts *facts, StateFile *file)
{
	Choice choice = {.machine_id = NO_MACHINE_ID,
					 .until_ms = FOREVER_MS,
					 .in_fleet = needs_lease(facts, &file->lease)};

	/*
	 * If this database is a coordinator, its leases are claims to avoid, unless
	 * we have a coordinator to keep us apart from them.
	 */
	bool with_leases = !choice.in_fleet;

	if (!find_allowed_range(facts, &choice) ||
		!check_layout(facts, file, &choice))
		return choice;

	note_last_use(facts, file);
	choice.file_changed |= claim_rows_merge(&file->claims, facts->rows,
											with_leases, facts->allocate);
	choice.free_count = count_free(file->claims, &choice);

	choice.result = choose(facts, file, &choice);
	if (!choice_succeeded(&choice))
		return choice;
	apply_choice(facts, file, with_leases, &choice);

	/*
	 * If a take-over has just ended our membership, the leases count from now
	 * on.  They go into the same write, so that no other database's session
	 * finds the take-over in the file without them.
	 */
	if (!with_leases && !choice.in_fleet)
		(void) claim_rows_merge(&file->claims, facts->rows, true,
								facts->allocate);

	assert(range_has(choice.allowed, choice.machine_id));
	assert(file->machine_id == choice.machine_id);
	assert(state_file_belongs_to(file, &facts->self));
	assert(choice.floor_ms >=
		   state_file_horizon(file, choice.machine_id)->until_ms);
	return choice;
}
