/*
 * layout.c
 *	  The arithmetic between IDs, ticks and Unix milliseconds.
 *
 * Pure C.
 */
#include "snowflake/layout.h"
#include "util/bytes.h"
#include "util/pure.h"

/* The year 293,000 or so: microseconds up to here fit an int64. */
#define END_OF_TIME_MS INT64_C(9200000000000000)

bool
layout_is_valid(const Layout *layout)
{
	return layout->epoch_ms >= LAYOUT_MIN_EPOCH_MS &&
		   layout->epoch_ms <= LAYOUT_MAX_EPOCH_MS && layout->tick_ms >= 1 &&
		   layout->tick_ms <= LAYOUT_MAX_TICK_MS && layout->time_bits >= 1 &&
		   layout->machine_bits <= LAYOUT_MAX_FIELD_BITS &&
		   layout->sequence_bits <= LAYOUT_MAX_FIELD_BITS &&
		   layout->region_bits <= layout->machine_bits &&
		   layout_bits(layout) <= LAYOUT_MAX_BITS;
}

bool
layout_equal(const Layout *a, const Layout *b)
{
	return a->epoch_ms == b->epoch_ms && a->tick_ms == b->tick_ms &&
		   a->time_bits == b->time_bits && a->machine_bits == b->machine_bits &&
		   a->region_bits == b->region_bits &&
		   a->sequence_bits == b->sequence_bits &&
		   a->sequence_first == b->sequence_first;
}

IdFields
layout_split(const Layout *layout, int64_t id)
{
	return (IdFields){
		.tick = id >> (layout->machine_bits + layout->sequence_bits),
		.machine_id = (int32_t) (id >> layout_machine_shift(layout) &
								 max_of_bits(layout->machine_bits)),
		.sequence = (int32_t) (id >> layout_sequence_shift(layout) &
							   max_of_bits(layout->sequence_bits))};
}

int64_t
layout_last_tick(const Layout *layout)
{
	int64_t by_bits = max_of_bits(layout->time_bits);
	int64_t by_time = (END_OF_TIME_MS - layout->epoch_ms) / layout->tick_ms;

	return MIN(by_bits, by_time);
}

int64_t
layout_last_tick_ms(const Layout *layout)
{
	return layout_tick_start_ms(layout, layout_last_tick(layout));
}

int64_t
layout_tick_at(const Layout *layout, int64_t unix_ms)
{
	int64_t past_last = layout_last_tick(layout) + 1;

	if (unix_ms < layout->epoch_ms)
		return -1;
	if (unix_ms >= layout_tick_start_ms(layout, past_last))
		return past_last;
	return (unix_ms - layout->epoch_ms) / layout->tick_ms;
}

int64_t
layout_floor(const Layout *layout, int64_t unix_ms)
{
	int64_t tick = layout_tick_at(layout, unix_ms);
	int64_t max_id = max_of_bits(layout_bits(layout));

	if (tick < 0)
		return 0;
	if (tick > layout_last_tick(layout))
		return max_id == INT64_MAX ? max_id : max_id + 1;
	return layout_compose(layout, (IdFields){.tick = tick});
}

IdRange
layout_ids_between(const Layout *layout, int64_t after_ms, int64_t last_ms)
{
	int64_t tick_before = layout_tick_at(layout, after_ms);
	int64_t last_tick = layout_tick_at(layout, last_ms);

	if (last_tick > layout_last_tick(layout))
		last_tick = layout_last_tick(layout);
	if (last_tick <= tick_before)
		return NO_IDS;
	return (IdRange){
		layout_compose(layout, (IdFields){.tick = tick_before + 1}),
		layout_compose(layout, (IdFields){.tick = last_tick}) |
			max_of_bits(layout->machine_bits + layout->sequence_bits)};
}

MachineRange
layout_automatic_range(const Layout *layout, int32_t region)
{
	int worker_bits = layout_worker_bits(layout);
	MachineRange range = {0, layout_reserved_machine_id(layout) - 1};
	int32_t last_in_region;

	if (region == ANY_REGION)
		return range;
	if (region > max_of_bits(layout->region_bits))
		return (MachineRange){0, -1};

	range.first = region << worker_bits;
	last_in_region = range.first | (int32_t) max_of_bits(worker_bits);
	range.last = MIN(range.last, last_in_region);
	return range;
}

void
layout_encode(const Layout *layout, uint8_t bytes[LAYOUT_ENCODED_SIZE])
{
	bytes_put(&bytes, 8, (uint64_t) layout->epoch_ms);
	bytes_put(&bytes, 4, (uint64_t) layout->tick_ms);
	bytes_put(&bytes, 1, layout->time_bits);
	bytes_put(&bytes, 1, layout->machine_bits);
	bytes_put(&bytes, 1, layout->region_bits);
	bytes_put(&bytes, 1, layout->sequence_bits);
	bytes_put(&bytes, 1, layout->sequence_first);
}

bool
layout_decode(const uint8_t bytes[LAYOUT_ENCODED_SIZE], Layout *layout)
{
	uint64_t order;

	layout->epoch_ms = (int64_t) bytes_get(&bytes, 8);
	layout->tick_ms = (int32_t) bytes_get(&bytes, 4);
	layout->time_bits = (uint8_t) bytes_get(&bytes, 1);
	layout->machine_bits = (uint8_t) bytes_get(&bytes, 1);
	layout->region_bits = (uint8_t) bytes_get(&bytes, 1);
	layout->sequence_bits = (uint8_t) bytes_get(&bytes, 1);
	order = bytes_get(&bytes, 1);
	layout->sequence_first = order == 1;
	return order <= 1 && layout_is_valid(layout);
}
