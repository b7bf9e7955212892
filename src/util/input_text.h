/*
 * input_text.h
 *	  The argument of a type's input function, as the parsers take it.
 */
#ifndef IDGEN_UTIL_INPUT_TEXT_H
#define IDGEN_UTIL_INPUT_TEXT_H

#include "util/sql_function.h"

/*
 * Returns the text as UTF-8, with a terminator after it.  The parsers take any
 * bytes, so those of a SQL_ASCII database need no check, which could raise an
 * error where the caller has asked for a soft one.
 */
static inline Scanner
utf8_input(const char *given)
{
	size_t size = strlen(given);
	int encoding = GetDatabaseEncoding();

	if (encoding != PG_UTF8 && encoding != PG_SQL_ASCII &&
		!is_ascii(given, size))
	{
		given = pg_server_to_any(given, (int) size, PG_UTF8);
		size = strlen(given);
	}
	return (Scanner){given, given + size};
}

#endif
