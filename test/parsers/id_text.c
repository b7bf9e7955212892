/*
 * id_text.c
 *	  The properties of Base62, Base32 and decimal text, against plain readers.
 */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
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
	for (; *digit != '\0'; digit++)
	{
		char spelled[] = {(char) (is_base32 ? misspell(dice, *digit) : *digit),
						  '\0'};

		input_append_disguised(dice, written, spelled);
		if (is_base32 && dice_one_in(dice, 4))
			input_append_disguised(dice, written,
								   dice_one_in(dice, 2) ? "-" : " ");
	}
	input_wrap(dice, written, SCAN_QUOTES SCAN_BRACKETS);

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
	scan_unwrap(text, SCAN_QUOTES SCAN_BRACKETS);
	for (Scanner rest = *text; !scan_done(&rest); *text = rest)
	{
		int plain = scan_character(&rest);
		int c = is_base32 ? base32_spelling((char) plain) : plain;
		const char *digit = c != '\0' ? strchr(alphabet, c) : NULL;

		if (is_base32 && (c == '-' || c == ' '))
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
	if (result == ID_TEXT_FOREIGN_CHARACTER)
	{
		char name[SCAN_NAME_SIZE];

		REQUIRE(ours.next == plain.next);
		scan_name_character((Scanner){text, text + size}, ours.next, name);
		REQUIRE(strlen(name) < SCAN_NAME_SIZE - 1);
	}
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

static void
round_trip_decimal(Dice *dice, Input *written)
{
	static const char *const separators[] = {"", ",", ".", "_", "'", " "};
	int64_t id = random_id(dice);
	char text[24];
	int length = snprintf(text, sizeof(text), "%" PRId64, id);
	const char *separator = length >= 10 ? DICE_PICK(dice, separators) : "";
	Scanner scanner;
	int64_t parsed;

	written->size = 0;
	for (int i = 0; i < length; i++)
	{
		if (i > 0 && (length - i) % 3 == 0)
			input_append_disguised(dice, written, separator);
		input_append_disguised(dice, written, (char[]){text[i], '\0'});
	}
	input_wrap(dice, written, SCAN_QUOTES);

	scanner = input_scanner(written);
	REQUIRE(decimal_parse(&scanner, &parsed) == ID_TEXT_OK);
	REQUIRE(parsed == id);
}

static bool
read_decimal_plainly(Scanner text, int64_t *id)
{
	static regex_t form;
	static bool is_compiled;
	char *plain = plain_text(text, SCAN_QUOTES);
	char *end = plain;

	if (!is_compiled)
		REQUIRE(
			regcomp(&form,
					"^[0-9]+$|^[0-9]{1,3}((,[0-9]{3}){3,}|([.][0-9]{3}){3,}|"
					"(_[0-9]{3}){3,}|('[0-9]{3}){3,}|( [0-9]{3}){3,})$",
					REG_EXTENDED | REG_NOSUB) == 0);
	is_compiled = true;
	if (regexec(&form, plain, 0, NULL, 0) != 0)
		return false;

	for (const char *next = plain; *next != '\0'; next++)
	{
		if (isdigit(*next))
			*end++ = *next;
	}
	*end = '\0';
	errno = 0;
	*id = strtoll(plain, NULL, 10);
	return errno == 0;
}

static bool
examine_decimal(const uint8_t *bytes, size_t size)
{
	const char *text = test_copy(bytes, size);
	Scanner whole = {text, text + size};
	Scanner rest = whole;
	int64_t id;
	int64_t plain_id;
	IdTextResult result = decimal_parse(&rest, &id);

	REQUIRE((result == ID_TEXT_OK) == read_decimal_plainly(whole, &plain_id));
	REQUIRE(result != ID_TEXT_OK || id == plain_id);
	REQUIRE(result != ID_TEXT_FOREIGN_CHARACTER || !scan_done(&rest));
	return result == ID_TEXT_OK;
}

const Parser decimal_parser = {"decimal", round_trip_decimal, examine_decimal};
const Parser base62_parser = {"base62", round_trip_base62, examine_base62};
const Parser base32_parser = {"base32", round_trip_base32, examine_base32};
