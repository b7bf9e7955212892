/*
 * scanner.c
 *	  A cursor over a piece of text, for the parsers.  It reads nothing outside
 *	  that piece, which needs no terminator.
 *
 * Pure C.
 */
#include <assert.h>
#include <string.h>

#include "util/scanner.h"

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

/* The bytes in the blank character at one end of the text, or 0 if none. */
static size_t
blank_size(const Scanner *text, bool at_end)
{
	static const struct
	{
		const char *first;
		const char *last;
	} blanks[] = {
		{" ", " "},
		{"\t", "\r"},
		{"\xc2\xa0", "\xc2\xa0"},		  /* no-break space */
		{"\xe2\x80\x80", "\xe2\x80\x8f"}, /* spaces of set widths, and marks */
		{"\xe2\x80\xa8", "\xe2\x80\xaf"}, /* line ends, and text direction */
		{"\xe2\x81\x9f", "\xe2\x81\xa9"}, /* word joiner, and the like */
		{"\xe3\x80\x80", "\xe3\x80\x80"}, /* ideographic space */
		{"\xef\xbb\xbf", "\xef\xbb\xbf"}, /* byte-order mark */
	};

	for (size_t i = 0; i < sizeof(blanks) / sizeof(blanks[0]); i++)
	{
		size_t size = strlen(blanks[i].first);
		const char *start;

		if (size > (size_t) scan_remaining(text))
			continue;
		start = at_end ? text->end - size : text->next;
		if (memcmp(start, blanks[i].first, size) >= 0 &&
			memcmp(start, blanks[i].last, size) <= 0)
			return size;
	}
	return 0;
}

static bool
is_visible_ascii(char character)
{
	return character > ' ' && character <= '~';
}

void
scan_trim_blanks(Scanner *scanner)
{
	size_t size;

	/* Most text has no blanks, and the search costs more than reading an ID. */
	if (!scan_done(scanner) && is_visible_ascii(scanner->next[0]) &&
		is_visible_ascii(scanner->end[-1]))
		return;

	while ((size = blank_size(scanner, false)) > 0)
		scanner->next += size;
	while ((size = blank_size(scanner, true)) > 0)
		scanner->end -= size;
}

bool
scan_equals(Scanner scanner, const char *lower_case_word)
{
	return scan_word(&scanner, lower_case_word) && scan_done(&scanner);
}
