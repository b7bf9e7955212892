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

#endif
