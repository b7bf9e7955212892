/*
 * fleet_events.h
 *	  What can happen in a world with a coordinator.
 */
#ifndef IDGEN_SIM_FLEET_EVENTS_H
#define IDGEN_SIM_FLEET_EVENTS_H

#include "world.h"

/* Sets up the coordinator and the first server, and chooses the faults. */
extern void fleet_events_begin(void);

/* Calls idgen_switch_machine_id(). */
extern void switch_lease(Server *server);

/* Removes the state file, and with it all that keeps the order. */
extern void start_afresh(Server *server);

#endif
