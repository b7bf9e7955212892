/*
 * lease_oracle.h
 *	  Every lease that was ever granted, whatever the coordinator remembers.
 */
#ifndef IDGEN_SIM_LEASE_ORACLE_H
#define IDGEN_SIM_LEASE_ORACLE_H

#include "coordinator.h"

typedef struct TrueLease
{
	struct TrueLease *earlier; /* on its machine ID */
	int64_t from_ms;
	int64_t until_ms;
	int64_t stamped_until_ms; /* past the start of its last ID's tick */
	int first_change;
	int last_change;
	bool is_from_stray;
	bool was_for_good;
	Caller reserver; /* who made it so */

	/* Has a restore forgotten it?  Was that a restore with no hold? */
	bool is_forgotten;
	bool is_unguarded;
	int64_t forgotten_until_ms;
} TrueLease;

extern void lease_oracle_reset(void);

/* Checks a row that is about to be stored, and returns its lease. */
extern TrueLease *lease_oracle_check_row(Table *table, const Call *call,
										 const LeaseRow *row);

/* Notes that the coordinator goes back to this table. */
extern void lease_oracle_forget(const Table *backup, bool with_hold);

#endif
