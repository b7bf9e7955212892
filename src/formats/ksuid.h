/*
 * ksuid.h
 *	  Segment's KSUID: 4 bytes of seconds since 13 May 2014 and 16 random bytes,
 *	  written as one number in Base62.  The caller brings the time and the
 *	  random bytes.
 *
 * Pure C.
 */
#ifndef IDGEN_FORMATS_KSUID_H
#define IDGEN_FORMATS_KSUID_H

#include "formats/id_text.h"

#define KSUID_LENGTH	  27
#define KSUID_RANDOM_SIZE 16
#define KSUID_EPOCH_S	  INT64_C(1400000000)

/* The number is held in words of 32 bits, of which the time is the first. */
#define KSUID_WORDS 5

/* Its 27 digits are two leading ones, and five groups of five. */
#define KSUID_GROUPS 5

/*
 * Writes no terminator.  A time before the epoch counts as the epoch, and the
 * seconds wrap in 2150.
 *
 * Long division would take longer than all the rest of a call.  So this
 * multiplies each word by its place value, column by column, with a carry.
 */
static inline void
ksuid_format(int64_t unix_s, const uint8_t random[KSUID_RANDOM_SIZE],
			 char text[KSUID_LENGTH])
{
	/* 2^128, 2^96, 2^64, 2^32 and 1 in groups, from the lowest group up. */
	static const uint64_t place_values[KSUID_WORDS][KSUID_GROUPS] = {
		{107176928, 144698879, 80953756, 59632986, 483},
		{117170144, 286839007, 36295636, 103},
		{91108768, 896657517, 21},
		{630435968, 4},
		{1}};
	uint64_t high = bytes_get64(random);
	uint64_t low = bytes_get64(random + 8);
	const uint32_t words[KSUID_WORDS] = {
		unix_s > KSUID_EPOCH_S ? (uint32_t) (unix_s - KSUID_EPOCH_S) : 0,
		(uint32_t) (high >> 32), (uint32_t) high, (uint32_t) (low >> 32),
		(uint32_t) low};
	char *end = text + KSUID_LENGTH;
	uint64_t sum = 0;

#pragma GCC unroll 5
	for (int group = 0; group < KSUID_GROUPS; group++)
	{
		/* A column's place values add up to less than 2^31, so this fits. */
#pragma GCC unroll 5
		for (int i = 0; i < KSUID_WORDS; i++)
			sum += words[i] * place_values[i][group];
		end -= BASE62_GROUP_LENGTH;
		base62_format_group(sum % BASE62_GROUP_BASE, end);
		sum /= BASE62_GROUP_BASE;
	}
	digits_format(sum, BASE62_ALPHABET, 62, text, (int) (end - text));
}

/* Takes the digits' values, as digits_parse() gives them. */
static inline IdTextResult
ksuid_time_of_digits(const uint8_t digits[KSUID_LENGTH], int64_t *unix_s)
{
	uint32_t words[KSUID_WORDS] = {0};

	for (int place = 0; place < KSUID_LENGTH; place++)
	{
		uint64_t carry = digits[place];

		for (int i = KSUID_WORDS - 1; i >= 0; i--)
		{
			carry += (uint64_t) words[i] * 62;
			words[i] = (uint32_t) carry;
			carry >>= 32;
		}
		if (carry != 0)
			return ID_TEXT_TOO_LARGE;
	}
	*unix_s = KSUID_EPOCH_S + words[0];
	return ID_TEXT_OK;
}

/* Reads a pasted ID, as digits_parse() does. */
static inline IdTextResult
ksuid_read_time(Scanner *text, int64_t *unix_s)
{
	uint8_t digits[KSUID_LENGTH];
	IdTextResult result =
		digits_parse(text, BASE62_ALPHABET, digits, KSUID_LENGTH);

	return result == ID_TEXT_OK ? ksuid_time_of_digits(digits, unix_s) : result;
}

#endif
