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
 * Pasted text is UTF-8, and word processors and keyboards put their own kinds
 * of space, dash, quote and digit into it.  This consumes one character, and
 * returns the ASCII one that it stands for, or SCAN_FOREIGN.  All white space
 * and invisible characters, such as a byte-order mark, stand for a space.
 */
extern int scan_character(Scanner *scanner);

#define SCAN_FOREIGN (-1)

/* Drops all that stands for a space from both ends. */
extern void scan_trim_blanks(Scanner *scanner);

/*
 * Drops blanks too, and any of these pairs that enclose the text.  Half a pair
 * stays, as it is a sign that the text was cut short.
 */
extern void scan_unwrap(Scanner *scanner, const char *pairs);

#define SCAN_QUOTES	  "\"\"''``"
#define SCAN_BRACKETS "(){}[]<>"

/*
 * Reads a number with no sign, which may have a separator between thousands.
 * It then needs at least ten digits, since 1.234 may be a fraction and 101,102
 * a list.  Consumes nothing, and returns false, if there is no such int64.
 */
extern bool scan_number(Scanner *scanner, int64_t *value);

#define SCAN_NAME_SIZE 40

/*
 * Names a character of a text for a message, as in: Character 3, "x".  One that
 * may be invisible or look like another is given by its code point.
 */
extern void scan_name_character(Scanner text, const char *character,
								char name[SCAN_NAME_SIZE]);

/* Is all that remains this word, in any letter case? */
extern bool scan_equals(Scanner scanner, const char *lower_case_word);

#define SCAN_SPACES " \t\r\n"

#endif
