/*
 * alphabet.c
 *	  Scales each random byte to the alphabet, and rejects the 256 % size values
 *	  that would favour some places (Lemire's method).
 *
 * Pure C.
 */
#include "formats/alphabet.h"

void
alphabet_pick(unsigned alphabet_size, RandomSource fill, uint8_t *places,
			  size_t count)
{
	unsigned surplus = 256 % alphabet_size;
	size_t picked = 0;

	while (picked < count)
	{
		fill(places + picked, count - picked);
		for (size_t i = picked; i < count; i++)
		{
			unsigned scaled = places[i] * alphabet_size;

			places[picked] = (uint8_t) (scaled >> 8);
			picked += (scaled & 0xff) >= surplus;
		}
	}
}
