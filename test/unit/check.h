/*
 * check.h
 *	  What the unit tests of the pure rules share.
 */
#ifndef IDGEN_CHECK_H
#define IDGEN_CHECK_H

#include "snowflake/generator.h"
#include "support/arena.h"
#include "support/dice.h"

#define CHECK(condition) CHECK_EQUAL(!!(condition), 1)
#define CHECK_EQUAL(got, want)                                                 \
	check_equal(__FILE__, __LINE__, #got, (int64_t) (got), (int64_t) (want))
#define CHECK_TEXT(got, want) check_text(__FILE__, __LINE__, got, want)

extern void check_equal(const char *file, int line, const char *what,
						int64_t got, int64_t want);
extern void check_text(const char *file, int line, const char *got,
					   const char *want);

extern Layout layout_of(const char *text);

/* A generator whose horizon is never in the way. */
extern Generator generator_of(const char *layout_text, int32_t machine_id,
							  int64_t floor_ms);

extern void test_layout(void);
extern void test_generator(void);
extern void test_running_ahead(void);
extern void test_clock_history(void);
extern void test_state_file(void);
extern void test_holder(void);
extern void test_stored(void);
extern void test_machine_id(void);
extern void test_pick(void);
extern void test_record(void);
extern void test_untrusted(void);
extern void test_first_call(void);
extern void test_claims(void);
extern void test_lease_request(void);
extern void test_leased(void);
extern void test_migration(void);
extern void test_schemes(void);
extern void test_block_cache(void);
extern void test_causality(void);

#endif
