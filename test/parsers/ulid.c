/*
 * ulid.c
 *	  The properties of a ULID's text, against a reader that goes bit by bit.
 */
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "formats/id_text.h"
#include "parser.h"

static void
write_as_uuid(Dice *dice, const uint8_t id[WIDE_ID_SIZE], Input *written)
{
	bool has_hyphens = dice_one_in(dice, 2);

	for (int i = 0; i < WIDE_ID_SIZE; i++)
	{
		char hex[3];

		if (has_hyphens && i >= 4 && i <= 10 && i % 2 == 0)
			input_append_disguised(dice, written, "-");
		(void) snprintf(hex, sizeof(hex), i % 2 == 0 ? "%02x" : "%02X", id[i]);
		input_append_disguised(dice, written, hex);
	}
}

static void
write_in_groups(Dice *dice, const char *text, Input *written)
{
	int group = 1 + dice_below(dice, 2 * ULID_LENGTH);

	for (int i = 0; i < ULID_LENGTH; i++)
	{
		char digit = (char) (dice_one_in(dice, 2) ? tolower(text[i]) : text[i]);

		if (i > 0 && i % group == 0)
			input_append_disguised(dice, written,
								   dice_one_in(dice, 2) ? "-" : " ");
		input_append_disguised(dice, written, (char[]){digit, '\0'});
	}
}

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

	written->size = 0;
	if (dice_one_in(dice, 4))
		write_as_uuid(dice, id, written);
	else
		write_in_groups(dice, text, written);
	input_wrap(dice, written, SCAN_QUOTES SCAN_BRACKETS);

	scanner = input_scanner(written);
	REQUIRE(ulid_parse(&scanner, parsed) == ID_TEXT_OK);
	REQUIRE(memcmp(parsed, id, WIDE_ID_SIZE) == 0);
}

static bool
read_plainly(Scanner text, uint8_t id[WIDE_ID_SIZE])
{
	char *plain = plain_text(text, SCAN_QUOTES SCAN_BRACKETS);
	bool is_uuid = fnmatch("[!-][!-][!-][!-][!-][!-][!-][!-]-[!-][!-][!-][!-]-"
						   "[!-][!-][!-][!-]-[!-][!-][!-][!-]-*",
						   plain, 0) == 0;
	const char *digits;
	int count = 0;
	int width;
	int spare;

	for (const char *next = plain; *next != '\0'; next++)
	{
		if (*next != '-' && *next != ' ')
			plain[count++] = *next;
	}
	is_uuid |= count == 2 * WIDE_ID_SIZE;
	if (count != (is_uuid ? 2 * WIDE_ID_SIZE : ULID_LENGTH))
		return false;

	digits = is_uuid ? "0123456789ABCDEF" : BASE32_DIGITS;
	width = is_uuid ? 4 : 5;
	spare = width * count - 8 * WIDE_ID_SIZE;
	for (int bit = -spare; bit < 8 * WIDE_ID_SIZE; bit++)
	{
		char given = plain[(bit + spare) / width];
		const char *digit =
			strchr(digits, is_uuid ? toupper(given) : base32_spelling(given));

		if (digit == NULL)
			return false;
		if (((digit - digits) >> (width - 1 - (bit + spare) % width) & 1) == 0)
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
