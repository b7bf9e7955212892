/*
 * arena.h
 *	  An Allocator for the code that we share with the server, which frees
 *	  nothing.  Each thread has an arena of its own.
 */
#ifndef IDGEN_CLI_ARENA_H
#define IDGEN_CLI_ARENA_H

#include "util/allocator.h"

/* Ends the program if there is no memory, so it is not for requests. */
extern void *arena_allocate(size_t size);

/* Frees all that this thread has allocated. */
extern void arena_reset(void);

#endif
