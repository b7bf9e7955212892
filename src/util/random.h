/*
 * random.h
 *	  Unpredictable bytes, cheap enough to draw for every row.
 */
#ifndef IDGEN_UTIL_RANDOM_H
#define IDGEN_UTIL_RANDOM_H

#define RANDOM_POOL_SIZE 4096

/* Here only so that a draw of a constant length compiles to a few moves. */
typedef struct RandomPool
{
	size_t available; /* at the start of the bytes */
	uint8 bytes[RANDOM_POOL_SIZE];
} RandomPool;

extern RandomPool random_pool;

extern void random_init(void);
extern void random_fill_with_refills(void *buffer, size_t length);

static inline void
random_take_available(void *buffer, size_t length)
{
	uint8 *taken = random_pool.bytes + (random_pool.available -= length);

	memcpy(buffer, taken, length);
	memset(taken, 0, length);
}

/* Only for use in a transaction, whose end discards the pool. */
static inline void
random_fill(void *buffer, size_t length)
{
	if (likely(length <= random_pool.available))
		random_take_available(buffer, length);
	else
		random_fill_with_refills(buffer, length);
}

/* For a process with no transactions, whose pool a clone would share. */
extern void random_fill_unpooled(void *buffer, size_t length);

#endif
