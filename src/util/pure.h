/*
 * pure.h
 *	  For files that lack the server's Min(), Max() and lengthof().
 *	  Include it only from .c files: system headers define these names too.
 *
 * Pure C.
 */
#ifndef IDGEN_UTIL_PURE_H
#define IDGEN_UTIL_PURE_H

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define LENGTH_OF(array) ((int) (sizeof(array) / sizeof((array)[0])))

/* For qsort(), where a subtraction could overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
