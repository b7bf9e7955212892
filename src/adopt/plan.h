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

/*
 * Changes nothing.  Raises an error if the adoption could not succeed.  The
 * warnings are slow to find, so it keeps those of an earlier plan, if it is
 * given one for the same relations.
 */
extern Adoption *adoption_plan(const Target *target, const Adoption *earlier);

#endif
