/*
 * coordinator.h
 *	  A simulated coordinator, and what src/lease/calls.c makes of its answers.
 */
#ifndef IDGEN_SIM_COORDINATOR_H
#define IDGEN_SIM_COORDINATOR_H

#include "world.h"

/* How far a holder's clock may be off: see idgen_catalog.checked_clock(). */
#define MAX_CLOCK_SKEW_MS 3900000

/* A row of idgen_catalog.leases.  The last two times are the coordinator's. */
typedef struct LeaseRow
{
	Claim claim;
	Layout layout;
	const char *name;
	int64_t from_ms;
	Token token; /* none once released */
	uint64_t coordinator_id;
	int64_t renewed_ms;
	int64_t expires_ms;
} LeaseRow;

/* Assigning one makes a backup. */
typedef struct Table
{
	LeaseRow leases[MACHINE_ID_COUNT]; /* those that have a name */
	LeaseRow hold;

	/* The oracle's. */
	struct TrueLease *true_leases[MACHINE_ID_COUNT];
	int last_change;
} Table;

typedef struct Coordinator
{
	bool is_down;
	int64_t clock_offset_us;
	uint64_t coordinator_id;
	int64_t opened_ms; /* or 0 before the first call */
	Table table;
} Coordinator;

extern Coordinator coordinator;

static inline int64_t
coordinator_clock_ms(void)
{
	return (world.now_us + coordinator.clock_offset_us) / 1000;
}

/* Puts another server in charge, with this table. */
extern void coordinator_replace(const Table *table);

extern void coordinator_hold(int64_t duration_ms);

/* Handles the call's request, and fills in its result and reply. */
extern void coordinator_reply(Call *call);

#endif
