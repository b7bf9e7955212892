/*
 * past_ids.c
 *	  Finds the block for a tick, and takes numbers from its counter.
 *
 * Uniqueness rests only on the blocks being apart and on counters rising.  So
 * the searches here may pass over a free number, which lets them be binary.
 *
 * Pure C.
 */
#include "migrate/past_ids.h"

#include <string.h>

#include "util/pure.h"

/* A block of tier 0 would have 2 to this power ticks. */
#define WIDEST_BLOCK_BITS 32

/*
 * While one tick is asked for again and again, take a spare number ahead for
 * every so many repeats, so that the counter is written less often.
 */
#define TIES_PER_SPARE_NUMBER 8

PastIds
past_ids_begin(const Layout *layout, PastCounters counters)
{
	int64_t half = (max_of_bits(layout->sequence_bits) + 1) / 2;
	int tiers = (int) MIN(half, MAX_SHARED_TIERS);

	return (PastIds){.layout = *layout,
					 .counters = counters,
					 .last_tier = tiers,
					 .share = tiers > 0 ? half / tiers : 0,
					 .asked_tick = INT64_MAX};
}

static int
tier_of(const PastIds *ids, int64_t number)
{
	if (number >= ids->share * ids->last_tier)
		return ids->last_tier;
	return (int) (number / ids->share);
}

static PastBlock
block_of(const PastIds *ids, int tier, int64_t tick)
{
	int64_t first = tier * ids->share;
	int64_t mask;

	if (tier == ids->last_tier)
		return (PastBlock){tick, tick, first,
						   max_of_bits(ids->layout.sequence_bits) + 1};
	mask = max_of_bits(WIDEST_BLOCK_BITS * (ids->last_tier - tier) /
					   ids->last_tier);
	return (PastBlock){tick & ~mask, tick | mask, first, first + ids->share};
}

static int64_t
compose(const PastIds *ids, int64_t tick, int64_t number)
{
	return layout_compose(
		&ids->layout, (IdFields){tick, layout_reserved_machine_id(&ids->layout),
								 (int32_t) number});
}

/* A restore can bring any count, so one that is out of range is cut to fit. */
static int64_t
first_free(const PastIds *ids, PastBlock block)
{
	int64_t used = ids->counters.read(
		ids->counters.store, compose(ids, block.first_tick, block.first));

	return block.first + MIN(MAX(used, 0), block.end - block.first);
}

static void
use_up_to(const PastIds *ids, PastBlock block, int64_t end)
{
	ids->counters.write(ids->counters.store,
						compose(ids, block.first_tick, block.first),
						end - block.first);
}

static bool
is_full(const PastIds *ids, int tier, int64_t tick)
{
	PastBlock block = block_of(ids, tier, tick);

	return first_free(ids, block) == block.end;
}

static int64_t
next_owned(PastIds *ids)
{
	for (int tier = tier_of(ids, ids->number); tier <= ids->last_tier; tier++)
	{
		const PastBlock *owned = &ids->owned[tier];
		int64_t number = MAX(ids->number, owned->first);

		if (ids->tick <= owned->last_tick && number < owned->end)
		{
			ids->number = number + 1;
			return compose(ids, ids->tick, number);
		}
	}
	return NO_ID;
}

/* Takes numbers in the widest block that has any.  False if the tick is full.
 */
static bool
take_numbers(PastIds *ids)
{
	int tier = tier_of(ids, ids->number);
	PastBlock *owned;
	PastBlock block;
	int64_t first;
	int64_t end;

	for (int high = ids->last_tier; tier < high;)
	{
		int middle = (tier + high) / 2;

		if (is_full(ids, middle, ids->tick))
			tier = middle + 1;
		else
			high = middle;
	}
	block = block_of(ids, tier, ids->tick);
	first = first_free(ids, block);
	if (first == block.end)
		return false;
	end = MIN(first + 1 + ids->ties / TIES_PER_SPARE_NUMBER, block.end);
	use_up_to(ids, block, end);

	/* Numbers that adjoin those we have are kept with them for later ticks. */
	owned = &ids->owned[tier];
	if (owned->last_tick == block.last_tick && owned->end == first)
		first = owned->first;
	*owned = (PastBlock){block.first_tick, block.last_tick, first, end};
	return true;
}

/* Strides double, or many calls with one time would each walk the whole spill.
 */
static int64_t
tick_with_room(const PastIds *ids, int64_t full, int64_t last_tick)
{
	int64_t free = full + 1;

	for (int64_t stride = 1;
		 free <= last_tick && is_full(ids, ids->last_tier, free); stride *= 2)
	{
		full = free;
		free += MIN(stride, last_tick + 1 - free);
	}
	while (free - full > 1)
	{
		int64_t middle = full + (free - full) / 2;

		if (is_full(ids, ids->last_tier, middle))
			full = middle;
		else
			free = middle;
	}
	return free;
}

static void
move_to(PastIds *ids, int64_t tick)
{
	ids->tick = tick;
	ids->number = ids->share;
}

int64_t
past_ids_next(PastIds *ids, int64_t tick, int64_t last_tick)
{
	assert(tick >= 0 && last_tick <= layout_last_tick(&ids->layout));

	/* We do not remember which earlier ticks have had the numbers we own. */
	if (tick < ids->asked_tick)
		memset(ids->owned, 0, sizeof(ids->owned));
	if (tick < ids->asked_tick || tick > ids->tick)
		move_to(ids, tick);
	ids->ties = tick == ids->asked_tick ? ids->ties + 1 : 0;
	ids->asked_tick = tick;

	while (ids->tick <= last_tick)
	{
		int64_t id = next_owned(ids);

		if (id != NO_ID)
			return id;
		if (!take_numbers(ids))
			move_to(ids, tick_with_room(ids, ids->tick, last_tick));
	}
	return NO_ID;
}

void
past_ids_note(PastIds *ids, int64_t id, int64_t last_tick)
{
	IdFields fields;
	PastBlock block;
	PastBlock *noted;
	int64_t end;
	int tier;

	if (id < 0)
		return;
	fields = layout_split(&ids->layout, id);
	if (fields.machine_id != layout_reserved_machine_id(&ids->layout) ||
		fields.sequence < ids->share || fields.tick > last_tick)
		return;

	tier = tier_of(ids, fields.sequence);
	block = block_of(ids, tier, fields.tick);
	noted = &ids->noted[tier];
	if (noted->last_tick == block.last_tick && fields.sequence < noted->end)
		return;

	end = first_free(ids, block);
	if (end <= fields.sequence)
	{
		end = (int64_t) fields.sequence + 1;
		use_up_to(ids, block, end);
	}
	*noted = (PastBlock){block.first_tick, block.last_tick, block.first, end};
}

void
past_ids_forget(PastIds *ids)
{
	memset(ids->owned, 0, sizeof(ids->owned));
	memset(ids->noted, 0, sizeof(ids->noted));
}
