/*
 * fast_path.h
 *	  Taking IDs from the open tick with no lock, on a simulated server.
 */
#ifndef IDGEN_SIM_FAST_PATH_H
#define IDGEN_SIM_FAST_PATH_H

#include "world.h"

typedef enum FastPathResult
{
	FAST_PATH_PAUSED,
	FAST_PATH_TAKEN, /* the IDs are in "run" */
	FAST_PATH_FAILED
} FastPathResult;

extern FastPath fast_path_begin(const Server *server, uint64_t generation,
								int64_t count);

/* Runs to the end, or if it may, to a point where a process can be held up. */
extern FastPathResult fast_path_continue(Server *server, FastPath *path,
										 bool may_pause);

/* These two are done under the lock. */
extern void tick_close(Server *server);
extern void tick_open(Server *server, const IdRequest *request,
					  const Step *step);

#endif
