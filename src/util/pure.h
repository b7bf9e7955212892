/*
 * pure.h
 *	  Comparing numbers, for the core's .c files.  The names are too common to
 *	  let other headers pass them on.
 *
 * Pure C.
 */
#ifndef IDGEN_UTIL_PURE_H
#define IDGEN_UTIL_PURE_H

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* For qsort(), where a subtraction could overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
