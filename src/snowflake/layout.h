/*
 * layout.h
 *	  How a Snowflake ID divides into time, machine and sequence, and the
 *	  arithmetic between IDs, ticks and Unix milliseconds.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_LAYOUT_H
#define IDGEN_SNOWFLAKE_LAYOUT_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/calendar.h"

#define LAYOUT_MAX_BITS		  63
#define LAYOUT_MAX_FIELD_BITS 31
#define LAYOUT_MAX_TICK_MS	  60000

/* Epochs lie in the years 1 to 9999. */
#define LAYOUT_MIN_EPOCH_MS CALENDAR_FIRST_MS
#define LAYOUT_MAX_EPOCH_MS INT64_C(253402300799999)

#define LAYOUT_ENCODED_SIZE 17

#define NO_ID		  (-1)
#define NO_MACHINE_ID (-1)
#define ANY_REGION	  (-1)

typedef struct Layout
{
	int64_t epoch_ms;
	int32_t tick_ms;
	uint8_t time_bits;
	uint8_t machine_bits;
	uint8_t region_bits; /* the high bits of the machine field */
	uint8_t sequence_bits;
	bool sequence_first; /* is the sequence above the machine field? */
} Layout;

typedef struct IdFields
{
	int64_t tick;
	int32_t machine_id;
	int32_t sequence;
} IdFields;

/* Both ends are included. */
typedef struct MachineRange
{
	int32_t first;
	int32_t last;
} MachineRange;

/* Both ends are included. */
typedef struct IdRange
{
	int64_t first;
	int64_t last;
} IdRange;

#define NO_IDS ((IdRange){0, -1})

static inline bool
range_has(MachineRange range, int32_t machine_id)
{
	return machine_id >= range.first && machine_id <= range.last;
}

static inline int64_t
max_of_bits(int bits)
{
	return (int64_t) ((UINT64_C(1) << bits) - 1);
}

static inline int
layout_bits(const Layout *layout)
{
	return layout->time_bits + layout->machine_bits + layout->sequence_bits;
}

static inline int
layout_worker_bits(const Layout *layout)
{
	return layout->machine_bits - layout->region_bits;
}

static inline int
layout_machine_shift(const Layout *layout)
{
	return layout->sequence_first ? 0 : layout->sequence_bits;
}

static inline int
layout_sequence_shift(const Layout *layout)
{
	return layout->sequence_first ? layout->machine_bits : 0;
}

/* The highest machine ID is kept for backfills, and never picked. */
static inline int32_t
layout_reserved_machine_id(const Layout *layout)
{
	return (int32_t) max_of_bits(layout->machine_bits);
}

/*
 * The caller must see that every field fits.  Masking them here would hide an
 * overflow, and wrap around to earlier IDs.
 */
static inline int64_t
layout_compose(const Layout *layout, IdFields fields)
{
	assert(fields.tick >= 0 && fields.tick <= max_of_bits(layout->time_bits));
	assert(fields.machine_id >= 0 &&
		   fields.machine_id <= max_of_bits(layout->machine_bits));
	assert(fields.sequence >= 0 &&
		   fields.sequence <= max_of_bits(layout->sequence_bits));

	return fields.tick << (layout->machine_bits + layout->sequence_bits) |
		   (int64_t) fields.machine_id << layout_machine_shift(layout) |
		   (int64_t) fields.sequence << layout_sequence_shift(layout);
}

/* The tick may be one past the last, whose start is the layout's end. */
static inline int64_t
layout_tick_start_ms(const Layout *layout, int64_t tick)
{
	return layout->epoch_ms + tick * layout->tick_ms;
}

/* Every other function needs a layout that is valid. */
extern bool layout_is_valid(const Layout *layout);

extern bool layout_equal(const Layout *a, const Layout *b);

/* The ID must not be negative.  Its tick can lie past the layout's last. */
extern IdFields layout_split(const Layout *layout, int64_t id);

/* A very wide time field ends early, where timestamps do. */
extern int64_t layout_last_tick(const Layout *layout);

/* When that tick starts. */
extern int64_t layout_last_tick_ms(const Layout *layout);

static inline bool
layout_ends_within_a_year(const Layout *layout, int64_t unix_ms)
{
	return layout_last_tick_ms(layout) - unix_ms < INT64_C(366) * 86400000;
}

/* Gives -1 before the epoch, and one past the last tick after the end. */
extern int64_t layout_tick_at(const Layout *layout, int64_t unix_ms);

/*
 * The lowest ID of the tick that holds a time.  Past the end it lies above
 * every ID, where a bigint has room for that, so that "id < floor" takes all.
 */
extern int64_t layout_floor(const Layout *layout, int64_t unix_ms);

/* The IDs whose tick starts after one time, and no later than another. */
extern IdRange layout_ids_between(const Layout *layout, int64_t after_ms,
								  int64_t last_ms);

/* The machine IDs that may be picked in a region; none if it does not fit. */
extern MachineRange layout_automatic_range(const Layout *layout,
										   int32_t region);

/* The stored form: of a column, on the wire and in the state file. */
extern void layout_encode(const Layout *layout,
						  uint8_t bytes[LAYOUT_ENCODED_SIZE]);

/* Takes any bytes, and returns whether they are a valid layout. */
extern bool layout_decode(const uint8_t bytes[LAYOUT_ENCODED_SIZE],
						  Layout *layout);

#endif
