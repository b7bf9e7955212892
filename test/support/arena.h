/*
 * arena.h
 *	  The Allocator that the tests give to the pure rules.
 */
#ifndef IDGEN_TEST_ARENA_H
#define IDGEN_TEST_ARENA_H

#include <stddef.h>

extern void *test_allocate(size_t size);

/* A copy with nothing after it, so that the sanitizer sees any overrun. */
extern void *test_copy(const void *bytes, size_t size);

extern void test_free_all(void);

#endif
