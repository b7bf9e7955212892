/*
 * random.h
 *	  Unpredictable bytes, cheap enough to draw for every row.
 */
#ifndef IDGEN_RANDOM_H
#define IDGEN_RANDOM_H

extern void random_init(void);

/* Only for use in a transaction, whose end discards the pool. */
extern void random_fill(void *buffer, size_t length);

/* For a process with no transactions, whose pool a clone would share. */
extern void random_fill_unpooled(void *buffer, size_t length);

#endif
