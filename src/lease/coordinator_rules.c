/*
 * coordinator_rules.c
 *	  The coordinator's half of the lease protocol.
 *
 * A machine ID has one lease row, and a new lease begins no earlier than that
 * ends.  This alone keeps IDs apart.  The coordinator's clock only decides when
 * a silent holder has lost its turn.
 *
 * Pure C.
 */
#include <stdlib.h>

#include "lease/coordinator_rules.h"
#include "snowflake/layout_history.h"
#include "util/pure.h"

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
	return compare_numbers(&((const ClaimRow *) left)->claim.machine_id,
						   &((const ClaimRow *) right)->claim.machine_id);
}

static const ClaimRow *
find_embedded(ClaimRows rows, const Holder *self, HolderMatch tolerated,
			  Allocator allocate)
{
	const Claim *conflict = claims_embedded_conflict(
		claim_rows_claims(rows, false, allocate), self, tolerated);

	for (int i = 0; conflict != NULL && i < rows.count; i++)
	{
		if (rows.items[i].kind == KIND_EMBEDDED &&
			holder_equal(&rows.items[i].claim.holder, &conflict->holder))
			return &rows.items[i];
	}
	return NULL;
}

/* The rows are all those of one machine ID. */
static Standing
sum_up(const Book *book, ClaimRows rows, int32_t machine_id, const Holder *self,
	   HolderMatch tolerated)
{
	Standing standing = {.machine_id = machine_id};
	bool any_embedded = false;

	for (int i = 0; i < rows.count; i++)
	{
		const ClaimRow *row = &rows.items[i];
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
			HolderMatch tolerated)
{
	return sum_up(book, claim_rows_on(book->rows, machine_id, book->allocate),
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
	ClaimRows rows = claim_rows_within(book->rows, range, book->allocate);
	Standings standings = {
		book->allocate((size_t) rows.count * sizeof(Standing)), 0};

	qsort(rows.items, (size_t) rows.count, sizeof(ClaimRow), compare_rows);
	for (int first = 0, next; first < rows.count; first = next)
	{
		int32_t machine_id = rows.items[first].claim.machine_id;

		for (next = first; next < rows.count; next++)
		{
			if (rows.items[next].claim.machine_id != machine_id)
				break;
		}
		standings.items[standings.count++] =
			sum_up(book, (ClaimRows){&rows.items[first], next - first},
				   machine_id, self, HOLDER_SELF);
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

static bool
clock_is_off(const Book *book, const Petition *petition)
{
	return petition->clock_ms > book->now_ms + MAX_CLOCK_SKEW_MS ||
		   petition->clock_ms < book->now_ms - MAX_CLOCK_SKEW_MS;
}

/* Merged dumps can leave several leases on a machine ID; the last counts. */
static bool
is_superseded(const Book *book, const ClaimRow *lease)
{
	for (int i = 0; i < book->rows.count; i++)
	{
		const ClaimRow *row = &book->rows.items[i];

		if (row->kind == KIND_LEASE &&
			row->claim.machine_id == lease->claim.machine_id &&
			row->claim.until_ms > lease->claim.until_ms)
			return true;
	}
	return false;
}

static const ClaimRow *
find_by_token(const Book *book, const Token *token)
{
	for (int i = 0; token_is_set(token) && i < book->rows.count; i++)
	{
		const ClaimRow *row = &book->rows.items[i];

		if (row->kind == KIND_LEASE && token_equal(&row->token_hash, token) &&
			!is_superseded(book, row))
			return row;
	}
	return NULL;
}

/*
 * The lease from a call whose answer was lost.  Names are public, so one proves
 * nothing once its holder has shown that it has the token.
 */
static const ClaimRow *
find_unanswered(const Book *book, const Petition *petition)
{
	MachineRange range =
		petition->machine_id != NO_MACHINE_ID
			? (MachineRange){petition->machine_id, petition->machine_id}
			: layout_automatic_range(&petition->layout, petition->region);

	if (petition->holder_chose_token)
		return find_by_token(book, &petition->token);
	for (int i = 0; i < book->rows.count; i++)
	{
		const ClaimRow *row = &book->rows.items[i];

		if (row->kind == KIND_LEASE && row->renewed_ms == 0 &&
			row->expires_ms > book->now_ms &&
			range_has(range, row->claim.machine_id) &&
			strcmp(row->name, petition->name) == 0 && !is_superseded(book, row))
			return row;
	}
	return NULL;
}

static int64_t
last_ttl_ms(const ClaimRow *row)
{
	int64_t began_ms = row->renewed_ms != 0 ? row->renewed_ms : row->from_ms;
	int64_t ends_ms =
		row->renewed_ms != 0 ? row->expires_ms : row->claim.until_ms;

	return MIN(MAX(ends_ms - MAX(began_ms, 0), LEASE_MIN_TTL_MS),
			   LEASE_MAX_TTL_MS);
}

/*
 * If another server wrote all the leases, and every one has run out unreleased,
 * this is probably an old backup, and their holders are alive.  Returns until
 * when they may be, or 0.  A failover is over before the leases are.
 */
static int64_t
restored_leases_end_ms(const Book *book)
{
	int64_t ttl_ms = 0;

	if (book->hold.coordinator_id == book->coordinator_id)
		return 0;
	for (int i = 0; i < book->rows.count; i++)
	{
		const ClaimRow *row = &book->rows.items[i];

		if (row->kind != KIND_LEASE)
			continue;
		if (row->coordinator_id == book->coordinator_id)
			return 0;
		if (!token_is_set(&row->token_hash) || row->expires_ms == FOREVER_MS)
			continue;
		if (row->expires_ms > book->opened_ms)
			return 0;
		ttl_ms = MAX(ttl_ms, last_ttl_ms(row));
	}
	return ttl_ms != 0 ? book->opened_ms + ttl_ms : 0;
}

static Ruling
begin_ruling(const Book *book)
{
	int64_t restored_until_ms = restored_leases_end_ms(book);

	return (Ruling){.finding = FINDING_GRANTED,
					.hold_until_ms =
						MAX(book->hold.expires_ms, restored_until_ms)};
}

static bool
refuse(Ruling *ruling, Finding finding)
{
	ruling->finding = finding;
	return false;
}

/* The first lease sets the layout, and idgen_accept_layout() changes it. */
static bool
check_layout(const Book *book, const Layout *layout, Ruling *ruling)
{
	const StateFile *consent =
		layout_equal(layout, &book->file->layout) ? book->file : NULL;
	const Layout *other =
		layout_history_table_conflict(book->rows, layout, consent);

	if (other != NULL)
	{
		ruling->row.layout = *other;
		return refuse(ruling, FINDING_OTHER_LAYOUT);
	}
	ruling->row.layout = *layout;
	ruling->settles_layout =
		!layout_history_term(book->rows, layout, &ruling->row.layout_term) ||
		book->rows.count == 0;
	return true;
}

/* A lease is never shortened here: its holder may not get the answer. */
static void
extend(const Book *book, int64_t clock_ms, int64_t ttl_ms, ClaimRow *row)
{
	row->claim.until_ms = MAX(row->claim.until_ms, clock_ms + ttl_ms);
	row->expires_ms =
		row->claim.until_ms == FOREVER_MS ? FOREVER_MS : book->now_ms + ttl_ms;
	row->coordinator_id = book->coordinator_id;
}

/* Names are public, so one must not unseat a lease that we know to be live. */
static bool
may_be_outdated(const Book *book, const ClaimRow *lease)
{
	return lease->coordinator_id != book->coordinator_id ||
		   lease->expires_ms <= book->now_ms;
}

static bool
place_named(const Book *book, const Petition *petition, const Holder *self,
			Standing *standing, Ruling *ruling)
{
	bool is_forgotten;

	*standing =
		standing_of(book, petition->machine_id, self, HOLDER_PREDECESSOR);

	/* A live lease that we have no record of.  There will be others. */
	is_forgotten = petition->held_until_ms > petition->clock_ms &&
				   petition->held_until_ms > standing->floor_ms;
	if (is_forgotten && ruling->hold_until_ms <= book->now_ms)
		ruling->hold_until_ms = book->now_ms + petition->ttl_ms;

	/* If our last word on it is the holder's own, the new lease follows. */
	if (is_forgotten && standing->lease != NULL &&
		may_be_outdated(book, standing->lease) &&
		holder_equal(&standing->lease->claim.holder, self))
		standing->lease = NULL;
	if (standing_is_vacant(standing, book, petition))
		return true;

	if (standing->embedded != NULL)
		ruling->row = *standing->embedded;
	else if (standing->lease != NULL)
		ruling->row = *standing->lease;
	else
		ruling->row.claim.until_ms = standing->floor_ms;
	return refuse(ruling, FINDING_HELD);
}

static bool
place_new(const Book *book, const Petition *petition, Ruling *ruling)
{
	const Layout *layout = &petition->layout;
	Holder self = holder_from_text(petition->name);
	int64_t tick = layout_tick_at(layout, petition->clock_ms);
	int64_t tick_start_ms =
		MIN(layout_tick_start_ms(layout, tick), petition->clock_ms);
	Standing standing;

	if (petition->held_until_ms == 0 && ruling->hold_until_ms > book->now_ms)
		return refuse(ruling, FINDING_ON_HOLD);

	ruling->is_free_pick = petition->machine_id == NO_MACHINE_ID;
	if (ruling->is_free_pick)
		standing = vacancy_pick(book, petition, &self);
	else if (!place_named(book, petition, &self, &standing, ruling))
		return false;
	if (standing.machine_id == NO_MACHINE_ID)
		return refuse(ruling, FINDING_NONE_FREE);

	ruling->row.from_ms = MAX(standing.floor_ms, tick_start_ms);
	ruling->row.claim = (Claim){
		.machine_id = standing.machine_id, .holder = self, .leased = true};
	return true;
}

Ruling
grant_acquire(const Book *book, const Petition *petition)
{
	Ruling ruling = begin_ruling(book);
	ClaimRow *row = &ruling.row;
	const ClaimRow *unanswered = find_unanswered(book, petition);

	if (clock_is_off(book, petition))
		return (Ruling){.finding = FINDING_CLOCK_OFF};
	if (!check_layout(book, &petition->layout, &ruling))
		return ruling;

	if (unanswered != NULL)
	{
		row->claim = unanswered->claim;
		row->claim.holder = holder_from_text(petition->name);
		row->from_ms = unanswered->from_ms;
	}
	else if (!place_new(book, petition, &ruling))
		return ruling;

	row->kind = KIND_LEASE;
	row->name = petition->name;
	row->label = petition->label;
	row->token_hash = petition->token;
	row->renewed_ms = petition->holder_chose_token ? book->now_ms : 0;
	extend(book, petition->clock_ms, petition->ttl_ms, row);
	return ruling;
}

Ruling
grant_renew(const Book *book, const Petition *petition)
{
	Ruling ruling = begin_ruling(book);
	ClaimRow *row = &ruling.row;
	const ClaimRow *retried = find_by_token(book, &petition->next_token);
	const ClaimRow *lease =
		retried != NULL ? retried : find_by_token(book, &petition->token);
	const Layout *other;
	int64_t ttl_ms;

	if (lease == NULL)
		return (Ruling){.finding = FINDING_UNKNOWN_TOKEN};
	if (clock_is_off(book, petition))
		return (Ruling){.finding = FINDING_CLOCK_OFF};
	other = layout_history_table_conflict(book->rows, &lease->layout, NULL);
	if (other != NULL)
		return (Ruling){.finding = FINDING_OTHER_LAYOUT, .row.layout = *other};

	*row = *lease;
	ttl_ms = petition->ttl_ms != 0 ? petition->ttl_ms : last_ttl_ms(lease);

	/*
	 * The holder is back in the fleet.  A retry proves no such thing: it may be
	 * an old call that was held up until after the holder left.
	 */
	if (row->claim.until_ms == FOREVER_MS && retried == NULL)
		row->claim.until_ms = row->from_ms;
	if (petition->forever)
		row->claim.until_ms = FOREVER_MS;

	if (token_is_set(&petition->next_token))
		row->token_hash = petition->next_token;
	row->renewed_ms = book->now_ms;
	extend(book, petition->clock_ms, ttl_ms, row);
	return ruling;
}

/*
 * No holder's clock vouches for ours here, so a release must not set a time
 * ahead.  It leaves the hold, and the signs of a restore, to the next call.
 */
Ruling
grant_release(const Book *book, const Petition *petition)
{
	Ruling ruling = {.finding = FINDING_GRANTED};
	ClaimRow *row = &ruling.row;
	const ClaimRow *lease = find_by_token(book, &petition->token);

	if (lease == NULL)
		return (Ruling){.finding = FINDING_UNKNOWN_TOKEN};

	*row = *lease;
	if (petition->last_id >= 0)
	{
		const Layout *layout = &row->layout;
		int64_t tick = layout_split(layout, petition->last_id).tick;
		int64_t used_ms = layout_tick_start_ms(
			layout, MIN(tick, layout_last_tick(layout)) + 1);

		/* Not below its start, which is all that is left of earlier leases. */
		row->claim.until_ms =
			MIN(row->claim.until_ms, MAX(used_ms, row->from_ms));
	}
	row->token_hash = (Token){{0}};
	row->expires_ms = MIN(book->now_ms, row->claim.until_ms);
	return ruling;
}

ClaimRow
grant_hold(const Book *book, const Layout *layout, int64_t until_ms)
{
	return (ClaimRow){
		.kind = KIND_HOLD,
		.claim = {.machine_id = NO_MACHINE_ID, .until_ms = until_ms},
		.name = "coordinator",
		.layout = *layout,
		.from_ms = MIN(book->now_ms, until_ms),
		.expires_ms = until_ms,
		.coordinator_id = book->coordinator_id};
}
