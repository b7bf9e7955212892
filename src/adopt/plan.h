/*
 * plan.h
 *	  All that an adoption will do, worked out before any of it is done.
 */
#ifndef IDGEN_ADOPT_PLAN_H
#define IDGEN_ADOPT_PLAN_H

#include "adopt/catalog.h"

/* In the order in which they run. */
typedef enum Stage
{
	STAGE_DROP,
	STAGE_WIDEN,
	STAGE_CREATE,
	STAGE_RESTORE,
	STAGE_ANALYZE,
	STAGE_COUNT
} Stage;

typedef struct Adoption
{
	List *locks; /* OIDs; NIL if there is nothing to do */
	List *statements[STAGE_COUNT];
	List *created; /* what each statement of STAGE_CREATE makes */
	List *partition_indexes;
	List *warnings;
} Adoption;

/* Changes nothing.  Raises an error if the adoption could not succeed. */
extern Adoption *adoption_plan(const Target *target);

/* Raises one error that lists them all, unless there are none. */
extern void raise_if_obstacles(const Target *target, const List *obstacles);

#endif
