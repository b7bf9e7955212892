/*
 * arena.c
 *	  One malloc for each request, so that the sanitizer sees every overrun.
 */
#include "arena.h"

#include <stdlib.h>
#include <string.h>

#define MAX_ALLOCATIONS (1 << 20)

static void *allocations[MAX_ALLOCATIONS];
static size_t allocation_count;

void *
test_allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (memory == NULL || allocation_count == MAX_ALLOCATIONS)
		abort();
	return allocations[allocation_count++] = memory;
}

void *
test_copy(const void *bytes, size_t size)
{
	return memcpy(test_allocate(size), bytes, size);
}

void
test_free_all(void)
{
	while (allocation_count > 0)
		free(allocations[--allocation_count]);
}
