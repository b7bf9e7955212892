/*
 * lease_row.c
 *	  Picks out rows of idgen_leases, and their claims.
 */
#include "lease_row.h"

static bool
counts(const LeaseRow *row, bool with_leases)
{
	return with_leases || row->kind != KIND_LEASE;
}

LeaseRows
lease_rows_within(LeaseRows all, MachineRange range, Allocator allocate)
{
	LeaseRows rows = {0};
	size_t count = 0;

	for (int i = 0; i < all.count; i++)
		count += range_has(range, all.items[i].claim.machine_id);
	rows.items = allocate(count * sizeof(LeaseRow));
	for (int i = 0; i < all.count; i++)
	{
		if (range_has(range, all.items[i].claim.machine_id))
			rows.items[rows.count++] = all.items[i];
	}
	return rows;
}

Claims
lease_rows_claims(LeaseRows rows, bool with_leases, Allocator allocate)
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

/* Each new session comes here, so only what is new is copied and sorted. */
bool
lease_rows_merge(Claims *claims, LeaseRows rows, bool with_leases,
				 Allocator allocate)
{
	Claims more = {0};

	for (int i = 0; i < rows.count; i++)
	{
		const LeaseRow *row = &rows.items[i];

		if (!counts(row, with_leases) || claims_cover(*claims, &row->claim))
			continue;
		if (more.count == 0)
			more.items = allocate((size_t) (rows.count - i) * sizeof(Claim));
		more.items[more.count++] = row->claim;
	}
	return more.count > 0 && claims_merge(claims, more, allocate);
}
