/*
 * claims.h
 *	  A claim is a record that a holder has used a machine ID.  Claims are kept
 *	  in the state file and in idgen_leases.  These functions tell which ones
 *	  still count.
 *
 * Claims are only ever added, and they travel in dumps and copies, so neither
 * their order nor a clock can rank them.  Instead, a holder that takes a
 * machine ID over makes a claim which names the holder that it displaces.  A
 * claim stops counting when it has been displaced, or when it has ended.
 *
 * A claim that has an end and displaces nobody is a "floor claim".  It only
 * sets the earliest time for new IDs on its machine ID.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_CLAIMS_H
#define IDGEN_SNOWFLAKE_CLAIMS_H

#include "snowflake/holder.h"
#include "snowflake/layout.h"
#include "util/allocator.h"

#define FOREVER_MS INT64_MAX

typedef struct Claim
{
	int32_t machine_id;

	/*
	 * Higher than in any claim on this machine ID that the holder knew of.  If
	 * two holders have displaced each other, the higher term is the later.
	 */
	int32_t term;
	Holder holder;
	Holder displaces; /* or nobody */
	int64_t until_ms; /* FOREVER_MS, but for a lease or a floor claim */
	bool leased;	  /* the holder had the machine ID from a coordinator */
} Claim;

typedef struct Claims
{
	Claim *items;
	int count;
} Claims;

/*
 * Like holder_match(), but a claim may name a stand-in from
 * holder_from_digest().  Another server makes such a claim, and a copy of its
 * state file can bring it to the very server that it stands for.  There it must
 * count as a predecessor's, and not as a stranger's.
 */
static inline HolderMatch
claim_holder_match(const Holder *self, const Holder *named)
{
	uint32_t digest = holder_digest(named);

	if (digest != 0 && named->server == digest &&
		!holder_digest_is_other(self, digest))
		return HOLDER_PREDECESSOR;
	return holder_match(self, named);
}

static inline int32_t
term_after(int32_t term)
{
	return term < INT32_MAX ? term + 1 : term;
}

/*
 * Sorts by machine ID and then by falling term, and drops duplicates.  Of the
 * floor claims on a machine ID, it keeps just the latest.
 */
extern void claims_normalize(Claims *claims);

/* Adds to a normalized list.  Returns whether any claim was new. */
extern bool claims_merge(Claims *claims, Claims more, Allocator allocate);

/* The part of a normalized list that is about one machine ID. */
extern Claims claims_on(Claims claims, int32_t machine_id);

/* Would merging the claim into this normalized list change nothing? */
extern bool claims_cover(Claims claims, const Claim *claim);

/* The next five take the claims on one machine ID, from claims_on(). */

/* Of one holder or of any, or -1 if there is no such claim. */
extern int32_t claims_highest_term(Claims claims, const Holder *holder_or_null);

/*
 * Returns a claim of another holder that still counts, or NULL.  It returns a
 * predecessor's only if there is no other.
 */
extern const Claim *claims_conflict(Claims claims, const Holder *self,
									int64_t now_ms, Allocator allocate);

/*
 * Returns the claim of a server that may be using the machine ID without a
 * lease, or NULL.  A coordinator keeps only leases apart, so a lease must avoid
 * these.  Our own claims are ignored, and with HOLDER_PREDECESSOR our
 * predecessors' too.
 */
extern const Claim *claims_embedded_conflict(Claims claims, const Holder *self,
											 HolderMatch ignored);

/* Is the holder's latest claim one under a coordinator? */
extern bool claims_show_leased(Claims claims, const Holder *holder);

/*
 * Returns the claims to add so that the list has "own", and shows every other
 * holder as displaced.  The result has room for one claim even if it is empty.
 */
extern Claims claims_needed(Claims claims, const Claim *own, int64_t now_ms,
							Allocator allocate);

typedef enum RowKind
{
	/* A server writes these into each database that it makes keys for. */
	KIND_EMBEDDED,
	KIND_MEMBER, /* its machine ID comes from a coordinator */

	/* A coordinator writes these. */
	KIND_LEASE,

	/*
	 * Blocks new leases until any that a restored coordinator has lost track of
	 * have run out.
	 */
	KIND_HOLD
} RowKind;

/* A row of idgen_leases. */
typedef struct ClaimRow
{
	Claim claim;
	Layout layout;

	/* Counts the database's changes of layout, so the highest is current. */
	int32_t layout_term;

	const char *label; /* or NULL */
	RowKind kind;
	const char *name; /* the text of claim.holder */
	int64_t from_ms;
	bool is_untrusted; /* see untrusted.h */
} ClaimRow;

typedef struct ClaimRows
{
	ClaimRow *items;
	int count;
} ClaimRows;

/* The latest time at which the row shows its machine ID in use. */
static inline int64_t
row_last_seen_ms(const ClaimRow *row, int64_t now_ms)
{
	bool is_lent = row->kind == KIND_LEASE && row->claim.until_ms > now_ms;

	return is_lent ? FOREVER_MS : row->from_ms;
}

/* Copies the rows whose machine IDs lie in a range. */
extern ClaimRows claim_rows_within(ClaimRows all, MachineRange range,
								   Allocator allocate);

static inline ClaimRows
claim_rows_on(ClaimRows all, int32_t machine_id, Allocator allocate)
{
	return claim_rows_within(all, (MachineRange){machine_id, machine_id},
							 allocate);
}

/*
 * The trusted rows' claims, normalized.  A coordinator's leases are left out
 * unless asked for.
 */
extern Claims claim_rows_claims(ClaimRows rows, bool with_leases,
								Allocator allocate);

/* Like claims_merge() with those claims. */
extern bool claim_rows_merge(Claims *claims, ClaimRows rows, bool with_leases,
							 Allocator allocate);

#endif
