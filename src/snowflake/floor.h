/*
 * floor.h
 *	  The earliest time for new IDs, as choose_machine_id() works it out.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_FLOOR_H
#define IDGEN_SNOWFLAKE_FLOOR_H

#include "snowflake/machine_id.h"

/* The day's rule, for an embedded server that has yet to choose. */
extern bool floor_should_return_to_clock(const ServerFacts *facts,
										 const StateFile *file);

/*
 * Sets the floor of a choice that has succeeded above this server's IDs and
 * those in the database, unless it gives up their order.  Call it before the
 * file has the new machine ID.
 */
extern void floor_keep_order(const ServerFacts *facts, StateFile *file,
							 Choice *choice);

/* Then raises that floor above all known use of the machine ID. */
extern void floor_keep_unique(const ServerFacts *facts, StateFile *file,
							  Choice *choice);

/* Keeps the machine ID's IDs at or after a time for good. */
extern void floor_add_claim(const ServerFacts *facts, StateFile *file,
							Choice *choice, int64_t floor_ms);

#endif
