/*
 * block.c
 *	  A block ends at the value that nextval() returned.  So it holds just what
 *	  that call stepped over, whatever the step of the calls before and after.
 *
 * Pure C.
 */
#include "tickets/block.h"

/*
 * False after START, RESTART or setval(..., false), and if someone came between
 * our look and our call, which may have been for the same.
 */
static bool
took_whole_step(int64_t value, SequenceState before, int64_t increment)
{
	return before.is_called && value >= INT64_MIN + increment &&
		   value - increment == before.last_value;
}

TicketBlock
block_ending_at(int64_t value, SequenceState before, int64_t increment)
{
	int64_t count = took_whole_step(value, before, increment) ? increment : 1;

	if (value == INT64_MAX)
		return (TicketBlock){.end = value, .count = count - 1};
	return (TicketBlock){.end = value + 1, .count = count};
}

void
block_cache_follow(BlockCache *cache, uint32_t source)
{
	if (cache->source != source)
		*cache = (BlockCache){.source = source};
}

void
block_cache_add(BlockCache *cache, uint32_t source, TicketBlock block)
{
	block_cache_follow(cache, source);
	cache->spare = block;
}

TicketBlock
block_cache_take_block(BlockCache *cache)
{
	TicketBlock block = cache->spare;

	cache->spare.count = 0;
	return block;
}
