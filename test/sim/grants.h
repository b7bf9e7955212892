/*
 * grants.h
 *	  Every lease that was ever granted, whatever the coordinator remembers.
 */
#ifndef IDGEN_SIM_GRANTS_H
#define IDGEN_SIM_GRANTS_H

#include "coordinator.h"

typedef struct Grant
{
	struct Grant *earlier; /* on its machine ID */
	int64_t from_ms;
	int64_t until_ms;
	int64_t stamped_until_ms; /* past the start of its last ID's tick */
	int first_ruling;
	int last_ruling;
	bool is_from_stray;
	bool was_for_good;
	Caller reserver; /* who made it so */

	/* By a restore, and by one with no hold. */
	bool is_forgotten;
	bool is_unguarded;
	int64_t forgotten_until_ms;
} Grant;

extern void grants_reset(void);

/* Checks a row that is about to be stored, and returns its grant. */
extern Grant *grants_judge(Table *table, const Call *call, const ClaimRow *row);

/* Notes that the coordinator goes back to this table. */
extern void grants_forget(const Table *backup, bool with_hold);

#endif
