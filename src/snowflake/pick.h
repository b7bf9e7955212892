/*
 * pick.h
 *	  Picks a machine ID for an automatic server that cannot keep its own.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_PICK_H
#define IDGEN_SNOWFLAKE_PICK_H

#include "snowflake/machine_id.h"

/* How many of choice->allowed have no claim. */
extern int32_t count_free_machine_ids(Claims claims, const Choice *choice);

/*
 * Returns one of choice->allowed, or NO_MACHINE_ID if each is too likely to be
 * in use.  It is never the file's current one.  If the choice gives up the
 * order of IDs, it is one whose known use has ended by now.
 */
extern int32_t pick_machine_id(const ServerFacts *facts, const StateFile *file,
							   const Choice *choice);

#endif
