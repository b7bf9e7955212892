/*
 * claims.c
 *	  Works out whose claims on a machine ID still stand.
 */
#include "claims.h"

#include <stdlib.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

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
	return COMPARE(a->until_ms, b->until_ms);
}

void
claims_normalize(Claims *claims)
{
	int kept = 1;

	if (claims->count == 0)
		return;
	qsort(claims->items, (size_t) claims->count, sizeof(Claim), compare_claims);
	for (int i = 1; i < claims->count; i++)
	{
		if (compare_claims(&claims->items[kept - 1], &claims->items[i]) != 0)
			claims->items[kept++] = claims->items[i];
	}
	claims->count = kept;
}

bool
claims_merge(Claims *claims, Claims more, Allocator allocate)
{
	int known = claims->count;

	claims->items =
		array_grow(allocate, claims->items, known, more.count, sizeof(Claim));
	for (int i = 0; i < more.count; i++)
		claims->items[claims->count++] = more.items[i];
	claims_normalize(claims);
	return claims->count > known;
}

Claims
claims_on(Claims claims, int32_t machine_id)
{
	Claims part = {0};

	for (int i = 0; i < claims.count; i++)
	{
		if (claims.items[i].machine_id == machine_id && part.count++ == 0)
			part.items = &claims.items[i];
	}
	return part;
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
 * Marks the holders displaced by "self" and its kin up to "widest", then those
 * that they had displaced in their time, and so on.
 */
static void
follow_takeovers(Claims claims, Mark *marks, const Holder *self, Kinship widest)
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
				holder_kinship(self, &claim->holder) <= widest)
			{
				mark_displaced(claims, marks, &claim->displaces);
				marks[i].followed = progress = true;
			}
		}
	}
}

static bool
is_live_rival(const Claim *claim, const Holder *self, int64_t now_ms)
{
	return claim->until_ms > now_ms && !holder_equal(&claim->holder, self);
}

/* The highest term reached by this server or an earlier one in its place. */
static int32_t
own_term(Claims claims, const Holder *self)
{
	for (int i = 0; i < claims.count; i++)
	{
		if (holder_kinship(self, &claims.items[i].holder) != KIN_STRANGER)
			return claims.items[i].term;
	}
	return -1;
}

/* Another holder's claim that stands, a stranger's if there is one, or NULL. */
const Claim *
claims_rival(Claims claims, const Holder *self, int64_t now_ms,
			 Allocator allocate)
{
	Mark *marks = allocate((size_t) claims.count * sizeof(Mark));
	int32_t term = own_term(claims, self);
	const Claim *rival = NULL;

	follow_takeovers(claims, marks, self, KIN_SAME_PLACE);
	for (int i = 0; i < claims.count; i++)
	{
		const Claim *claim = &claims.items[i];
		bool took_it_back =
			claim->term >= term &&
			holder_kinship(self, &claim->displaces) != KIN_STRANGER;

		if (!is_live_rival(claim, self, now_ms) ||
			(marks[i].displaced && !took_it_back))
			continue;
		if (holder_kinship(self, &claim->holder) == KIN_STRANGER)
			return claim;
		rival = claim;
	}
	return rival;
}

/*
 * The claims to add so that the list shows "own" and all other holders as
 * displaced.  Naming the latest holder usually covers those before it.
 */
Claims
claims_needed(Claims claims, const Claim *own, int64_t now_ms,
			  Allocator allocate)
{
	const Holder *self = &own->holder;
	Mark *marks = allocate((size_t) claims.count * sizeof(Mark));
	Claims needed = {allocate(((size_t) claims.count + 1) * sizeof(Claim)), 0};

	follow_takeovers(claims, marks, self, KIN_SAME_SERVER);
	for (int i = 0; i < claims.count; i++)
	{
		const Claim *claim = &claims.items[i];

		if (marks[i].displaced || !is_live_rival(claim, self, now_ms))
			continue;
		needed.items[needed.count] = *own;
		needed.items[needed.count++].displaces = claim->holder;
		mark_displaced(claims, marks, &claim->holder);
		follow_takeovers(claims, marks, self, KIN_SAME_SERVER);
	}

	if (needed.count == 0 && claims_highest_term(claims, self) < own->term)
		needed.items[needed.count++] = *own;
	return needed;
}
