/*
 * typeid.c
 *	  The properties of a TypeID's text, against a regular expression and a
 *	  reader that goes bit by bit.
 */
#include <ctype.h>
#include <regex.h>
#include <string.h>

#include "formats/typeid_text.h"
#include "parser.h"

/* The lengths are checked apart, as musl's regexec() loses a nested bound. */
#define PREFIX_PATTERN "[a-z]([a-z_]*[a-z])?"
#define LONGEST_PREFIX 63
#define LONGEST_ID	   (LONGEST_PREFIX + 1 + 26)

static void
round_trip(Dice *dice, Input *written)
{
	char letters[TYPEID_MAX_PREFIX_LENGTH];
	int length = (int) dice_edgy(dice, 0, TYPEID_MAX_PREFIX_LENGTH);
	Scanner prefix = {letters, letters + length};
	uint8_t uuid[WIDE_ID_SIZE];
	TypeIdError error;
	TypeId id;

	for (int i = 0; i < length; i++)
	{
		bool is_underscore = i > 0 && i < length - 1 && dice_one_in(dice, 8);

		letters[i] = (char) (is_underscore ? '_' : dice_edgy(dice, 'a', 'z'));
	}
	for (int i = 0; i < WIDE_ID_SIZE; i++)
		uuid[i] = (uint8_t) dice_edgy(dice, 0, 255);
	typeid_write(prefix, uuid, (char *) written->bytes);
	written->size = (size_t) typeid_length(prefix);

	REQUIRE(typeid_read(input_scanner(written), &id, &error));
	REQUIRE(scan_remaining(&id.prefix) == length);
	REQUIRE(memcmp(id.prefix.next, letters, (size_t) length) == 0);
	REQUIRE(memcmp(id.uuid, uuid, WIDE_ID_SIZE) == 0);
}

/* Compiles the pattern on first use.  Each of ours has a subexpression. */
static bool
matches(regex_t *regex, const char *pattern, const uint8_t *bytes, size_t size)
{
	char *text = memcpy(test_allocate(size + 1), bytes, size);

	if (regex->re_nsub == 0)
		REQUIRE(regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB) == 0);
	return strlen(text) == size && regexec(regex, text, 0, NULL, 0) == 0;
}

/* The suffix begins with two spare bits. */
static void
require_bits(const char *suffix, const uint8_t uuid[WIDE_ID_SIZE])
{
	for (int bit = 0; bit < 8 * WIDE_ID_SIZE; bit++)
	{
		size_t digit =
			strcspn(BASE32_DIGITS,
					(char[]){(char) toupper(suffix[(bit + 2) / 5]), '\0'});

		REQUIRE((digit >> (4 - (bit + 2) % 5) & 1) ==
				(uuid[bit / 8] >> (7 - bit % 8) & 1U));
	}
}

/* A reason goes into messages, so it is a whole sentence in plain ASCII. */
static void
require_sentence(const char *detail)
{
	REQUIRE(isupper(detail[0]) && detail[strlen(detail) - 1] == '.');
	for (; *detail != '\0'; detail++)
		REQUIRE(*detail >= ' ' && *detail <= '~');
}

static bool
examine(const uint8_t *bytes, size_t size)
{
	static regex_t prefix_regex;
	static regex_t id_regex;
	const char *text = test_copy(bytes, size);
	Scanner whole = {text, text + size};
	char *rewritten = test_allocate(size);
	TypeIdError error;
	TypeId id;
	bool parsed;

	REQUIRE(typeid_check_prefix(whole, &error) ==
			(size <= LONGEST_PREFIX &&
			 matches(&prefix_regex, "^(" PREFIX_PATTERN ")?$", bytes, size)));

	error = (TypeIdError){""};
	parsed = typeid_read(whole, &id, &error);
	REQUIRE(parsed ==
			(size <= LONGEST_ID &&
			 matches(&id_regex,
					 "^(" PREFIX_PATTERN "_)?[0-7][0-9a-hjkmnp-tv-z]{25}$",
					 bytes, size)));
	if (!parsed)
	{
		require_sentence(error.detail);
		return false;
	}
	require_bits(whole.end - TYPEID_SUFFIX_LENGTH, id.uuid);

	/* Each ID has only one spelling. */
	REQUIRE((size_t) typeid_length(id.prefix) == size);
	typeid_write(id.prefix, id.uuid, rewritten);
	REQUIRE(memcmp(rewritten, text, size) == 0);
	return true;
}

const Parser typeid_parser = {"typeid", round_trip, examine};
