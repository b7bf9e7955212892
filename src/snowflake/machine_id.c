/*
 * machine_id.c
 *	  The rules for machine IDs.  Start reading at choose_machine_id(), at the
 *	  end.
 *
 *	  who holds it                  automatic         pinned
 *	  ----------------------------  ----------------  ------------------
 *	  nobody                        pick one          take it
 *	  this server                   keep it           keep it
 *	  a predecessor                 pick another      keep it
 *	  this server, horizon lost     pick another      refuse
 *	  another holder                pick another      refuse
 *
 * In a fleet the lease decides, unless a server without a lease holds its
 * machine ID.
 *
 * The database's trusted claims are merged into the state file first.  So if
 * the two point to different lines of this table, the lower line applies.  It
 * then applies in every database, but for the case in refusal_is_local().  The
 * other claims have less of a say: see untrusted.h.
 *
 * Pure C.
 */

#include <assert.h>

#include "snowflake/floor.h"
#include "snowflake/layout_history.h"
#include "snowflake/machine_id.h"
#include "snowflake/pick.h"
#include "snowflake/untrusted.h"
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
 * Is the time further ahead of the clock than a restart or idgen.max_clock_lead
 * can explain?
 */
static bool
is_ahead(const ServerFacts *facts, int64_t time_ms)
{
	return time_ms > facts->now_ms + facts->max_lead_ms + HORIZON_DISTANCE_MS +
						 facts->layout.tick_ms;
}

/*
 * Is the next ID ahead only because of order_floor_ms, and not of this
 * machine ID's horizon?  Then a switch can drop that floor and keep the lease.
 * That matters, as there may be no other machine ID to have.
 */
static bool
only_order_floor_is_ahead(const ServerFacts *facts, const StateFile *file)
{
	const Horizon *horizon = state_file_horizon(file, file->lease.machine_id);

	return file->machine_id == file->lease.machine_id && horizon != NULL &&
		   file->order_floor_ms > horizon->until_ms &&
		   is_ahead(facts, file->order_floor_ms);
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
		claim_holder_match(self, &conflict->holder) == HOLDER_OTHER)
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
claim_is_in_file(const ServerFacts *facts, const StateFile *file,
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

/*
 * After a leap, the machine ID has been used far into the future, and only
 * another can go back to the clock.  If there is none, IDs go on from the leap.
 */
static ChoiceResult
choose_automatic(const ServerFacts *facts, const StateFile *file,
				 Choice *choice)
{
	int32_t current = file->machine_id;
	bool may_keep = facts->command != COMMAND_SWITCH &&
					range_has(choice->allowed, current) &&
					who_holds(facts, file, current, NULL) == HELD_BY_SELF;

	choice->machine_id = current;
	if (may_keep && !untrusted_moves_us(facts, file) &&
		!(choice->gives_up_order &&
		  is_far_ahead(state_file_used_until_ms(file, current), facts->now_ms)))
		return CHOICE_KEPT;

	choice->machine_id = pick_machine_id(facts, file, choice);
	if (choice->machine_id == NO_MACHINE_ID && choice->gives_up_order &&
		facts->command != COMMAND_SWITCH)
	{
		choice->gives_up_order = false;
		choice->machine_id =
			may_keep ? current : pick_machine_id(facts, file, choice);
	}
	if (choice->machine_id == NO_MACHINE_ID)
		return CHOICE_NONE_FREE;
	return may_keep && choice->machine_id == current ? CHOICE_KEPT
													 : CHOICE_PICKED;
}

/*
 * A switch that keeps the machine ID drops order_floor_ms, but never the end of
 * its use.  So if that is ahead, it helps only if order_floor_ms is further.
 */
static bool
switch_is_futile(const ServerFacts *facts, const StateFile *file)
{
	int64_t used_ms = state_file_used_until_ms(file, file->machine_id);

	return facts->command == COMMAND_SWITCH && is_ahead(facts, used_ms) &&
		   file->order_floor_ms <= used_ms;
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
		!claim_is_in_file(facts, file, choice))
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
		return suits && token_is_set(&lease->token) && facts->lease_is_usable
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

	choice->gives_up_order |= floor_should_return_to_clock(facts, file);
	result = given == NO_MACHINE_ID ? choose_automatic(facts, file, choice)
									: choose_given(facts, file, given, choice);
	if (result == CHOICE_KEPT &&
		left_fleet_with_another(file, choice->machine_id))
		return CHOICE_TAKEN;
	return result;
}

/* What follows puts a machine ID that has been chosen into the file. */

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
 * which is usually lower.  That keeps a new start from running ahead, and mends
 * a file that was lost.  The file may be written with this only while the
 * generator is stopped.
 */
static void
note_last_use(const ServerFacts *facts, StateFile *file)
{
	Horizon *horizon = state_file_horizon(file, facts->used_machine_id);

	if (horizon != NULL && facts->used_until_ms != 0)
		horizon->until_ms = facts->used_until_ms;
}

/* Without a state file, the database tells the previous machine ID. */
static void
note_change(const ServerFacts *facts, StateFile *file, int32_t machine_id)
{
	const DatabaseRecord *record = &facts->record;
	int32_t previous = file->machine_id;

	if (!state_file_belongs_to(file, &facts->self) &&
		record->holder_digest != 0)
		previous = record->machine_id;
	if (previous != machine_id && previous != NO_MACHINE_ID)
	{
		file->previous_machine_id = previous;
		file->changed_at_ms = facts->now_ms;
	}
}

/* Makes the machine ID the current one in the file, with our claim on it. */
static void
save_choice(const ServerFacts *facts, StateFile *file, Choice *choice)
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

	if (!claim_is_in_file(facts, file, choice))
		is_new |= claims_merge(
			&file->claims,
			claims_needed(claims, &own, facts->now_ms, facts->allocate),
			facts->allocate);

	/*
	 * Whoever used this machine ID before may have gone past any horizon that
	 * we know, so stay out of the current tick too.  With a lease, nobody has
	 * gone past its end, which limits the harm of a clock that is ahead.
	 *
	 * A server that only joins or leaves a fleet knows how far the machine ID
	 * has been used.  A floor would add nothing, and its clock may be wrong.
	 */
	if (is_new && !only_mode_changes && claims.count > 0)
		floor_add_claim(facts, file, choice,
						MIN(facts->now_ms, choice->until_ms));

	/*
	 * A predecessor's claim with the term INT32_MAX cannot be outranked, so
	 * then every session comes here.  Write the file only if something has
	 * changed.
	 */
	if (!is_new && !choice->gives_up_order)
		return;

	note_change(facts, file, machine_id);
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
	floor_keep_order(facts, file, choice);
	if (choice->result != CHOICE_KEPT || choice->gives_up_order)
		save_choice(facts, file, choice);
	floor_keep_unique(facts, file, choice);
	plan_rows(facts, file, with_leases, choice);
}

bool
record_merge_holder(const DatabaseRecord *record, const Holder *self,
					Claims *claims, Allocator allocate)
{
	Claims known = claims_on(*claims, record->machine_id);
	Claim claim = {.machine_id = record->machine_id,
				   .holder = holder_from_digest(record->holder_digest),
				   .until_ms = FOREVER_MS};

	if (record->holder_digest == 0 ||
		!holder_digest_is_other(self, record->holder_digest))
		return false;
	for (int i = 0; i < known.count; i++)
	{
		if (holder_digest(&known.items[i].holder) == record->holder_digest)
			return false;
	}
	return claims_merge(claims, (Claims){&claim, 1}, allocate);
}

/* Adds the database's trusted claims to the file's.  True if any was new. */
static bool
merge_database(const ServerFacts *facts, StateFile *file, bool with_leases)
{
	bool is_new = claim_rows_merge(&file->claims, facts->rows, with_leases,
								   facts->allocate);

	return record_merge_holder(&facts->record, &facts->self, &file->claims,
							   facts->allocate) ||
		   is_new;
}

/*
 * Lets the untrusted claims refuse a choice that has succeeded.  A pick or a
 * take-over displaces them, as it does the others.  But the check that follows
 * still refuses while a lease from this database lasts.
 */
static bool
weigh_untrusted(const ServerFacts *facts, StateFile *file, Choice *choice)
{
	int32_t machine_id = choice->machine_id;
	bool has_lease = choice->in_fleet || (file->lease.until_ms == FOREVER_MS &&
										  file->lease.machine_id == machine_id);
	bool is_given = has_lease || facts->pin != NO_MACHINE_ID ||
					facts->named_machine_id != NO_MACHINE_ID;
	HolderMatch ignored = is_given ? HOLDER_PREDECESSOR : HOLDER_SELF;
	const Claim *conflict =
		untrusted_conflict(facts, file, machine_id, has_lease, ignored);

	if (conflict == NULL)
		return true;
	if (choice->result == CHOICE_PICKED ||
		(is_given && facts->command == COMMAND_TAKE_OVER))
	{
		untrusted_admit(facts, file, machine_id);
		if (choice->result != CHOICE_PICKED)
			choice->result = CHOICE_TAKEN_OVER;
		return true;
	}
	choice->other_holder = conflict->holder;
	return refuse(choice, CHOICE_HELD_BY_OTHER);
}

/*
 * A dump that names another holder of our pin concerns only the database that
 * it was restored into, and must stop doing so when that is dropped.  But if we
 * were promoted from that holder, it has had all our databases.  And a lease
 * that we have lent is out in the world, until it ends.
 */
static bool
refusal_is_local(const ServerFacts *facts, const Choice *choice)
{
	ClaimRows rows =
		claim_rows_on(facts->rows, choice->machine_id, facts->allocate);

	for (int i = 0; i < rows.count; i++)
	{
		const ClaimRow *row = &rows.items[i];

		if (!row->is_untrusted && row->kind == KIND_LEASE &&
			row->claim.until_ms != FOREVER_MS &&
			row->claim.until_ms > facts->now_ms)
			return false;
	}
	return choice->result == CHOICE_HELD_BY_OTHER &&
		   !facts->record.is_from_earlier_timeline;
}

Choice
choose_machine_id(const ServerFacts *facts, StateFile *file)
{
	Choice choice = {.machine_id = NO_MACHINE_ID,
					 .until_ms = FOREVER_MS,
					 .in_fleet = needs_lease(facts, &file->lease),
					 .gives_up_order = facts->command == COMMAND_SWITCH};
	Claims in_file = file->claims;
	bool has_new_claims;

	/*
	 * If this database is a coordinator, its leases are claims to avoid, unless
	 * we have a coordinator to keep us apart from them.
	 */
	bool with_leases = !choice.in_fleet;

	if (!find_allowed_range(facts, &choice) ||
		!check_layout(facts, file, &choice))
		return choice;

	note_last_use(facts, file);
	has_new_claims = merge_database(facts, file, with_leases);
	choice.free_count = count_free_machine_ids(file->claims, &choice);

	choice.result = choose(facts, file, &choice);
	if (!choice_succeeded(&choice) && refusal_is_local(facts, &choice))
		file->claims = in_file;
	else
		choice.file_changed |= has_new_claims;
	if (!choice_succeeded(&choice) || !weigh_untrusted(facts, file, &choice))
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
