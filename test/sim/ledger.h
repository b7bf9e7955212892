/*
 * ledger.h
 *	  The checks of IDs and horizons that hold in any world.
 */
#ifndef IDGEN_SIM_LEDGER_H
#define IDGEN_SIM_LEDGER_H

#include "refusals.h"

/* Over all worlds of one kind. */
typedef struct Tally
{
	int64_t worlds;
	int64_t steps;
	int64_t ids;
	int64_t machine_ids_taken;
	int64_t excused_repeats;
	int64_t worlds_with_repeats;
	int64_t early_ticks;
	int64_t reuses;			  /* of a machine ID that another holder has had */
	int64_t early_take_overs; /* with the clock behind the old holder's IDs */
	int64_t scenarios;		  /* of leap.c, or steps back in recovery.c */
	int64_t refusals[REFUSAL_COUNT];
} Tally;

/* May these two issuers have issued one ID?  The oracle numbers them. */
typedef bool (*Excuse)(int earlier, int later);

extern Tally *tally;

/* Begins a world, which counts towards this tally. */
extern void ledger_reset(Tally *world_tally);

extern void ledger_enter(const Server *server, const Run *run,
						 int64_t id_before, int issuer, Excuse is_excused);

extern void check_run(const Server *server, const Run *run, int64_t after_id);

/* Does the generator run, with a horizon above its floor? */
extern bool can_issue(const Server *server);

/*
 * Fails if the generator's horizon is past the one on disk.  Needs can_issue().
 */
extern void check_horizon(const Server *server);

static inline int64_t
last_of_run(const Run *run)
{
	return run->first_id + (run->count - 1) * run->stride;
}

static inline int64_t
floor_tick_of(const Generator *generator)
{
	return generator->floor >> generator->layout.sequence_bits;
}

#endif
