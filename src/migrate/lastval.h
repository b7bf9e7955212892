/*
 * lastval.h
 *	  Keeps a client from taking lastval() for the Snowflake key of its new row.
 */
#ifndef IDGEN_MIGRATE_LASTVAL_H
#define IDGEN_MIGRATE_LASTVAL_H

/* Call once, when the library is loaded. */
extern void lastval_init(void);

#endif
