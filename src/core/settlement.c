/*
 * settlement.c
 *	  Enters a granted machine ID in the record, and finds the floor of its
 *	  window and the rows that idgen_leases lacks.
 */
#include "settlement.h"

#include "compare.h"
#include "membership.h"
#include "rule.h"
#include "tenure.h"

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
void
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

void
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
