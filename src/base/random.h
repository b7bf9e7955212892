/*
 * random.h
 *	  Unpredictable bytes, cheap enough to draw for every row.
 */
#ifndef IDGEN_RANDOM_H
#define IDGEN_RANDOM_H

extern void random_init(void);

/* Only for use in a transaction, whose end discards the pool. */
extern void random_fill(void *buffer, size_t length);

#endif
