/*
 * failure.h
 *	  Tells how to replay a seeded run, however it fails.
 */
#ifndef IDGEN_TEST_FAILURE_H
#define IDGEN_TEST_FAILURE_H

/* Sets the line that an abort, a crash or a sanitizer's report ends with. */
extern void on_failure_print(const char *format, ...)
	__attribute__((format(printf, 1, 2)));

#endif
