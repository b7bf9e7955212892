/*
 * ulid.c
 *	  The properties of a ULID's text, against a reader that goes bit by bit.
 */
#include <ctype.h>
#include <string.h>

#include "formats/id_text.h"
#include "parser.h"

#define SPARE_BITS (5 * ULID_LENGTH - 8 * WIDE_ID_SIZE)

static void
round_trip(Dice *dice, Input *written)
{
	uint8_t id[WIDE_ID_SIZE];
	uint8_t other[WIDE_ID_SIZE];
	uint8_t parsed[WIDE_ID_SIZE];
	char text[ULID_LENGTH + 1] = "";
	char other_text[ULID_LENGTH + 1] = "";
	Scanner scanner;

	for (int i = 0; i < WIDE_ID_SIZE; i++)
		id[i] = other[i] = (uint8_t) dice_edgy(dice, 0, 255);
	other[dice_below(dice, WIDE_ID_SIZE)] ^= 0x11;
	ulid_format(id, text);
	ulid_format(other, other_text);
	REQUIRE(strspn(text, BASE32_DIGITS) == ULID_LENGTH);
	REQUIRE((strcmp(text, other_text) < 0) ==
			(memcmp(id, other, WIDE_ID_SIZE) < 0));

	for (char *digit = text; *digit != '\0'; digit++)
		*digit = (char) (dice_one_in(dice, 2) ? tolower(*digit) : *digit);
	written->size = 0;
	input_append_blank(dice, written);
	input_append(written, text);
	input_append_blank(dice, written);

	scanner = input_scanner(written);
	REQUIRE(ulid_parse(&scanner, parsed) == ID_TEXT_OK);
	REQUIRE(memcmp(parsed, id, WIDE_ID_SIZE) == 0);
}

static bool
read_plainly(Scanner text, uint8_t id[WIDE_ID_SIZE])
{
	const char *digits = BASE32_DIGITS;

	scan_trim_blanks(&text);
	if (scan_remaining(&text) != ULID_LENGTH)
		return false;
	for (int bit = -SPARE_BITS; bit < 8 * WIDE_ID_SIZE; bit++)
	{
		int c = base32_spelling(text.next[(bit + SPARE_BITS) / 5]);
		const char *digit = c != '\0' ? strchr(digits, c) : NULL;

		if (digit == NULL)
			return false;
		if (((digit - digits) & 16 >> (bit + SPARE_BITS) % 5) == 0)
			continue;
		if (bit < 0)
			return false;
		id[bit / 8] |= 128 >> bit % 8;
	}
	return true;
}

static bool
examine(const uint8_t *bytes, size_t size)
{
	const char *text = test_copy(bytes, size);
	Scanner whole = {text, text + size};
	Scanner rest = whole;
	uint8_t id[WIDE_ID_SIZE];
	uint8_t plain_id[WIDE_ID_SIZE] = {0};
	bool parsed = ulid_parse(&rest, id) == ID_TEXT_OK;

	REQUIRE(parsed == read_plainly(whole, plain_id));
	REQUIRE(!parsed || memcmp(id, plain_id, WIDE_ID_SIZE) == 0);
	return parsed;
}

const Parser ulid_parser = {"ulid", round_trip, examine};
