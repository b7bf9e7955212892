/*
 * claims.h
 *	  Who has claimed which machine ID, and whose claims still stand.
 *
 * Claims are only ever added, and they travel in dumps and copies, so neither
 * their order nor a clock can rank them.  A claim gives way only to one that
 * names its holder.
 */
#ifndef IDGEN_CORE_CLAIMS_H
#define IDGEN_CORE_CLAIMS_H

#include "allocator.h"
#include "holder.h"

#define FOREVER_MS INT64_MAX

typedef struct Claim
{
	int32_t machine_id;

	/* Above all that the holder knew of; ranks two that name each other. */
	int32_t term;
	Holder holder;
	Holder displaces; /* or nobody */
	int64_t until_ms;
	bool leased; /* a coordinator keeps this holder apart from its others */
} Claim;

typedef struct Claims
{
	Claim *items;
	int count;
} Claims;

static inline int32_t
term_after(int32_t term)
{
	return term < INT32_MAX ? term + 1 : term;
}

/* Sorts by machine ID, and drops duplicates and floors below another. */
extern void claims_normalize(Claims *claims);

/* Adds to a normalized list.  Returns whether any claim was new. */
extern bool claims_merge(Claims *claims, Claims more, Allocator allocate);

/* The part of a normalized list that is about one machine ID. */
extern Claims claims_on(Claims claims, int32_t machine_id);

/* If so, merging the claim into this normalized list would change nothing. */
extern bool claims_cover(Claims claims, const Claim *claim);

/* The rest take such a part.  The term is -1 if the holder has no claim. */
extern int32_t claims_highest_term(Claims claims, const Holder *holder_or_null);
extern const Claim *claims_rival(Claims claims, const Holder *self,
								 int64_t now_ms, Allocator allocate);
extern const Claim *claims_embedded_rival(Claims claims, const Holder *self,
										  Kinship tolerated);
extern bool claims_show_leased(Claims claims, const Holder *holder);
extern Claims claims_needed(Claims claims, const Claim *own, int64_t now_ms,
							Allocator allocate);

#endif
