/*
 * pick.c
 *	  The order of preference is: a machine ID that this very holder has left; a
 *	  random one that nobody has had; and a random one of the half that has been
 *	  unused longest.
 *
 * Pure C.
 */
#include <assert.h>
#include <stdlib.h>

#include "snowflake/pick.h"
#include "snowflake/untrusted.h"
#include "util/pure.h"

/*
 * Untrusted claims decide among this many random picks.  With a full say they
 * could steer us onto the machine ID of a server that we know nothing of.
 */
#define DRAWS 8

typedef struct Candidate
{
	int32_t machine_id;
	int64_t last_seen_ms; /* FOREVER_MS if it must not be picked */
} Candidate;

/* Is claim i the first on its machine ID, and is that one allowed? */
static bool
uses_up_an_id(Claims claims, int i, MachineRange allowed)
{
	int32_t machine_id = claims.items[i].machine_id;

	return range_has(allowed, machine_id) &&
		   (i == 0 || claims.items[i - 1].machine_id != machine_id);
}

int32_t
count_free_machine_ids(Claims claims, const Choice *choice)
{
	int32_t count = choice_allowed_count(choice);

	for (int i = 0; i < claims.count; i++)
		count -= uses_up_an_id(claims, i, choice->allowed);
	return count;
}

/*
 * Finds a machine ID that this server used earlier.  It passes over those that
 * were leased, as the coordinator may have lent them to others since.
 */
static int32_t
pick_left_behind(const ServerFacts *facts, const StateFile *file,
				 const Choice *choice)
{
	for (int i = 0; i < file->horizon_count; i++)
	{
		int32_t machine_id = file->horizons[i].machine_id;
		Claims claims = claims_on(file->claims, machine_id);

		if (machine_id != file->machine_id &&
			range_has(choice->allowed, machine_id) &&
			holder_equal(&file->horizons[i].holder, &facts->self) &&
			state_file_used_until_ms(file, machine_id) <= facts->now_ms &&
			!claims_show_leased(claims, &facts->self) &&
			untrusted_conflict(facts, file, machine_id, false, HOLDER_SELF) ==
				NULL &&
			claims_conflict(claims, &facts->self, facts->now_ms,
							facts->allocate) == NULL)
			return machine_id;
	}
	return NO_MACHINE_ID;
}

/*
 * The n-th of DRAWS places below "count".  They are evenly spaced from a random
 * start, so if there are no more than DRAWS candidates, all are drawn.
 */
static uint32_t
draw(const ServerFacts *facts, int n, uint32_t count)
{
	return (uint32_t) ((facts->random + (uint64_t) n * count / DRAWS) % count);
}

static int32_t
least_seen(const ServerFacts *facts, const int32_t drawn[DRAWS])
{
	Candidate best = {drawn[0], untrusted_last_seen_ms(facts, drawn[0])};

	for (int n = 1; n < DRAWS; n++)
	{
		Candidate other = {drawn[n], untrusted_last_seen_ms(facts, drawn[n])};

		if (other.last_seen_ms < best.last_seen_ms)
			best = other;
	}
	return best.machine_id;
}

/*
 * Finds the n-th allowed machine ID that has no claim.  The claims are sorted,
 * so each claimed one at or below the candidate moves it up by one.
 */
static int32_t
nth_free(Claims claims, const Choice *choice, uint32_t n)
{
	int32_t machine_id = choice->allowed.first + (int32_t) n;

	for (int i = 0; i < claims.count; i++)
		machine_id += uses_up_an_id(claims, i, choice->allowed) &&
					  claims.items[i].machine_id <= machine_id;
	assert(claims_on(claims, machine_id).count == 0);
	return machine_id;
}

static int32_t
pick_free(const ServerFacts *facts, const StateFile *file, const Choice *choice)
{
	int32_t drawn[DRAWS];

	for (int n = 0; n < DRAWS; n++)
		drawn[n] = nth_free(file->claims, choice,
							draw(facts, n, (uint32_t) choice->free_count));
	return least_seen(facts, drawn);
}

/*
 * The server that we were copied from may well be running, with the machine ID
 * that the file or the database had last.  And if the file has lost the horizon
 * of one that we have claimed, we may have been using that until now.
 */
static bool
may_be_in_use(const ServerFacts *facts, const StateFile *file,
			  int32_t machine_id)
{
	const Horizon *horizon = state_file_horizon(file, machine_id);
	Claims claims = claims_on(file->claims, machine_id);

	return machine_id == file->machine_id ||
		   record_has_machine_id(&facts->record, machine_id) ||
		   (claims_highest_term(claims, &facts->self) >= 0 &&
			(horizon == NULL || !holder_equal(&horizon->holder, &facts->self)));
}

/* Lists every allowed machine ID, with the latest sign of its use. */
static Candidate *
list_candidates(const ServerFacts *facts, const StateFile *file,
				const Choice *choice)
{
	int32_t count = choice_allowed_count(choice);
	Candidate *all = facts->allocate((size_t) count * sizeof(Candidate));

	for (int32_t i = 0; i < count; i++)
	{
		int32_t machine_id = choice->allowed.first + i;
		int64_t used_ms = state_file_used_until_ms(file, machine_id);

		all[i] = (Candidate){machine_id, used_ms};
		if (may_be_in_use(facts, file, machine_id) ||
			(choice->gives_up_order && used_ms > facts->now_ms))
			all[i].last_seen_ms = FOREVER_MS;
	}
	for (int i = 0; i < facts->rows.count; i++)
	{
		const ClaimRow *row = &facts->rows.items[i];
		Candidate *candidate;

		if (row->is_untrusted ||
			!range_has(choice->allowed, row->claim.machine_id))
			continue;
		candidate = &all[row->claim.machine_id - choice->allowed.first];
		candidate->last_seen_ms =
			MAX(candidate->last_seen_ms, row_last_seen_ms(row, facts->now_ms));
	}
	return all;
}

static int
compare_candidates(const void *left, const void *right)
{
	const Candidate *a = left;
	const Candidate *b = right;

	return a->last_seen_ms != b->last_seen_ms
			   ? COMPARE(a->last_seen_ms, b->last_seen_ms)
			   : COMPARE(a->machine_id, b->machine_id);
}

/*
 * Not simply the oldest, on which two copies of one backup would agree.  And
 * one that was used during a leap would take our IDs there, so it is the last
 * resort.
 */
static int32_t
pick_long_unused(const ServerFacts *facts, const StateFile *file,
				 const Choice *choice)
{
	Candidate *all = list_candidates(facts, file, choice);
	size_t allowed = (size_t) choice_allowed_count(choice);
	size_t count = allowed / 2;
	int64_t limit_ms = FOREVER_MS;
	int32_t drawn[DRAWS];

	qsort(all, allowed, sizeof(Candidate), compare_candidates);
	if (count > 0 && !is_far_ahead(all[0].last_seen_ms, facts->now_ms))
		limit_ms = facts->now_ms + FAR_AHEAD_MS + 1;
	while (count > 0 && all[count - 1].last_seen_ms >= limit_ms)
		count--;
	if (count == 0)
		return NO_MACHINE_ID;

	for (int n = 0; n < DRAWS; n++)
		drawn[n] = all[draw(facts, n, (uint32_t) count)].machine_id;
	return least_seen(facts, drawn);
}

int32_t
pick_machine_id(const ServerFacts *facts, const StateFile *file,
				const Choice *choice)
{
	int32_t machine_id = pick_left_behind(facts, file, choice);

	if (machine_id != NO_MACHINE_ID)
		return machine_id;
	return choice->free_count > 0 ? pick_free(facts, file, choice)
								  : pick_long_unused(facts, file, choice);
}
