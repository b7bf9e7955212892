/*
 * allocator.h
 *	  How the core gets memory: from the caller, who also frees all of it.
 *
 * Pure C.
 */
#ifndef IDGEN_UTIL_ALLOCATOR_H
#define IDGEN_UTIL_ALLOCATOR_H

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

	if (count > 0)
		memcpy(copy, items, (size_t) count * item_size);
	return copy;
}

#endif
