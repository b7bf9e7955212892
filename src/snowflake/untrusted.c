/*
 * untrusted.c
 *	  Applies the rules of untrusted.h.  This can run while all sessions wait,
 *	  so its work is bounded however the rows were made.
 *
 * Pure C.
 */
#include "snowflake/untrusted.h"
#include "util/pure.h"

/*
 * The most untrusted claims that count on one machine ID.  The latest holders
 * have displaced those before them.
 */
#define MAX_CLAIMS 16

/* Leaves room for later holders to outrank an admitted one. */
#define MAX_ADMITTED_TERM (INT32_MAX / 2)

/* The latest untrusted claims together with the file's, normalized. */
static Claims
all_claims_on(const ServerFacts *facts, const StateFile *file,
			  int32_t machine_id)
{
	ClaimRows rows = claim_rows_on(facts->rows, machine_id, facts->allocate);
	Claims claims = {facts->allocate((size_t) rows.count * sizeof(Claim)), 0};

	for (int i = 0; i < rows.count; i++)
	{
		if (rows.items[i].is_untrusted)
			claims.items[claims.count++] = rows.items[i].claim;
	}
	claims_normalize(&claims);
	claims.count = MIN(claims.count, MAX_CLAIMS);

	(void) claims_merge(&claims, claims_on(file->claims, machine_id),
						facts->allocate);
	if (record_has_machine_id(&facts->untrusted_record, machine_id))
		(void) record_merge_holder(&facts->untrusted_record, &facts->self,
								   &claims, facts->allocate);
	return claims;
}

const Claim *
untrusted_conflict(const ServerFacts *facts, const StateFile *file,
				   int32_t machine_id, bool has_lease, HolderMatch ignored)
{
	const Holder *self = &facts->self;
	Claims claims = all_claims_on(facts, file, machine_id);
	const Claim *conflict;

	if (untrusted_last_seen_ms(facts, machine_id) == 0)
		return NULL;
	if (has_lease)
		return claims_embedded_conflict(claims, self, ignored);

	conflict = claims_conflict(claims, self, facts->now_ms, facts->allocate);
	return conflict != NULL &&
				   claim_holder_match(self, &conflict->holder) > ignored
			   ? conflict
			   : NULL;
}

/* The file has a horizon for each machine ID that we have had. */
bool
untrusted_moves_us(const ServerFacts *facts, const StateFile *file)
{
	for (int i = 0; i < file->horizon_count; i++)
	{
		if (file->horizons[i].machine_id != file->machine_id &&
			holder_equal(&file->horizons[i].holder, &facts->self))
			return false;
	}
	return untrusted_conflict(facts, file, file->machine_id, false,
							  HOLDER_SELF) != NULL;
}

int64_t
untrusted_last_seen_ms(const ServerFacts *facts, int32_t machine_id)
{
	int64_t seen_ms = 0;

	if (record_has_machine_id(&facts->untrusted_record, machine_id))
		return FOREVER_MS;
	for (int i = 0; i < facts->rows.count; i++)
	{
		const ClaimRow *row = &facts->rows.items[i];

		if (row->is_untrusted && row->claim.machine_id == machine_id)
			seen_ms =
				MAX(seen_ms, MAX(row_last_seen_ms(row, facts->now_ms), 1));
	}
	return seen_ms;
}

/* A claim that has an end needs no displacing: it refuses until then. */
void
untrusted_admit(const ServerFacts *facts, StateFile *file, int32_t machine_id)
{
	Claims claims = all_claims_on(facts, file, machine_id);
	int count = 0;

	for (int i = 0; i < claims.count; i++)
	{
		Claim claim = claims.items[i];

		if (claim.until_ms != FOREVER_MS ||
			claims_cover(file->claims, &claim) ||
			holder_equal(&claim.holder, &facts->self))
			continue;
		claim.term = MIN(claim.term, MAX_ADMITTED_TERM);
		claim.displaces = (Holder){0};
		claims.items[count++] = claim;
	}
	claims.count = count;
	(void) claims_merge(&file->claims, claims, facts->allocate);
}

bool
untrusted_horizon_is_ahead(const ServerFacts *facts, const Choice *choice)
{
	const DatabaseRecord *record = &facts->untrusted_record;

	return record_has_machine_id(record, choice->machine_id) &&
		   !choice->in_fleet && !record_is_our_own(record, facts, choice) &&
		   record->horizon.until_ms > MAX(choice->floor_ms, facts->now_ms);
}
