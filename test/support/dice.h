/*
 * dice.h
 *	  Seeded random numbers (SplitMix64), the same on every platform.
 *
 * C leaves the order of arguments and initializers open, so throw once in a
 * statement, or a seed will not replay under another compiler.
 */
#ifndef IDGEN_TEST_DICE_H
#define IDGEN_TEST_DICE_H

#include <stdbool.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define DICE_PICK(dice, array) ((array)[dice_below(dice, COUNT_OF(array))])

typedef struct Dice
{
	uint64_t state; /* starts as the seed */
} Dice;

static inline uint64_t
dice_bits(Dice *dice)
{
	uint64_t bits = dice->state += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

/* Both ends are included. */
static inline int64_t
dice_between(Dice *dice, int64_t low, int64_t high)
{
	return low + (int64_t) (dice_bits(dice) % ((uint64_t) (high - low) + 1));
}

static inline int
dice_below(Dice *dice, int limit)
{
	return (int) dice_between(dice, 0, limit - 1);
}

static inline bool
dice_one_in(Dice *dice, int odds)
{
	return dice_below(dice, odds) == 0;
}

/* Like dice_between(), but half of the time at or next to an end. */
static inline int64_t
dice_edgy(Dice *dice, int64_t low, int64_t high)
{
	int64_t inset = low < high && dice_one_in(dice, 2);

	if (dice_one_in(dice, 2))
		return dice_between(dice, low, high);
	return dice_one_in(dice, 2) ? low + inset : high - inset;
}

#endif
