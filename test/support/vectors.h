/*
 * vectors.h
 *	  Vector clocks in the tests' memory.
 */
#ifndef IDGEN_TEST_VECTORS_H
#define IDGEN_TEST_VECTORS_H

#include "clocks/vector_clock.h"
#include "support/arena.h"

static inline Vector
merge(Vector a, Vector b)
{
	uint8_t *bytes = test_allocate(a.size + b.size);
	int entry_count;

	return (Vector){bytes, vector_merge(a, b, bytes, &entry_count)};
}

#endif
