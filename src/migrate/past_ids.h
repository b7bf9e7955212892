/*
 * past_ids.h
 *	  The rule that gives IDs to past times: each gets the lowest ID of the
 *	  reserved machine ID that is not before its tick, not given and not taken.
 *
 * Pure C.
 */
#ifndef IDGEN_MIGRATE_PAST_IDS_H
#define IDGEN_MIGRATE_PAST_IDS_H

#include "snowflake/layout.h"

/* Gives the reserved machine ID's IDs in use, ascending, and then NO_ID. */
typedef int64_t (*TakenIds)(void *source);

typedef struct PastIds
{
	Layout layout;
	TakenIds next_taken;
	void *source;
	int64_t taken;	 /* the last that the source gave */
	IdFields fields; /* the lowest not yet given */
} PastIds;

extern PastIds past_ids_begin(const Layout *layout, TakenIds next_taken,
							  void *source);

/* Ticks must not descend.  Returns NO_ID once the layout has run out. */
extern int64_t past_ids_next(PastIds *ids, int64_t tick);

#endif
