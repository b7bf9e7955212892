/*
 * block.h
 *	  Blocks of tickets: which ones a value of a sequence stands for, and those
 *	  that a server has in hand.
 *
 * Pure C.
 */
#ifndef IDGEN_TICKETS_BLOCK_H
#define IDGEN_TICKETS_BLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* The "count" tickets before "end". */
typedef struct TicketBlock
{
	int64_t end;
	int64_t count;
} TicketBlock;

typedef struct SequenceState
{
	int64_t last_value;
	bool is_called;
	uint64_t logged_up_to; /* its page's position in the WAL */
} SequenceState;

/* Starts as zero. */
typedef struct BlockCache
{
	uint32_t source; /* the sequence's file, which changes when it is altered */
	TicketBlock current;
	int64_t low_count; /* half of what "current" began with */
	TicketBlock spare;
} BlockCache;

/*
 * The block that ends at a value from nextval(), given the sequence's state
 * just before.  It never holds INT64_MAX, which no int8range can end after, so
 * it can be empty.
 */
extern TicketBlock block_ending_at(int64_t value, SequenceState before,
								   int64_t increment);

/* Drops any blocks from another source. */
extern void block_cache_follow(BlockCache *cache, uint32_t source);
extern void block_cache_add(BlockCache *cache, uint32_t source,
							TicketBlock block);

/* The next whole block, or an empty one. */
extern TicketBlock block_cache_take_block(BlockCache *cache);

static inline bool
block_cache_take(BlockCache *cache, int64_t *ticket)
{
	if (cache->current.count == 0)
	{
		if (cache->spare.count == 0)
			return false;
		cache->current = block_cache_take_block(cache);
		cache->low_count = cache->current.count / 2;
	}
	*ticket = cache->current.end - cache->current.count--;
	return true;
}

static inline bool
block_cache_is_low(const BlockCache *cache)
{
	return cache->current.count <= cache->low_count && cache->spare.count == 0;
}

static inline bool
block_cache_is_empty(const BlockCache *cache)
{
	return cache->current.count == 0 && cache->spare.count == 0;
}

#endif
