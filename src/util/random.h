/*
 * random.h
 *	  Unpredictable bytes, cheap enough to draw for every row.
 */
#ifndef IDGEN_UTIL_RANDOM_H
#define IDGEN_UTIL_RANDOM_H

#define RANDOM_POOL_SIZE 16384

/*
 * Private to random.c and the inline functions below.  It is in the header so
 * that a draw of a constant length compiles to a few moves.
 */
typedef struct RandomPool
{
	size_t available; /* this many leading bytes are unused */
	uint8 bytes[RANDOM_POOL_SIZE];
} RandomPool;

extern RandomPool random_pool;

/* Call once, when the library is loaded. */
extern void random_init(void);

/* The two halves of random_fill().  Call that instead. */
extern void random_fill_with_refills(void *buffer, size_t length);

static inline void
random_take_available(void *buffer, size_t length)
{
	uint8 *taken = random_pool.bytes + (random_pool.available -= length);

	memcpy(buffer, taken, length);
	memset(taken, 0, length);
}

/*
 * Fills the buffer from the pool.  Call it only inside a transaction, because
 * only a transaction's end wipes the pool.
 */
static inline void
random_fill(void *buffer, size_t length)
{
	if (likely(length <= random_pool.available))
		random_take_available(buffer, length);
	else
		random_fill_with_refills(buffer, length);
}

/* Asks the kernel each time, and so is safe outside a transaction. */
extern void random_fill_unpooled(void *buffer, size_t length);

#endif
