/*
 * headroom.h
 *	  Whether the next Snowflake is above the IDs that a column has.
 */
#ifndef IDGEN_ADOPT_HEADROOM_H
#define IDGEN_ADOPT_HEADROOM_H

#include "utils/relcache.h"

/* Returns a value that the next ID is not below, or raises an error. */
extern int64 headroom_check(Relation table, const char *column);

#endif
