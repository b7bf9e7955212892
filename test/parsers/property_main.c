/*
 * property_main.c
 *	  Gives each parser seeded values, and then mutations of them.
 *
 * usage: property [SEED]
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "parser.h"
#include "support/failure.h"

#define VALUE_COUNT			20000
#define MUTATIONS_PER_VALUE 10

static void
mutate(Dice *dice, Input *input)
{
	static const uint8_t telling[] = "\0\1\x7f\x80\xff =,:+-.'09TZ";
	size_t at = (size_t) dice_edgy(dice, 0, (int64_t) input->size);
	size_t tail = input->size - at;
	size_t length = (size_t) dice_edgy(dice, 0, (int64_t) tail);
	uint8_t *cursor = input->bytes + at;
	int kind = dice_below(dice, 8);

	if (kind == 0) /* drop a part */
	{
		memmove(cursor, cursor + length, tail - length);
		input->size -= length;
	}
	else if (kind == 1 && input->size + length <= MAX_INPUT_SIZE) /* repeat */
	{
		memmove(cursor + length, cursor, tail);
		input->size += length;
	}
	else if (kind < 5 && tail > 0)
		*cursor = DICE_PICK(dice, telling);
	else if (tail > 0)
		*cursor ^= 1 << dice_below(dice, 8);
}

/* Returns how many of the mutations parsed. */
static int
try_seed(const Parser *parser, uint64_t seed)
{
	Dice dice = {seed};
	Input input;
	int parsed = 0;

	on_failure_print("To replay: make test/bin/property && "
					 "test/bin/property %" PRIu64,
					 seed);
	parser->round_trip(&dice, &input);
	REQUIRE(parser->examine(input.bytes, input.size));
	for (int i = 0; i < MUTATIONS_PER_VALUE; i++)
	{
		mutate(&dice, &input);
		parsed += parser->examine(input.bytes, input.size);
	}
	test_free_all();
	return parsed;
}

int
main(int argc, char **argv)
{
	uint64_t first_seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
	int count = argc > 1 ? 1 : VALUE_COUNT;

	for (const Parser *const *parser = parsers; *parser != NULL; parser++)
	{
		int parsed = 0;

		for (int i = 0; i < count; i++)
			parsed += try_seed(*parser, first_seed + (uint64_t) i);
		printf("%s: %d values passed, and %d mutations, of which %d parsed\n",
			   (*parser)->name, count, count * MUTATIONS_PER_VALUE, parsed);
	}
	return 0;
}
