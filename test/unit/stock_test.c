/*
 * stock_test.c
 *	  Blocks of tickets, and those in hand.
 */
#include "check.h"
#include "tickets/block.h"

#define CHECK_BLOCK(block, first, last)                                        \
	do                                                                         \
	{                                                                          \
		TicketBlock got = (block);                                             \
		CHECK_EQUAL(got.end - got.count, first);                               \
		CHECK_EQUAL(got.end - 1, last);                                        \
	} while (0)

static SequenceState
called(int64_t last_value)
{
	return (SequenceState){.last_value = last_value, .is_called = true};
}

static void
a_block_is_what_the_call_stepped_over(void)
{
	CHECK_BLOCK(block_ending_at(110, called(100), 10), 101, 110);
	CHECK_BLOCK(block_ending_at(100, (SequenceState){.last_value = 100}, 10),
				100, 100);

	/* A setval(500, false) came between the look and the call. */
	CHECK_BLOCK(block_ending_at(500, called(100), 10), 500, 500);
	CHECK_BLOCK(block_ending_at(50, called(100), 10), 50, 50);

	CHECK_BLOCK(block_ending_at(INT64_MIN, called(0), 10), INT64_MIN,
				INT64_MIN);
	CHECK_BLOCK(block_ending_at(INT64_MAX, called(0), INT64_MAX), 1,
				INT64_MAX - 1);
	CHECK_EQUAL(block_ending_at(INT64_MAX, called(INT64_MAX - 1), 1).count, 0);
}

static void
the_next_block_is_wanted_from_halfway(void)
{
	Stock stock = {0};
	int64_t ticket = 0;

	CHECK(!stock_take(&stock, &ticket));
	stock_add(&stock, 7, (TicketBlock){.end = 5, .count = 4});
	CHECK(stock_take(&stock, &ticket) && ticket == 1 && !stock_is_low(&stock));
	CHECK(stock_take(&stock, &ticket) && ticket == 2 && stock_is_low(&stock));

	stock_add(&stock, 7, (TicketBlock){.end = 21, .count = 1});
	CHECK(stock_take(&stock, &ticket) && ticket == 3 && !stock_is_low(&stock));
	CHECK(stock_take(&stock, &ticket) && ticket == 4);
	CHECK(!stock_is_empty(&stock));
	CHECK(stock_take(&stock, &ticket) && ticket == 20 && stock_is_low(&stock));
	CHECK(stock_is_empty(&stock) && !stock_take(&stock, &ticket));
}

static void
blocks_of_another_source_are_dropped(void)
{
	Stock stock = {.source = 7, .current = {.end = 100, .count = 50}};
	int64_t ticket = 0;

	stock_follow(&stock, 7);
	CHECK(stock_take(&stock, &ticket) && ticket == 50);
	stock_add(&stock, 8, (TicketBlock){.end = 3, .count = 2});
	CHECK(stock_take(&stock, &ticket) && ticket == 1);
	stock_follow(&stock, 0);
	CHECK(stock_is_empty(&stock));
}

void
test_stock(void)
{
	a_block_is_what_the_call_stepped_over();
	the_next_block_is_wanted_from_halfway();
	blocks_of_another_source_are_dropped();
}
