/*
 * scanner.c
 *	  A cursor over a piece of text, for the parsers.  It reads nothing outside
 *	  that piece, which needs no terminator.
 *
 * Pure C.
 */
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "util/pure.h"
#include "util/scanner.h"

#define REPLACEMENT_CHARACTER 0xfffd

static bool
is_any_of(char c, const char *characters)
{
	return c != '\0' && strchr(characters, c) != NULL;
}

static int
ascii_lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool
scan_any_of(Scanner *scanner, const char *characters)
{
	if (scan_done(scanner) || !is_any_of(*scanner->next, characters))
		return false;
	scanner->next++;
	return true;
}

bool
scan_word(Scanner *scanner, const char *lower_case_word)
{
	const char *next = scanner->next;

	for (const char *c = lower_case_word; *c != '\0'; c++, next++)
	{
		if (next == scanner->end || ascii_lower(*next) != *c)
			return false;
	}
	scanner->next = next;
	return true;
}

int
scan_digits(Scanner *scanner, int max_digits, int64_t *value)
{
	int digits = 0;

	assert(max_digits >= 1 && max_digits <= 18);
	*value = 0;
	while (digits < max_digits && scan_any_of(scanner, "0123456789"))
	{
		*value = *value * 10 + (scanner->next[-1] - '0');
		digits++;
	}
	return digits;
}

void
scan_skip(Scanner *scanner, const char *characters)
{
	while (scan_any_of(scanner, characters))
		continue;
}

void
scan_trim(Scanner *scanner, const char *characters)
{
	scan_skip(scanner, characters);
	while (!scan_done(scanner) && is_any_of(scanner->end[-1], characters))
		scanner->end--;
}

static bool
continues_character(char byte)
{
	return ((uint8_t) byte & 0xc0) == 0x80;
}

/* A byte that begins no valid character is consumed by itself. */
static uint32_t
scan_code_point(Scanner *scanner)
{
	static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
	uint32_t code = (uint8_t) *scanner->next++;
	int more = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);

	if (code < 0x80)
		return code;
	if (more == 0 || code >= 0xf8 || more > scan_remaining(scanner))
		return REPLACEMENT_CHARACTER;

	code &= 0x3fU >> more;
	for (int i = 0; i < more; i++)
	{
		if (!continues_character(scanner->next[i]))
			return REPLACEMENT_CHARACTER;
		code = code << 6 | ((uint8_t) scanner->next[i] & 0x3fU);
	}
	if (code < least[more])
		return REPLACEMENT_CHARACTER;
	scanner->next += more;
	return code;
}

int
scan_character(Scanner *scanner)
{
	static const struct
	{
		uint16_t first;
		uint16_t last;
		char plain;
	} stand_ins[] = {
		{0x0009, 0x000d, ' '},	/* tabs and line ends */
		{0x00a0, 0x00a0, ' '},	/* no-break space */
		{0x00ab, 0x00ab, '"'},	/* left guillemet */
		{0x00ad, 0x00ad, ' '},	/* soft hyphen */
		{0x00bb, 0x00bb, '"'},	/* right guillemet */
		{0x2000, 0x200f, ' '},	/* spaces of set widths, and marks */
		{0x2010, 0x2015, '-'},	/* hyphens and dashes */
		{0x2018, 0x201b, '\''}, /* single quotation marks */
		{0x201c, 0x201f, '"'},	/* double ones */
		{0x2028, 0x202f, ' '},	/* line ends, and text direction */
		{0x205f, 0x2069, ' '},	/* word joiner, and the like */
		{0x2212, 0x2212, '-'},	/* minus sign */
		{0x3000, 0x3000, ' '},	/* ideographic space */
		{0xfeff, 0xfeff, ' '},	/* byte-order mark */
	};
	uint32_t code;

	assert(!scan_done(scanner));
	code = scan_code_point(scanner);
	if (code >= ' ' && code < 0x80)
		return (int) code;

	/* The full-width forms of East Asian keyboards are in ASCII's order. */
	if (code >= 0xff01 && code <= 0xff5e)
		return (int) code - 0xff01 + '!';
	for (int i = 0; i < LENGTH_OF(stand_ins); i++)
	{
		if (code >= stand_ins[i].first && code <= stand_ins[i].last)
			return stand_ins[i].plain;
	}
	return SCAN_FOREIGN;
}

/* Like scan_character(), but from the other end. */
static int
scan_last_character(Scanner *scanner)
{
	Scanner last = {scanner->end - 1, scanner->end};
	int character;

	while (last.next > scanner->next && continues_character(*last.next))
		last.next--;
	scanner->end = last.next;
	character = scan_character(&last);
	return scan_done(&last) ? character : SCAN_FOREIGN;
}

void
scan_trim_blanks(Scanner *scanner)
{
	Scanner rest = *scanner;

	while (!scan_done(&rest) && scan_character(&rest) == ' ')
		*scanner = rest;
	rest = *scanner;
	while (!scan_done(&rest) && scan_last_character(&rest) == ' ')
		*scanner = rest;
}

static bool
drop_pair(Scanner *scanner, const char *pairs)
{
	Scanner inside = *scanner;
	int first = scan_done(&inside) ? SCAN_FOREIGN : scan_character(&inside);
	int last = scan_done(&inside) ? SCAN_FOREIGN : scan_last_character(&inside);

	for (; *pairs != '\0'; pairs += 2)
	{
		if (first == pairs[0] && last == pairs[1])
		{
			*scanner = inside;
			return true;
		}
	}
	return false;
}

void
scan_unwrap(Scanner *scanner, const char *pairs)
{
	do
		scan_trim_blanks(scanner);
	while (drop_pair(scanner, pairs));
}

/*
 * Appends a run of digits to a value, which stays at UINT64_MAX once too large.
 */
static int
append_digits(Scanner *scanner, uint64_t *value)
{
	int digits = 0;

	for (Scanner rest = *scanner; !scan_done(&rest); *scanner = rest, digits++)
	{
		int character = scan_character(&rest);

		if (character < '0' || character > '9')
			break;
		*value = *value > INT64_MAX / 10
					 ? UINT64_MAX
					 : *value * 10 + (unsigned) (character - '0');
	}
	return digits;
}

/*
 * Appends three or more groups of three digits, all after the same separator.
 */
static void
append_thousands(Scanner *scanner, uint64_t *value)
{
	Scanner rest = *scanner;
	uint64_t whole = *value;
	int separator = SCAN_FOREIGN;

	for (int groups = 1; !scan_done(&rest); groups++)
	{
		int character = scan_character(&rest);

		if (groups == 1 && is_any_of((char) character, ",._' "))
			separator = character;
		if (separator == SCAN_FOREIGN || character != separator ||
			append_digits(&rest, &whole) != 3)
			break;
		if (groups >= 3)
		{
			*scanner = rest;
			*value = whole;
		}
	}
}

bool
scan_number(Scanner *scanner, int64_t *value)
{
	Scanner rest = *scanner;
	uint64_t number = 0;
	int digits = append_digits(&rest, &number);

	if (digits >= 1 && digits <= 3)
		append_thousands(&rest, &number);
	if (digits == 0 || number > INT64_MAX)
		return false;
	*scanner = rest;
	*value = (int64_t) number;
	return true;
}

void
scan_name_character(Scanner text, const char *character,
					char name[SCAN_NAME_SIZE])
{
	int position = 0;
	uint32_t code = 0;

	assert(character >= text.next && character < text.end);
	for (; text.next <= character; position++)
		code = scan_code_point(&text);
	if (code >= ' ' && code <= '~')
		(void) snprintf(name, SCAN_NAME_SIZE, "Character %d, \"%c\"", position,
						(char) code);
	else
		(void) snprintf(name, SCAN_NAME_SIZE, "Character %d, U+%04X", position,
						(unsigned) code);
}

bool
scan_equals(Scanner scanner, const char *lower_case_word)
{
	return scan_word(&scanner, lower_case_word) && scan_done(&scanner);
}
