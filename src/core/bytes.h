/*
 * bytes.h
 *	  Big-endian integers in byte buffers, so that stored data reads the same
 *	  on every platform.  The caller checks the length of the buffer.
 */
#ifndef IDGEN_CORE_BYTES_H
#define IDGEN_CORE_BYTES_H

#include <stdint.h>
#include <string.h>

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

static inline uint64_t
bytes_swap_if_little_endian(uint64_t value)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
	return __builtin_bswap64(value);
#else
	return value;
#endif
}

/* For work on every row: compilers do not make one move of the loops above. */
static inline void
bytes_put64(uint8_t *bytes, uint64_t value)
{
	value = bytes_swap_if_little_endian(value);
	memcpy(bytes, &value, sizeof(value));
}

static inline uint64_t
bytes_get64(const uint8_t *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return bytes_swap_if_little_endian(value);
}

#endif
