/*
 * arena.h
 *	  An Allocator for the code that we share with the server, which never
 *	  frees, so arena_reset() frees for it.  Each thread has its own arena.
 */
#ifndef IDGEN_CLI_ARENA_H
#define IDGEN_CLI_ARENA_H

#include "util/allocator.h"

/* Ends the program if there is no memory, so it is not for requests. */
extern void *arena_allocate(size_t size);

/* Frees all that this thread has allocated. */
extern void arena_reset(void);

#endif
