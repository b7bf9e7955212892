/*
 * scanner.h
 *	  A cursor over a piece of text, for the parsers.  Its letters and digits
 *	  are ASCII's, so that no result depends on the locale.
 *
 * Pure C.
 */
#ifndef IDGEN_UTIL_SCANNER_H
#define IDGEN_UTIL_SCANNER_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Scanner
{
	const char *next;
	const char *end;
} Scanner;

static inline bool
scan_done(const Scanner *scanner)
{
	return scanner->next == scanner->end;
}

static inline int
scan_remaining(const Scanner *scanner)
{
	assert(scanner->next <= scanner->end);
	return (int) (scanner->end - scanner->next);
}

/* Each of these consumes what it matches, and nothing if it does not match. */
extern bool scan_any_of(Scanner *scanner, const char *characters);
extern bool scan_word(Scanner *scanner, const char *lower_case_word);

/* Reads up to max_digits (at most 18) digits; returns how many there were. */
extern int scan_digits(Scanner *scanner, int max_digits, int64_t *value);

/* Drop any run of these characters: at the start, or at both ends. */
extern void scan_skip(Scanner *scanner, const char *characters);
extern void scan_trim(Scanner *scanner, const char *characters);

/*
 * Drops white space from both ends of UTF-8 text, and also the invisible
 * characters that come with pasted text, such as a byte-order mark.
 */
extern void scan_trim_blanks(Scanner *scanner);

/* Is all that remains this word, in any letter case? */
extern bool scan_equals(Scanner scanner, const char *lower_case_word);

#define SCAN_SPACES " \t\r\n"

#endif
