/*
 * random.c
 *	  A pool of random bytes in each backend, filled by libsodium.
 *
 * Two processes with the same pool would make the same IDs.  A fork, or a
 * snapshot of a running machine, would copy it.  So it is filled only inside a
 * transaction and wiped when that ends: the postmaster and an idle backend have
 * no bytes to copy.
 */
#include "postgres.h"

#include <sodium.h>

#include "access/xact.h"

#include "util/fresh_random.h"
#include "util/random.h"

/* A transaction's unused bytes are wasted, so refills start small and grow. */
#define FIRST_REFILL_SIZE 16
#define REFILL_GROWTH	  4

RandomPool random_pool;

static size_t refill_size = FIRST_REFILL_SIZE;

static void
discard_pool(XactEvent event, void *arg)
{
	if (random_pool.available > 0)
		sodium_memzero(random_pool.bytes, random_pool.available);
	random_pool.available = 0;
	refill_size = FIRST_REFILL_SIZE;
}

void
random_init(void)
{
	if (sodium_init() < 0)
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("could not initialize libsodium"));
	RegisterXactCallback(discard_pool, NULL);
}

static void
refill(void)
{
	fresh_random_fill(random_pool.bytes, refill_size);
	random_pool.available = refill_size;
	refill_size = Min(refill_size * REFILL_GROWTH, RANDOM_POOL_SIZE);
}

void
random_fill_with_refills(void *buffer, size_t length)
{
	uint8 *out = buffer;

	while (length > 0)
	{
		size_t part;

		if (random_pool.available == 0)
			refill();
		part = Min(length, random_pool.available);
		random_take_available(out, part);
		out += part;
		length -= part;
	}
}

void
random_fill_unpooled(void *buffer, size_t length)
{
	randombytes_buf(buffer, length);
}
