/*
 * grab.h
 *	  Taking IDs from the open tick with no lock, on a simulated server.
 */
#ifndef IDGEN_SIM_GRAB_H
#define IDGEN_SIM_GRAB_H

#include "world.h"

typedef enum GrabResult
{
	GRAB_PAUSED,
	GRAB_TAKEN, /* grab->run */
	GRAB_FAILED
} GrabResult;

extern Grab grab_begin(const Server *server, uint64_t generation,
					   int64_t count);

/* Runs to the end, or if it may, to a point where a process can be held up. */
extern GrabResult grab_continue(Server *server, Grab *grab, bool may_pause);

/* These two are done under the lock. */
extern void tick_close(Server *server);
extern void tick_open(Server *server);

#endif
