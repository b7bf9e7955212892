/*
 * bytes.h
 *	  Big-endian integers in byte buffers, so that stored data reads the same
 *	  on every platform.  The caller checks the length of the buffer.
 *
 * Pure C.
 */
#ifndef IDGEN_UTIL_BYTES_H
#define IDGEN_UTIL_BYTES_H

#include <arpa/inet.h>
#include <assert.h>
#include <stdint.h>
#include <string.h>

/* Stores the low "width" bytes of "value" and advances the cursor. */
static inline void
bytes_put(uint8_t **cursor, int width, uint64_t value)
{
	assert(width >= 1 && width <= 8);
	for (int shift = (width - 1) * 8; shift >= 0; shift -= 8)
		*(*cursor)++ = (uint8_t) (value >> shift);
}

/* Reads "width" bytes as an unsigned number, and advances the cursor. */
static inline uint64_t
bytes_get(const uint8_t **cursor, int width)
{
	uint64_t value = 0;

	assert(width >= 1 && width <= 8);
	for (int i = 0; i < width; i++)
		value = value << 8 | *(*cursor)++;
	return value;
}

/*
 * A 64-bit htonl(), which is its own inverse.  macOS has no htobe64(), and gcc
 * does not join two calls of htonl() into one swap.  This compiles to one.
 */
static inline uint64_t
bytes_big_endian64(uint64_t value)
{
	return htonl(1) == 1 ? value : __builtin_bswap64(value);
}

/* These two run for every UUID and mask, where the loops above are too slow. */
static inline void
bytes_put64(uint8_t *bytes, uint64_t value)
{
	value = bytes_big_endian64(value);
	memcpy(bytes, &value, sizeof(value));
}

static inline uint64_t
bytes_get64(const uint8_t *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return bytes_big_endian64(value);
}

#endif
