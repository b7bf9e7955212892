/*
 * utf8_argument.h
 *	  Short text arguments as UTF-8, so that a result does not depend on the
 *	  database's encoding.
 */
#ifndef IDGEN_UTF8_ARGUMENT_H
#define IDGEN_UTF8_ARGUMENT_H

#include "mb/pg_wchar.h"

#include "base/errors.h"
#include "core/scanner.h"

static inline bool
is_ascii(const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
	{
		if (IS_HIGHBIT_SET(bytes[i]))
			return false;
	}
	return true;
}

static inline Scanner
utf8_argument(FunctionCallInfo fcinfo, int position, const char *name,
			  size_t max_size)
{
	text *value = PG_GETARG_TEXT_PP(position);
	const char *bytes = VARDATA_ANY(value);
	size_t size = VARSIZE_ANY_EXHDR(value);

	if (GetDatabaseEncoding() != PG_UTF8 && size <= max_size &&
		!is_ascii(bytes, size))
	{
		const char *converted = pg_server_to_any(bytes, (int) size, PG_UTF8);

		if (converted != bytes)
			size = strlen(converted);
		bytes = converted;
	}
	if (unlikely(size > max_size))
		raise_too_long(name, max_size);
	return (Scanner){bytes, bytes + size};
}

#endif
