/*
 * vacancy.c
 *	  Finds a machine ID for a new lease.  Any vacant one would be safe; the
 *	  order of preference only keeps waits and surprises rare.
 */
#include "vacancy.h"

#include <stdlib.h>

#include "compare.h"

typedef struct Standings
{
	Standing *items; /* in the order of their machine IDs */
	int count;
} Standings;

static int
compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const int32_t *) left, *(const int32_t *) right);
}

static int
compare_rows(const void *left, const void *right)
{
	return compare_numbers(&((const LeaseRow *) left)->claim.machine_id,
						   &((const LeaseRow *) right)->claim.machine_id);
}

static const LeaseRow *
find_embedded(LeaseRows rows, const Holder *self, Kinship tolerated,
			  Allocator allocate)
{
	const Claim *rival = claims_embedded_rival(
		lease_rows_claims(rows, false, allocate), self, tolerated);

	for (int i = 0; rival != NULL && i < rows.count; i++)
	{
		if (rows.items[i].kind == KIND_EMBEDDED &&
			holder_equal(&rows.items[i].claim.holder, &rival->holder))
			return &rows.items[i];
	}
	return NULL;
}

/* The rows are all those of one machine ID. */
static Standing
sum_up(const Book *book, LeaseRows rows, int32_t machine_id, const Holder *self,
	   Kinship tolerated)
{
	Standing standing = {.machine_id = machine_id};
	bool any_embedded = false;

	for (int i = 0; i < rows.count; i++)
	{
		const LeaseRow *row = &rows.items[i];
		int64_t until_ms = row->claim.until_ms;

		any_embedded |= row->kind == KIND_EMBEDDED;
		if (row->kind == KIND_LEASE &&
			(standing.lease == NULL ||
			 until_ms > standing.lease->claim.until_ms))
			standing.lease = row;
		if ((row->kind == KIND_LEASE || until_ms != FOREVER_MS) &&
			until_ms > standing.floor_ms)
			standing.floor_ms = until_ms;
	}
	if (any_embedded)
		standing.embedded =
			find_embedded(rows, self, tolerated, book->allocate);
	return standing;
}

Standing
standing_of(const Book *book, int32_t machine_id, const Holder *self,
			Kinship tolerated)
{
	return sum_up(book, lease_rows_on(book->rows, machine_id, book->allocate),
				  machine_id, self, tolerated);
}

bool
standing_is_vacant(const Standing *standing, const Book *book,
				   const Petition *petition)
{
	return standing->embedded == NULL &&
		   (standing->lease == NULL ||
			standing->lease->expires_ms <= book->now_ms) &&
		   standing->floor_ms < petition->clock_ms + petition->ttl_ms;
}

static Standings
standings_within(const Book *book, MachineRange range, const Holder *self)
{
	LeaseRows rows = lease_rows_within(book->rows, range, book->allocate);
	Standings standings = {
		book->allocate((size_t) rows.count * sizeof(Standing)), 0};

	qsort(rows.items, (size_t) rows.count, sizeof(LeaseRow), compare_rows);
	for (int first = 0, next; first < rows.count; first = next)
	{
		int32_t machine_id = rows.items[first].claim.machine_id;

		for (next = first; next < rows.count; next++)
		{
			if (rows.items[next].claim.machine_id != machine_id)
				break;
		}
		standings.items[standings.count++] =
			sum_up(book, (LeaseRows){&rows.items[first], next - first},
				   machine_id, self, KIN_SAME_SERVER);
	}
	return standings;
}

/* Each item begins with a machine ID, and they are sorted by it. */
static bool
lists(const void *items, int count, size_t size, int32_t machine_id)
{
	return bsearch(&machine_id, items, (size_t) count, size, compare_numbers) !=
		   NULL;
}

/* From a random place on, so that concurrent callers seldom meet. */
static int32_t
find_unused(Standings used, const int32_t *avoid, int avoid_count,
			MachineRange range, uint32_t random)
{
	int64_t size = (int64_t) range.last - range.first + 1;

	for (int64_t i = 0; i < size; i++)
	{
		int32_t machine_id = range.first + (int32_t) ((random + i) % size);

		if (!lists(used.items, used.count, sizeof(Standing), machine_id) &&
			!lists(avoid, avoid_count, sizeof(int32_t), machine_id))
			return machine_id;
	}
	return NO_MACHINE_ID;
}

/*
 * The holder's own from before, or else an unused one, or else the one that has
 * lain idle longest.  So a server that restarts or is cut off finds its machine
 * ID again, and a clock that is behind seldom has to wait for a floor.
 */
Standing
vacancy_pick(const Book *book, const Petition *petition, const Holder *self)
{
	MachineRange range =
		layout_automatic_range(&petition->layout, petition->region);
	Standings used = standings_within(book, range, self);
	int32_t *avoid = array_grow(book->allocate, petition->avoid,
								petition->avoid_count, 1, sizeof(int32_t));
	Standing idlest = {.machine_id = NO_MACHINE_ID, .floor_ms = FOREVER_MS};
	int32_t unused;

	qsort(avoid, (size_t) petition->avoid_count, sizeof(int32_t),
		  compare_numbers);
	for (int i = 0; i < used.count; i++)
	{
		const Standing *standing = &used.items[i];

		if (!standing_is_vacant(standing, book, petition) ||
			lists(avoid, petition->avoid_count, sizeof(int32_t),
				  standing->machine_id))
			continue;
		if (standing->lease != NULL &&
			holder_equal(&standing->lease->claim.holder, self) &&
			standing->floor_ms <= petition->clock_ms)
			return *standing;
		if (standing->floor_ms < idlest.floor_ms)
			idlest = *standing;
	}

	if (used.count >= LEASE_ROWS_KEPT && idlest.floor_ms <= petition->clock_ms)
		return idlest;
	unused =
		find_unused(used, avoid, petition->avoid_count, range, book->random);
	return unused != NO_MACHINE_ID ? (Standing){.machine_id = unused} : idlest;
}
