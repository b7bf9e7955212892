/*
 * fuzz_main.c
 *	  The libFuzzer target of the parser that the macro PARSER names.
 */
#include <string.h>

#include "parser.h"

extern size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t max_size);

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	(void) PARSER.examine(bytes, size);
	test_free_all();
	return 0;
}

/* Starts afresh from a valid input now and then, so no corpus is needed. */
size_t
LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size,
						unsigned int seed)
{
	Dice dice = {seed};
	Input input;

	if (!dice_one_in(&dice, 100))
		return LLVMFuzzerMutate(bytes, size, max_size);

	PARSER.round_trip(&dice, &input);
	size = input.size < max_size ? input.size : max_size;
	memcpy(bytes, input.bytes, size);
	return size;
}
