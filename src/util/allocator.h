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
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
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

/* The server's psprintf(), for code that also runs outside a server. */
static inline __attribute__((format(__printf__, 2, 3))) char *
allocate_printf(Allocator allocate, const char *format, ...)
{
	va_list arguments;
	size_t size;
	char *text;

	va_start(arguments, format);
	size = (size_t) vsnprintf(NULL, 0, format, arguments) + 1;
	va_end(arguments);

	text = allocate(size);
	va_start(arguments, format);
	(void) vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

#endif
