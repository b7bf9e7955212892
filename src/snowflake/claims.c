/*
 * claims.c
 *	  Keeps lists of claims, and follows their chains of take-overs.
 *
 * Pure C.
 */
#include <assert.h>
#include <stdlib.h>

#include "snowflake/claims.h"
#include "util/pure.h"

#define ON_ONE_MACHINE_ID(claims)                                              \
	((claims).count == 0 || (claims).items[0].machine_id ==                    \
								(claims).items[(claims).count - 1].machine_id)

/* What following the chain of take-overs has found out about one claim. */
typedef struct Mark
{
	bool displaced;
	bool followed;
} Mark;

static int
compare_claims(const void *left, const void *right)
{
	const Claim *a = left;
	const Claim *b = right;

	if (a->machine_id != b->machine_id)
		return COMPARE(a->machine_id, b->machine_id);
	if (a->term != b->term)
		return COMPARE(b->term, a->term);
	if (a->holder.server != b->holder.server)
		return COMPARE(a->holder.server, b->holder.server);
	if (a->displaces.server != b->displaces.server)
		return COMPARE(a->displaces.server, b->displaces.server);
	if (a->leased != b->leased)
		return COMPARE(a->leased, b->leased);
	return COMPARE(a->until_ms, b->until_ms);
}

static bool
is_floor_claim(const Claim *claim)
{
	return claim->until_ms != FOREVER_MS && holder_is_nobody(&claim->displaces);
}

/* On the machine ID of "first", in a sorted list. */
static const Claim *
highest_floor_claim(const Claim *first, const Claim *end)
{
	const Claim *highest = NULL;

	for (const Claim *claim = first;
		 claim < end && claim->machine_id == first->machine_id; claim++)
	{
		if (is_floor_claim(claim) &&
			(highest == NULL || claim->until_ms > highest->until_ms))
			highest = claim;
	}
	return highest;
}

static bool
is_sorted(Claims claims)
{
	for (int i = 1; i < claims.count; i++)
	{
		if (compare_claims(&claims.items[i - 1], &claims.items[i]) > 0)
			return false;
	}
	return true;
}

void
claims_normalize(Claims *claims)
{
	Claim *items = claims->items;
	const Claim *floor = NULL;
	int32_t machine_id = 0;
	int kept = 0;

	if (!is_sorted(*claims))
		qsort(items, (size_t) claims->count, sizeof(Claim), compare_claims);
	for (int i = 0; i < claims->count; i++)
	{
		if (i == 0 || items[i].machine_id != machine_id)
			floor = highest_floor_claim(&items[i], &items[claims->count]);
		machine_id = items[i].machine_id;

		if (is_floor_claim(&items[i]) && &items[i] != floor)
			continue;
		if (kept == 0 || compare_claims(&items[kept - 1], &items[i]) != 0)
			items[kept++] = items[i];
	}
	claims->count = kept;
}

bool
claims_merge(Claims *claims, Claims more, Allocator allocate)
{
	Claims known = *claims;

	assert(is_sorted(known));

	claims->items = array_grow(allocate, known.items, known.count, more.count,
							   sizeof(Claim));
	for (int i = 0; i < more.count; i++)
		claims->items[claims->count++] = more.items[i];
	claims_normalize(claims);

	if (claims->count != known.count)
		return true;
	for (int i = 0; i < known.count; i++)
	{
		if (compare_claims(&known.items[i], &claims->items[i]) != 0)
			return true;
	}
	return false;
}

Claims
claims_on(Claims claims, int32_t machine_id)
{
	Claims part = {0};
	int first = 0;

	for (int end = claims.count; first < end;)
	{
		int middle = first + (end - first) / 2;

		if (claims.items[middle].machine_id < machine_id)
			first = middle + 1;
		else
			end = middle;
	}
	while (first + part.count < claims.count &&
		   claims.items[first + part.count].machine_id == machine_id)
		part.count++;
	if (part.count > 0)
		part.items = &claims.items[first];
	return part;
}

bool
claims_cover(Claims claims, const Claim *claim)
{
	Claims part = claims_on(claims, claim->machine_id);

	for (int i = 0; i < part.count; i++)
	{
		const Claim *known = &part.items[i];

		if (compare_claims(known, claim) == 0 ||
			(is_floor_claim(known) && is_floor_claim(claim) &&
			 known->until_ms > claim->until_ms))
			return true;
	}
	return false;
}

int32_t
claims_highest_term(Claims claims, const Holder *holder_or_null)
{
	/* The highest term sorts first. */
	for (int i = 0; i < claims.count; i++)
	{
		if (holder_or_null == NULL ||
			holder_equal(holder_or_null, &claims.items[i].holder))
			return claims.items[i].term;
	}
	return -1;
}

static void
mark_displaced(Claims claims, Mark *marks, const Holder *holder)
{
	for (int i = 0; i < claims.count; i++)
		marks[i].displaced |= holder_equal(&claims.items[i].holder, holder);
}

/*
 * Marks the holders that we have displaced, and with HOLDER_PREDECESSOR also
 * those that our predecessors have.  Then it marks those that they had
 * displaced in their time, and so on.  Each claim is followed once, so a cycle
 * ends.
 */
static void
follow_takeovers(Claims claims, Mark *marks, const Holder *self,
				 HolderMatch ours)
{
	bool progress = true;

	while (progress)
	{
		progress = false;
		for (int i = 0; i < claims.count; i++)
		{
			const Claim *claim = &claims.items[i];

			if (marks[i].followed || holder_is_nobody(&claim->displaces))
				continue;
			if (marks[i].displaced ||
				claim_holder_match(self, &claim->holder) <= ours)
			{
				mark_displaced(claims, marks, &claim->displaces);
				marks[i].followed = progress = true;
			}
		}
	}
}

static bool
is_live_other(const Claim *claim, const Holder *self, int64_t now_ms)
{
	return claim->until_ms > now_ms && !holder_equal(&claim->holder, self);
}

/* The highest term reached by this server or a predecessor. */
static int32_t
own_term(Claims claims, const Holder *self)
{
	for (int i = 0; i < claims.count; i++)
	{
		if (claim_holder_match(self, &claims.items[i].holder) != HOLDER_OTHER)
			return claims.items[i].term;
	}
	return -1;
}

const Claim *
claims_conflict(Claims claims, const Holder *self, int64_t now_ms,
				Allocator allocate)
{
	Mark *marks = allocate((size_t) claims.count * sizeof(Mark));
	int32_t term = own_term(claims, self);
	const Claim *conflict = NULL;

	assert(ON_ONE_MACHINE_ID(claims) && is_sorted(claims));

	follow_takeovers(claims, marks, self, HOLDER_PREDECESSOR);
	for (int i = 0; i < claims.count; i++)
	{
		const Claim *claim = &claims.items[i];

		/* A holder that we displaced may have displaced us again since. */
		bool took_it_back =
			claim->term >= term &&
			claim_holder_match(self, &claim->displaces) != HOLDER_OTHER;

		if (!is_live_other(claim, self, now_ms) ||
			(marks[i].displaced && !took_it_back))
			continue;
		if (claim_holder_match(self, &claim->holder) == HOLDER_OTHER)
			return claim;
		conflict = claim;
	}
	return conflict;
}

bool
claims_show_leased(Claims claims, const Holder *holder)
{
	for (int i = 0; i < claims.count; i++)
	{
		if (holder_equal(holder, &claims.items[i].holder) &&
			claims.items[i].until_ms == FOREVER_MS)
			return claims.items[i].leased;
	}
	return false;
}

/* Has the holder made a later claim, or been displaced by one? */
static bool
is_outranked(Claims claims, const Claim *claim)
{
	for (const Claim *other = claims.items; other->term > claim->term; other++)
	{
		if (holder_equal(&other->holder, &claim->holder) ||
			holder_equal(&other->displaces, &claim->holder))
			return true;
	}
	return false;
}

const Claim *
claims_embedded_conflict(Claims claims, const Holder *self, HolderMatch ignored)
{
	assert(ON_ONE_MACHINE_ID(claims) && is_sorted(claims));

	for (int i = 0; i < claims.count; i++)
	{
		const Claim *claim = &claims.items[i];

		if (!claim->leased && claim->until_ms == FOREVER_MS &&
			claim_holder_match(self, &claim->holder) > ignored &&
			!is_outranked(claims, claim))
			return claim;
	}
	return NULL;
}

/*
 * The latest holder comes first, and naming it usually covers those before it.
 */
Claims
claims_needed(Claims claims, const Claim *own, int64_t now_ms,
			  Allocator allocate)
{
	const Holder *self = &own->holder;
	Mark *marks = allocate((size_t) claims.count * sizeof(Mark));
	Claims needed = {allocate(((size_t) claims.count + 1) * sizeof(Claim)), 0};

	assert(ON_ONE_MACHINE_ID(claims) && is_sorted(claims));

	follow_takeovers(claims, marks, self, HOLDER_SELF);
	for (int i = 0; i < claims.count; i++)
	{
		const Claim *claim = &claims.items[i];

		if (marks[i].displaced || !is_live_other(claim, self, now_ms))
			continue;
		needed.items[needed.count] = *own;
		needed.items[needed.count++].displaces = claim->holder;
		mark_displaced(claims, marks, &claim->holder);
		follow_takeovers(claims, marks, self, HOLDER_SELF);
	}

	if (needed.count == 0 && claims_highest_term(claims, self) < own->term)
		needed.items[needed.count++] = *own;
	return needed;
}

static bool
counts(const ClaimRow *row, bool with_leases)
{
	return !row->is_untrusted && (with_leases || row->kind != KIND_LEASE);
}

ClaimRows
claim_rows_within(ClaimRows all, MachineRange range, Allocator allocate)
{
	ClaimRows rows = {0};
	size_t count = 0;

	for (int i = 0; i < all.count; i++)
		count += range_has(range, all.items[i].claim.machine_id);
	rows.items = allocate(count * sizeof(ClaimRow));
	for (int i = 0; i < all.count; i++)
	{
		if (range_has(range, all.items[i].claim.machine_id))
			rows.items[rows.count++] = all.items[i];
	}
	return rows;
}

Claims
claim_rows_claims(ClaimRows rows, bool with_leases, Allocator allocate)
{
	Claims claims = {allocate((size_t) rows.count * sizeof(Claim)), 0};

	for (int i = 0; i < rows.count; i++)
	{
		if (counts(&rows.items[i], with_leases))
			claims.items[claims.count++] = rows.items[i].claim;
	}
	claims_normalize(&claims);
	return claims;
}

/*
 * Each new session comes here, and usually finds nothing new.  So only what is
 * new is copied and sorted.
 */
bool
claim_rows_merge(Claims *claims, ClaimRows rows, bool with_leases,
				 Allocator allocate)
{
	Claims more = {0};

	for (int i = 0; i < rows.count; i++)
	{
		const ClaimRow *row = &rows.items[i];

		if (!counts(row, with_leases) || claims_cover(*claims, &row->claim))
			continue;
		if (more.count == 0)
			more.items = allocate((size_t) (rows.count - i) * sizeof(Claim));
		more.items[more.count++] = row->claim;
	}
	return more.count > 0 && claims_merge(claims, more, allocate);
}
