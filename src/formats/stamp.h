/*
 * stamp.h
 *	  A stamp is the ordered half of a version 7 UUID or a ULID: 48 bits of Unix
 *	  milliseconds above 16 bits of their fraction.
 *
 * As with Snowflakes, the next stamp is the greater of the last one plus one
 * and the clock's.  But the other half of these IDs is random, and that keeps
 * them unique.  So stamps need no flush, and never wait for the clock.
 *
 * Pure C.
 */
#ifndef IDGEN_FORMATS_STAMP_H
#define IDGEN_FORMATS_STAMP_H

#include <assert.h>
#include <stdbool.h>

#include "util/bytes.h"

#define WIDE_ID_SIZE 16

#define STAMP_FRACTION_BITS 16
#define STAMP_MAX_MS		((INT64_C(1) << 48) - 1)

static inline uint64_t
stamp_of(int64_t unix_ms, uint16_t fraction)
{
	assert(unix_ms >= 0 && unix_ms <= STAMP_MAX_MS);
	return (uint64_t) unix_ms << STAMP_FRACTION_BITS | fraction;
}

/* A clock before 1970 counts as 1970. */
static inline uint64_t
stamp_of_clock(int64_t unix_us)
{
	uint64_t us = unix_us > 0 ? (uint64_t) unix_us : 0;

	return stamp_of((int64_t) (us / 1000),
					(uint16_t) ((us % 1000 << STAMP_FRACTION_BITS) / 1000));
}

/*
 * The stamp for a given time.  A microsecond spans 65 or 66 stamps, so six
 * random bits can choose among them and still keep the order of the times.
 */
static inline uint64_t
stamp_within_microsecond(int64_t unix_us, uint8_t random)
{
	return stamp_of_clock(unix_us) + random % 64;
}

static inline uint64_t
stamp_next(uint64_t last, uint64_t now)
{
	return now > last ? now : last + 1;
}

typedef void (*StampWriter)(uint64_t stamp, uint64_t random,
							uint8_t id[WIDE_ID_SIZE]);

/* RFC 9562, section 5.7.  Version and variant displace 6 random bits. */
static inline void
stamp_write_uuid(uint64_t stamp, uint64_t random, uint8_t id[WIDE_ID_SIZE])
{
	uint64_t fraction = stamp & 0xffff;

	bytes_put64(id, (stamp - fraction) | 0x7000 | fraction >> 4);
	bytes_put64(id + 8,
				UINT64_C(2) << 62 | (fraction & 0xf) << 58 | random >> 6);
}

static inline void
stamp_write_ulid(uint64_t stamp, uint64_t random, uint8_t id[WIDE_ID_SIZE])
{
	bytes_put64(id, stamp);
	bytes_put64(id + 8, random);
}

/* Is it a version 7 UUID? */
static inline bool
stamp_is_in_uuid(const uint8_t id[WIDE_ID_SIZE])
{
	return id[6] >> 4 == 7 && id[8] >> 6 == 2;
}

/* The time of a version 7 UUID or a ULID. */
static inline int64_t
stamp_read_ms(const uint8_t id[WIDE_ID_SIZE])
{
	return (int64_t) (bytes_get64(id) >> STAMP_FRACTION_BITS);
}

/* Makes 16 random bytes a version 4 UUID, which has no stamp: section 5.4. */
static inline void
uuid_mark_opaque(uint8_t id[WIDE_ID_SIZE])
{
	id[6] = (id[6] & 0x0f) | 0x40;
	id[8] = (id[8] & 0x3f) | 0x80;
}

static inline bool
uuid_is_opaque(const uint8_t id[WIDE_ID_SIZE])
{
	return id[6] >> 4 == 4 && id[8] >> 6 == 2;
}

#endif
