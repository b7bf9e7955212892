/*
 * bytes.h
 *	  Big-endian integers in byte buffers, so that stored data reads the same
 *	  on every platform.  The caller checks the length of the buffer.
 */
#ifndef IDGEN_CORE_BYTES_H
#define IDGEN_CORE_BYTES_H

#include <stdint.h>

/* Stores the low "width" bytes of "value" and advances the cursor. */
static inline void
bytes_put(uint8_t **cursor, int width, uint64_t value)
{
	for (int shift = (width - 1) * 8; shift >= 0; shift -= 8)
		*(*cursor)++ = (uint8_t) (value >> shift);
}

static inline uint64_t
bytes_get(const uint8_t **cursor, int width)
{
	uint64_t value = 0;

	for (int i = 0; i < width; i++)
		value = value << 8 | *(*cursor)++;
	return value;
}

/* For work on every row: compilers make one move of each of these. */
static inline void
bytes_put64(uint8_t bytes[8], uint64_t value)
{
	bytes[0] = (uint8_t) (value >> 56);
	bytes[1] = (uint8_t) (value >> 48);
	bytes[2] = (uint8_t) (value >> 40);
	bytes[3] = (uint8_t) (value >> 32);
	bytes[4] = (uint8_t) (value >> 24);
	bytes[5] = (uint8_t) (value >> 16);
	bytes[6] = (uint8_t) (value >> 8);
	bytes[7] = (uint8_t) value;
}

static inline uint64_t
bytes_get64(const uint8_t bytes[8])
{
	return (uint64_t) bytes[0] << 56 | (uint64_t) bytes[1] << 48 |
		   (uint64_t) bytes[2] << 40 | (uint64_t) bytes[3] << 32 |
		   (uint64_t) bytes[4] << 24 | (uint64_t) bytes[5] << 16 |
		   (uint64_t) bytes[6] << 8 | bytes[7];
}

#endif
