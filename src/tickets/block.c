/*
 * block.c
 *	  Turns values of a sequence into blocks of tickets.
 *
 * A block ends at the value that nextval() returned, and holds only what that
 * call stepped over.  No other call can have stepped over the same numbers,
 * even if INCREMENT BY has changed in between.  A block that began at the value
 * would overlap the next one after such a change.
 *
 * Pure C.
 */
#include <assert.h>

#include "tickets/block.h"

/*
 * Do we know that nextval() stepped over "increment" numbers?  The first call
 * after START, RESTART or setval(..., false) steps over none.  And if another
 * session moved the sequence after we read its state, it may have been by such
 * a setval().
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
	int64_t count;

	assert(increment > 0);
	count = took_whole_step(value, before, increment) ? increment : 1;
	if (value == INT64_MAX)
		return (TicketBlock){.end = value, .count = count - 1};
	return (TicketBlock){.end = value + 1, .count = count};
}

void
block_cache_set_filenode(BlockCache *cache, uint32_t filenode)
{
	if (cache->filenode != filenode)
		*cache = (BlockCache){.filenode = filenode};
}

void
block_cache_add(BlockCache *cache, uint32_t filenode, TicketBlock block)
{
	assert(block.count > 0);
	block_cache_set_filenode(cache, filenode);
	cache->spare = block;
}

TicketBlock
block_cache_take_block(BlockCache *cache)
{
	TicketBlock block = cache->spare;

	cache->spare.count = 0;
	return block;
}
