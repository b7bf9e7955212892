/*
 * events.h
 *	  What can happen in a world without a coordinator.
 */
#ifndef IDGEN_SIM_EVENTS_H
#define IDGEN_SIM_EVENTS_H

/* Sets up the first server, and gives this world its own mix of faults. */
extern void events_begin(void);

#endif
