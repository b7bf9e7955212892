/*
 * past_ids.h
 *	  The rule that gives IDs to past times, each once, from a few counters.
 *
 * These IDs have the reserved machine ID, so only their sequence numbers can
 * tell two of one tick apart.  A counter for each tick would be a record of
 * each row.  So the lower half of the numbers is split into "tiers", in which
 * many ticks share a counter: 2^30 ticks in tier 1, a quarter as many in tier
 * 2, and so on.  The last tier is the upper half, with a counter for each tick.
 * A counter's ticks and numbers are its "block", and no two blocks overlap.
 *
 * Whoever raises a counter owns those numbers in every tick of the block.  So
 * times that come in order need one number between them, however many they are,
 * and a narrower block is begun only when a wider one is used up.
 *
 * Tier 0 is never given out.  Version 0.1.0 numbered each tick's backfilled IDs
 * from 0 and kept no record, so it may have used those numbers anywhere.
 *
 * Pure C.
 */
#ifndef IDGEN_MIGRATE_PAST_IDS_H
#define IDGEN_MIGRATE_PAST_IDS_H

#include "snowflake/layout.h"

/* The counters that are stored depend on this. */
#define MAX_SHARED_TIERS 16

/*
 * A counter is named by the first ID of its block, and starts at 0.  A write
 * follows a read of that counter, and nobody else may write in between.
 */
typedef struct PastCounters
{
	int64_t (*read)(void *store, int64_t first_id);
	void (*write)(void *store, int64_t first_id, int64_t used);
	void *store;
} PastCounters;

/* The sequence numbers from "first" to before "end", in a block's ticks. */
typedef struct PastBlock
{
	int64_t first_tick;
	int64_t last_tick;
	int64_t first;
	int64_t end;
} PastBlock;

/* One caller's state.  To drop it wastes numbers, and does no other harm. */
typedef struct PastIds
{
	Layout layout;
	PastCounters counters;
	int last_tier;
	int64_t share; /* how many numbers each earlier tier has */

	int64_t asked_tick;
	int64_t ties; /* how often that tick has been asked for again */

	/* The lowest ID that may come next.  It never descends over "owned". */
	int64_t tick;
	int64_t number;
	PastBlock owned[MAX_SHARED_TIERS + 1];

	PastBlock noted[MAX_SHARED_TIERS + 1]; /* known to be counted as used */
} PastIds;

extern PastIds past_ids_begin(const Layout *layout, PastCounters counters);

/*
 * Gives an ID of the tick, or of a later one if that is full.  While the ticks
 * do not descend, the IDs ascend.  Returns NO_ID, with the tick that it needs
 * in ids->tick, if that comes after last_tick.
 */
extern int64_t past_ids_next(PastIds *ids, int64_t tick, int64_t last_tick);

/*
 * Counts an ID as used, so that no caller who begins later gets it.  It takes
 * any number, and passes over those that past_ids_next() cannot give by
 * last_tick.
 */
extern void past_ids_note(PastIds *ids, int64_t id, int64_t last_tick);

/* Drops all that we know of the counters.  The IDs still ascend. */
extern void past_ids_forget(PastIds *ids);

#endif
