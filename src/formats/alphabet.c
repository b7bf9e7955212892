/*
 * alphabet.c
 *	  Turns random bytes into indexes of an alphabet, without bias.
 *
 * Scaling a byte to the alphabet's size would give 256 % size of the indexes
 * one chance more than the others.  So that many of the byte's values are
 * rejected, and drawn again (Lemire's method).
 *
 * Pure C.
 */
#include <assert.h>

#include "formats/alphabet.h"

void
alphabet_pick(unsigned alphabet_size, RandomSource fill, uint8_t *indexes,
			  size_t count)
{
	unsigned surplus;
	size_t picked = 0;

	assert(alphabet_size >= ALPHABET_MIN_SIZE &&
		   alphabet_size <= ALPHABET_MAX_SIZE);
	surplus = 256 % alphabet_size;
	while (picked < count)
	{
		fill(indexes + picked, count - picked);
		for (size_t i = picked; i < count; i++)
		{
			unsigned scaled = indexes[i] * alphabet_size;

			indexes[picked] = (uint8_t) (scaled >> 8);
			picked += (scaled & 0xff) >= surplus;
		}
	}
}
