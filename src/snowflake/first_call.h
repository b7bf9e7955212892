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
extern void window_describe(const Generator *generator, Situation *situation);

/* Starts the window that a decision grants. */
extern void window_open(Generator *generator, const Situation *situation,
						const Decision *decision);

/* Lets an open window grow with its lease.  Flush the record first. */
extern void window_extend(Generator *generator, const Lease *lease);

/* Must the file or the window change before the decision holds? */
extern bool window_must_change(const Generator *generator, bool is_open,
							   const Situation *situation,
							   const Decision *decision);

/*
 * Moves the record's horizon to a new ceiling; flush it before raising that.
 * Returns false if the record no longer describes this window.
 */
extern bool window_record_ceiling(const Generator *generator,
								  int64_t ceiling_tick, const Holder *self,
								  Record *record);

#endif
