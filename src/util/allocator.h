/*
 * allocator.h
 *	  How pure files get memory: from an allocator that the caller passes in.
 *	  They free nothing, so the caller must free it all, as with a memory
 *	  context.
 *
 * Pure C.
 */
#ifndef IDGEN_UTIL_ALLOCATOR_H
#define IDGEN_UTIL_ALLOCATOR_H

#include <assert.h>
#include <stddef.h>
#include <string.h>

/* Returns zeroed memory, or does not return.  palloc0 is one. */
typedef void *(*Allocator)(size_t size);

/* Returns a copy of an array, with room for "extra" more items. */
static inline void *
array_grow(Allocator allocate, const void *items, int count, int extra,
		   size_t item_size)
{
	void *copy = allocate(((size_t) count + (size_t) extra) * item_size);

	assert(count >= 0 && extra >= 0);
	if (count > 0)
		memcpy(copy, items, (size_t) count * item_size);
	return copy;
}

#endif
