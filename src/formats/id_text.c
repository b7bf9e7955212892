/*
 * id_text.c
 *	  Writes and reads 64-bit IDs as Base62 and Crockford's Base32, and ULIDs as
 *	  Base32.
 *
 * Pure C.
 */
#include <assert.h>

#include "formats/id_text.h"

#define ASCII_COUNT 128

/* What a character stands for, if not for a digit. */
#define FOREIGN	  (-1)
#define SEPARATOR (-2)

static const char base62_digits[] =
	"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
static const char base32_digits[] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/* clang-format off */
static const int8_t base62_values[ASCII_COUNT] = {
	-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
	-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
	-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
	 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, -1, -1, -1, -1, -1, -1,
	-1, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
	25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, -1, -1, -1, -1, -1,
	-1, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50,
	51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, -1, -1, -1, -1, -1,
};

/* Either case; I and L are 1, O is 0, and a hyphen separates. */
static const int8_t base32_values[ASCII_COUNT] = {
	-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
	-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
	-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -2, -1, -1,
	 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, -1, -1, -1, -1, -1, -1,
	-1, 10, 11, 12, 13, 14, 15, 16, 17,  1, 18, 19,  1, 20, 21,  0,
	22, 23, 24, 25, 26, -1, 27, 28, 29, 30, 31, -1, -1, -1, -1, -1,
	-1, 10, 11, 12, 13, 14, 15, 16, 17,  1, 18, 19,  1, 20, 21,  0,
	22, 23, 24, 25, 26, -1, 27, 28, 29, 30, 31, -1, -1, -1, -1, -1,
};
/* clang-format on */

/*
 * format() and parse() are inline so that the base is a constant, which the
 * compiler can divide by without a division.
 */
static inline void
format(uint64_t value, const char *digits, unsigned base, char *text,
	   int length)
{
	while (length-- > 0)
	{
		text[length] = digits[value % base];
		value /= base;
	}
}

static inline int
value_of(const int8_t *values, char character)
{
	uint8_t code = (uint8_t) character;

	return code < ASCII_COUNT ? values[code] : FOREIGN;
}

static inline IdTextResult
parse(Scanner *text, const int8_t *values, unsigned base, int64_t *id)
{
	IdTextResult result = ID_TEXT_EMPTY;
	uint64_t value = 0;

	scan_trim_blanks(text);
	for (const char *next = text->next; next < text->end; next++)
	{
		int digit = value_of(values, *next);

		if (digit == FOREIGN)
		{
			text->next = next;
			return ID_TEXT_FOREIGN_CHARACTER;
		}
		if (digit == SEPARATOR)
			continue;

		/*
		 * After an overflow, stay at UINT64_MAX and read on: a foreign
		 * character further on would make the more useful error.
		 */
		value = value > INT64_MAX / base ? UINT64_MAX
										 : value * base + (unsigned) digit;
		result = ID_TEXT_OK;
	}
	if (value > INT64_MAX)
		return ID_TEXT_TOO_LARGE;
	*id = (int64_t) value;
	return result;
}

void
base62_format(int64_t id, char text[BASE62_LENGTH])
{
	assert(id >= 0);
	format((uint64_t) id, base62_digits, 62, text, BASE62_LENGTH);
}

void
base32_format(int64_t id, char text[BASE32_LENGTH])
{
	assert(id >= 0);
	format((uint64_t) id, base32_digits, 32, text, BASE32_LENGTH);
}

IdTextResult
base62_parse(Scanner *text, int64_t *id)
{
	return parse(text, base62_values, 62, id);
}

IdTextResult
base32_parse(Scanner *text, int64_t *id)
{
	return parse(text, base32_values, 32, id);
}

void
ulid_format(const uint8_t id[WIDE_ID_SIZE], char text[ULID_LENGTH])
{
	uint64_t high = bytes_get64(id);
	uint64_t low = bytes_get64(id + 8);

	for (int i = ULID_LENGTH - 1; i >= 0; i--)
	{
		text[i] = base32_digits[low % 32];
		low = high << 59 | low >> 5;
		high >>= 5;
	}
}

IdTextResult
ulid_parse(Scanner *text, uint8_t id[WIDE_ID_SIZE])
{
	uint64_t high = 0;
	uint64_t low = 0;

	scan_trim_blanks(text);
	for (const char *next = text->next; next < text->end; next++)
	{
		int digit = value_of(base32_values, *next);

		if (digit == FOREIGN || digit == SEPARATOR)
		{
			text->next = next;
			return ID_TEXT_FOREIGN_CHARACTER;
		}
		high = high << 5 | low >> 59;
		low = low << 5 | (unsigned) digit;
	}
	if (scan_remaining(text) != ULID_LENGTH)
		return ID_TEXT_WRONG_LENGTH;

	/* 26 digits hold 130 bits, so the top two must be zero. */
	if (value_of(base32_values, text->next[0]) > 7)
		return ID_TEXT_TOO_LARGE;
	bytes_put64(id, high);
	bytes_put64(id + 8, low);
	return ID_TEXT_OK;
}
