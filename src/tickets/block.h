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
typedef struct Stock
{
	uint32_t source; /* the sequence's file, which changes when it is altered */
	TicketBlock current;
	int64_t low_count; /* half of what "current" began with */
	TicketBlock spare;
} Stock;

/*
 * The block that ends at a value from nextval(), given the sequence's state
 * just before.  It never holds INT64_MAX, which no int8range can end after, so
 * it can be empty.
 */
extern TicketBlock block_ending_at(int64_t value, SequenceState before,
								   int64_t increment);

/* Drops any blocks from another source. */
extern void stock_follow(Stock *stock, uint32_t source);
extern void stock_add(Stock *stock, uint32_t source, TicketBlock block);

/* The next whole block, or an empty one. */
extern TicketBlock stock_take_block(Stock *stock);

static inline bool
stock_take(Stock *stock, int64_t *ticket)
{
	if (stock->current.count == 0)
	{
		if (stock->spare.count == 0)
			return false;
		stock->current = stock_take_block(stock);
		stock->low_count = stock->current.count / 2;
	}
	*ticket = stock->current.end - stock->current.count--;
	return true;
}

static inline bool
stock_is_low(const Stock *stock)
{
	return stock->current.count <= stock->low_count && stock->spare.count == 0;
}

static inline bool
stock_is_empty(const Stock *stock)
{
	return stock->current.count == 0 && stock->spare.count == 0;
}

#endif
