/*
 * first_call.h
 *	  Keeps a running generator's window in step with the state record.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_FIRST_CALL_H
#define IDGEN_SNOWFLAKE_FIRST_CALL_H

#include "snowflake/generator.h"
#include "snowflake/machine_id.h"

/* Tells the decision table what the generator remembers, open or closed. */
extern void facts_note_generator(const Generator *generator,
								 ServerFacts *facts);

/* Starts the window that a decision grants. */
extern void generator_start_chosen(Generator *generator,
								   const ServerFacts *facts,
								   const Choice *choice);

/* Lets an open window grow with its lease.  Flush the record first. */
extern void generator_follow_lease(Generator *generator, const Lease *lease);

/* Must the file or the window change before the decision holds? */
extern bool choice_needs_change(const Generator *generator, bool is_open,
								const ServerFacts *facts, const Choice *choice);

/*
 * Moves the record's horizon to a new ceiling; flush it before raising that.
 * Returns false if the record no longer describes this window.
 */
extern bool state_file_raise_horizon(const Generator *generator,
									 int64_t horizon_tick, const Holder *self,
									 StateFile *file);

#endif
