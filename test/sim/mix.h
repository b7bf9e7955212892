/*
 * mix.h
 *	  Picks what happens next from a table of events.
 */
#ifndef IDGEN_SIM_MIX_H
#define IDGEN_SIM_MIX_H

#include "world.h"

typedef enum Needs
{
	ANY_SERVER,
	A_RUNNING_SERVER, /* and not frozen */
	A_RUNNING_PRIMARY,
	A_STANDBY
} Needs;

typedef struct Event
{
	const char *name;
	void (*happen)(Server *server);
	Needs needs;
	int weight;
	bool is_fault;
} Event;

/* Gives this world its own mix of the faults. */
extern void mix_choose(const Event *table, size_t count);

extern void mix_step(void);

#endif
