/*
 * arena.c
 *	  Keeps a thread's allocations in a list, to free them together.
 */
#include <stdlib.h>

#include "cli/arena.h"
#include "cli/log.h"

typedef struct Chunk
{
	struct Chunk *previous;
	max_align_t data[];
} Chunk;

static _Thread_local Chunk *last_chunk;

void *
arena_allocate(size_t size)
{
	Chunk *chunk = calloc(1, sizeof(Chunk) + size);

	if (chunk == NULL)
		log_fatal(NULL, NULL, "out of memory");
	chunk->previous = last_chunk;
	last_chunk = chunk;
	return chunk->data;
}

void
arena_reset(void)
{
	while (last_chunk != NULL)
	{
		Chunk *chunk = last_chunk;

		last_chunk = chunk->previous;
		free(chunk);
	}
}
