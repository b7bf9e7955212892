/*
 * min_max.h
 *	  min() and max() of the type snowflake.
 */
#ifndef IDGEN_SNOWFLAKE_MIN_MAX_H
#define IDGEN_SNOWFLAKE_MIN_MAX_H

/* Call once, when the library is loaded. */
extern void min_max_init(void);

#endif
