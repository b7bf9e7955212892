/*
 * bytes.h
 *	  Big-endian integers in byte buffers, so that stored data reads the same
 *	  on every platform.  The caller checks the length of the buffer.
 *
 * Pure C.
 */
#ifndef IDGEN_UTIL_BYTES_H
#define IDGEN_UTIL_BYTES_H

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

#if defined(__GNUC__) && defined(__BYTE_ORDER__) &&                            \
	__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define BYTES_CAN_SWAP
#endif

/* For work on every row: compilers do not make one move of the loops above. */
static inline void
bytes_put64(uint8_t *bytes, uint64_t value)
{
#ifdef BYTES_CAN_SWAP
	value = __builtin_bswap64(value);
	memcpy(bytes, &value, sizeof(value));
#else
	bytes_put(&bytes, 8, value);
#endif
}

static inline uint64_t
bytes_get64(const uint8_t *bytes)
{
#ifdef BYTES_CAN_SWAP
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return __builtin_bswap64(value);
#else
	return bytes_get(&bytes, 8);
#endif
}

#endif
