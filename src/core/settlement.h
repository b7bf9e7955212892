/*
 * settlement.h
 *	  What follows once the decision table has granted a machine ID.
 */
#ifndef IDGEN_CORE_SETTLEMENT_H
#define IDGEN_CORE_SETTLEMENT_H

#include "decision.h"

/* Sets the horizon of the machine ID last stamped to the end of its IDs. */
extern void settlement_note_last_use(const Situation *situation,
									 Record *record);

/* Updates the record, and fills in the decision's floor and rows. */
extern void settlement_make(const Situation *situation, Record *record,
							bool with_leases, Decision *decision);

#endif
