/*
 * refusals.h
 *	  Counts the calls for an ID that fail, and stops the program at one that
 *	  should have succeeded.
 */
#ifndef IDGEN_SIM_REFUSALS_H
#define IDGEN_SIM_REFUSALS_H

#include "world.h"

typedef enum Refusal
{
	REFUSAL_PIN_HELD,
	REFUSAL_LAYOUT_CHANGED,
	REFUSAL_NO_LEASE,
	REFUSAL_LEASE_ENDED,
	REFUSAL_WRITE_FAILED,
	REFUSAL_STANDBY,

	/* These have no safe alternative. */
	REFUSAL_SETTINGS,
	REFUSAL_FILE_LOST,
	REFUSAL_FILE_DAMAGED,
	REFUSAL_CLOCK_OUTSIDE,
	REFUSAL_TICKS_USED_UP,
	REFUSAL_GIVEN_ID,
	REFUSAL_NONE_FREE,

	/* Only with idgen.on_clock_behind = refuse. */
	REFUSAL_CLOCK_BEHIND,
	REFUSAL_COUNT
} Refusal;

extern const char *const refusal_names[REFUSAL_COUNT];

extern void judge_choice(Server *server, const Session *session,
						 const Choice *choice);
extern void judge_damage(const Server *server);

/* Any step, for it also checks the length of a wait. */
extern void judge_step(const Server *server, const IdRequest *request,
					   const Step *step);

/* The simulated disk has failed, so there is nothing to judge. */
extern void count_failed_write(void);

#endif
