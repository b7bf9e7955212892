/*
 * block.h
 *	  Blocks of tickets: which tickets a value of a sequence stands for, and the
 *	  blocks of one sequence that a server has yet to serve.
 *
 * The caller must keep others away from a BlockCache while it uses it.
 *
 * Pure C.
 */
#ifndef IDGEN_TICKETS_BLOCK_H
#define IDGEN_TICKETS_BLOCK_H

#include <assert.h>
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
	uint64_t logged_up_to; /* the LSN of its page */
} SequenceState;

/* The block that is being served, and at most one more.  Starts as zero. */
typedef struct BlockCache
{
	uint32_t filenode; /* of the sequence; ALTER SEQUENCE changes it */
	TicketBlock current;
	int64_t low_count; /* half of what "current" began with */
	TicketBlock spare;
} BlockCache;

/*
 * The block that ends at a value from nextval(), given the sequence's state
 * just before the call.  It leaves out INT64_MAX, because an int8range needs an
 * upper bound above its last value.  So the block can be empty.
 */
extern TicketBlock block_ending_at(int64_t value, SequenceState before,
								   int64_t increment);

/* Drops the blocks if they came from another file. 0 drops them all. */
extern void block_cache_set_filenode(BlockCache *cache, uint32_t filenode);

/* The same, and then stores the block as the spare, in place of any other. */
extern void block_cache_add(BlockCache *cache, uint32_t filenode,
							TicketBlock block);

/* Takes the spare block whole.  It is empty if there is none. */
extern TicketBlock block_cache_take_block(BlockCache *cache);

/* Takes the lowest ticket, or returns false if there is none. */
static inline bool
block_cache_take(BlockCache *cache, int64_t *ticket)
{
	assert(cache->current.count >= 0 && cache->spare.count >= 0);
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

/* Is it time to fetch a spare block? */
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
