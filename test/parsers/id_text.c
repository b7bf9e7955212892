/*
 * id_text.c
 *	  The properties of Base62 and Base32 text, against a plain reader.
 */
#include <ctype.h>
#include <string.h>

#include "formats/id_text.h"
#include "parser.h"

#define BASE62_DIGITS                                                          \
	"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

static int64_t
random_id(Dice *dice)
{
	int bits = (int) dice_edgy(dice, 1, 63);

	return dice_edgy(dice, 0, INT64_MAX >> (63 - bits));
}

static int
sign(int64_t value)
{
	return (value > 0) - (value < 0);
}

/* Any of the ways to type a digit of Base32. */
static char
misspell(Dice *dice, char digit)
{
	if (digit == '0')
		return "0Oo"[dice_below(dice, 3)];
	if (digit == '1')
		return "1IiLl"[dice_below(dice, 5)];
	return (char) (dice_one_in(dice, 2) ? tolower(digit) : digit);
}

static void
round_trip(Dice *dice, Input *written, bool is_base32)
{
	void (*format)(int64_t, char *) = is_base32 ? base32_format : base62_format;
	int64_t id = random_id(dice);
	int64_t other_id = random_id(dice);
	char text[BASE32_LENGTH + 1] = "";
	char other_text[BASE32_LENGTH + 1] = "";
	const char *digit = text;
	Scanner scanner;
	int64_t parsed;

	format(id, text);
	format(other_id, other_text);
	REQUIRE(strspn(text, is_base32 ? BASE32_DIGITS : BASE62_DIGITS) ==
			(is_base32 ? 13 : 11));
	REQUIRE(sign(strcmp(text, other_text)) == sign(id - other_id));

	while (digit[0] == '0' && digit[1] != '\0' && !dice_one_in(dice, 8))
		digit++;
	written->size = 0;
	input_append_blank(dice, written);
	for (; *digit != '\0'; digit++)
	{
		written->bytes[written->size++] =
			is_base32 ? misspell(dice, *digit) : *digit;
		if (is_base32 && dice_one_in(dice, 4))
			input_append(written, "-");
	}
	input_append_blank(dice, written);

	scanner = input_scanner(written);
	REQUIRE((is_base32 ? base32_parse : base62_parse)(&scanner, &parsed) ==
			ID_TEXT_OK);
	REQUIRE(parsed == id);
}

static IdTextResult
read_plainly(Scanner *text, bool is_base32, int64_t *id)
{
	const char *alphabet = is_base32 ? BASE32_DIGITS : BASE62_DIGITS;
	bool too_large = false;
	int digits = 0;

	*id = 0;
	for (scan_trim_blanks(text); !scan_done(text); text->next++)
	{
		int c = is_base32 ? base32_spelling(*text->next) : *text->next;
		const char *digit = c != '\0' ? strchr(alphabet, c) : NULL;

		if (is_base32 && c == '-')
			continue;
		if (digit == NULL)
			return ID_TEXT_FOREIGN_CHARACTER;
		too_large |= __builtin_mul_overflow(*id, strlen(alphabet), id);
		too_large |= __builtin_add_overflow(*id, digit - alphabet, id);
		digits++;
	}
	if (digits == 0)
		return ID_TEXT_EMPTY;
	return too_large ? ID_TEXT_TOO_LARGE : ID_TEXT_OK;
}

static bool
examine(const uint8_t *bytes, size_t size, bool is_base32)
{
	/* An exact copy, so that ASan sees a read past either end. */
	const char *text = test_copy(bytes, size);
	Scanner ours = {text, text + size};
	Scanner plain = ours;
	int64_t id;
	int64_t plain_id;
	IdTextResult result = (is_base32 ? base32_parse : base62_parse)(&ours, &id);

	REQUIRE(result == read_plainly(&plain, is_base32, &plain_id));
	REQUIRE(result != ID_TEXT_OK || id == plain_id);
	REQUIRE(result != ID_TEXT_FOREIGN_CHARACTER || ours.next == plain.next);
	return result == ID_TEXT_OK;
}

static void
round_trip_base62(Dice *dice, Input *written)
{
	round_trip(dice, written, false);
}

static void
round_trip_base32(Dice *dice, Input *written)
{
	round_trip(dice, written, true);
}

static bool
examine_base62(const uint8_t *bytes, size_t size)
{
	return examine(bytes, size, false);
}

static bool
examine_base32(const uint8_t *bytes, size_t size)
{
	return examine(bytes, size, true);
}

const Parser base62_parser = {"base62", round_trip_base62, examine_base62};
const Parser base32_parser = {"base32", round_trip_base32, examine_base32};
