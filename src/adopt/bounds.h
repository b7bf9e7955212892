/*
 * bounds.h
 *	  Finds the checks and partition bounds that were made for small IDs.
 */
#ifndef IDGEN_ADOPT_BOUNDS_H
#define IDGEN_ADOPT_BOUNDS_H

#include "access/attnum.h"
#include "nodes/pg_list.h"
#include "utils/relcache.h"

/* Says, in a string for each cause, why the column would reject the ID. */
extern List *bounds_rejecting(Relation table, AttrNumber column, int64 id);

/* Would a row with the ID go to the table's default partition? */
extern bool bounds_leave_to_default(Relation table, AttrNumber column,
									int64 id);

#endif
