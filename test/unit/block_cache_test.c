/*
 * block_cache_test.c
 *	  Blocks of tickets, and the cache of them.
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

	/* A setval(500, false) came between reading the state and nextval(). */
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
	BlockCache cache = {0};
	int64_t ticket = 0;

	CHECK(!block_cache_take(&cache, &ticket));
	block_cache_add(&cache, 7, (TicketBlock){.end = 5, .count = 4});
	CHECK(block_cache_take(&cache, &ticket) && ticket == 1 &&
		  !block_cache_is_low(&cache));
	CHECK(block_cache_take(&cache, &ticket) && ticket == 2 &&
		  block_cache_is_low(&cache));

	block_cache_add(&cache, 7, (TicketBlock){.end = 21, .count = 1});
	CHECK(block_cache_take(&cache, &ticket) && ticket == 3 &&
		  !block_cache_is_low(&cache));
	CHECK(block_cache_take(&cache, &ticket) && ticket == 4);
	CHECK(!block_cache_is_empty(&cache));
	CHECK(block_cache_take(&cache, &ticket) && ticket == 20 &&
		  block_cache_is_low(&cache));
	CHECK(block_cache_is_empty(&cache) && !block_cache_take(&cache, &ticket));
}

static void
blocks_of_another_filenode_are_dropped(void)
{
	BlockCache cache = {.filenode = 7, .current = {.end = 100, .count = 50}};
	int64_t ticket = 0;

	block_cache_set_filenode(&cache, 7);
	CHECK(block_cache_take(&cache, &ticket) && ticket == 50);
	block_cache_add(&cache, 8, (TicketBlock){.end = 3, .count = 2});
	CHECK(block_cache_take(&cache, &ticket) && ticket == 1);
	block_cache_set_filenode(&cache, 0);
	CHECK(block_cache_is_empty(&cache));
}

void
test_block_cache(void)
{
	a_block_is_what_the_call_stepped_over();
	the_next_block_is_wanted_from_halfway();
	blocks_of_another_filenode_are_dropped();
}
