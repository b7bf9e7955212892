/*
 * fresh_random.h
 *	  Unpredictable bytes that no earlier call has seen or kept.
 *
 * Plain C.
 */
#ifndef IDGEN_UTIL_FRESH_RANDOM_H
#define IDGEN_UTIL_FRESH_RANDOM_H

#include <sodium.h>

/*
 * A few bytes come straight from the kernel.  For many it is faster to fetch
 * only a key, and expand that with ChaCha20.
 */
static inline void
fresh_random_fill(void *buffer, size_t size)
{
	unsigned char key[randombytes_SEEDBYTES];

	if (size <= sizeof(key))
		randombytes_buf(buffer, size);
	else
	{
		randombytes_buf(key, sizeof(key));
		randombytes_buf_deterministic(buffer, size, key);
		sodium_memzero(key, sizeof(key));
	}
}

#endif
