/*
 * check.h
 *	  What the unit tests of the core share.
 */
#ifndef IDGEN_CHECK_H
#define IDGEN_CHECK_H

#include <stddef.h>

#include "core/layout.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define CHECK(condition) CHECK_EQUAL(!!(condition), 1)
#define CHECK_EQUAL(got, want)                                                 \
	check_equal(__FILE__, __LINE__, #got, (int64_t) (got), (int64_t) (want))
#define CHECK_TEXT(got, want) check_text(__FILE__, __LINE__, got, want)

extern void check_equal(const char *file, int line, const char *what,
						int64_t got, int64_t want);
extern void check_text(const char *file, int line, const char *got,
					   const char *want);

/* An Allocator whose memory lasts until the program ends. */
extern void *test_allocate(size_t size);
extern Layout layout_of(const char *text);

extern void test_layout(void);
extern void test_rule(void);
extern void test_record(void);
extern void test_decision(void);

#endif
