/*
 * text_forms.c
 *	  The SQL functions that convert IDs to and from Base62 and Base32, and
 *	  their errors.  id_text.c does the converting.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/builtins.h"

#include "formats/formats.h"
#include "formats/id_text.h"
#include "util/sql_function.h"

typedef struct TextForm
{
	const char *name;
	const char *alphabet_hint;
	const char *greatest;
	int length;
	void (*format)(int64_t id, char *text);
	IdTextResult (*parse)(Scanner *text, int64_t *id);
} TextForm;

static const TextForm base62 = {
	.name = "Base62",
	.alphabet_hint = "Write it with 0 to 9, A to Z and a to z.",
	.greatest = "AzL8n0Y58m7",
	.length = BASE62_LENGTH,
	.format = base62_format,
	.parse = base62_parse,
};

static const TextForm base32 = {
	.name = "Base32",
	.alphabet_hint = "Write it with 0 to 9 and the letters other than U. "
					 "Hyphens are ignored.",
	.greatest = "7ZZZZZZZZZZZZ",
	.length = BASE32_LENGTH,
	.format = base32_format,
	.parse = base32_parse,
};

static inline Datum
format_id(FunctionCallInfo fcinfo, const TextForm *form)
{
	int64 id = unsigned_id_argument(fcinfo, 0);
	text *result = allocate_text(form->length);

	form->format(id, VARDATA(result));
	PG_RETURN_TEXT_P(result);
}

/*
 * Shows a character that is not printable ASCII by its code point, because it
 * may be invisible or look like a digit.
 */
static int
errdetail_foreign(const char *start, const char *character)
{
	pg_wchar code = utf8_to_unicode((const unsigned char *) character);
	int position = 1;

	for (; start < character; start += pg_utf_mblen((const uint8 *) start))
		position++;
	if (code >= ' ' && code <= '~')
		return errdetail("Character %d, \"%c\", is not in the alphabet.",
						 position, *character);
	return errdetail("Character %d, U+%04X, is not in the alphabet.", position,
					 code);
}

static inline Datum
parse_id(FunctionCallInfo fcinfo, const TextForm *form)
{
	Scanner input = utf8_argument(fcinfo, 0, "encoded ID", MAX_ID_TEXT_SIZE);
	const char *start = input.next;
	int64_t id;
	IdTextResult result = form->parse(&input, &id);
	const char *given;

	if (likely(result == ID_TEXT_OK))
		PG_RETURN_INT64(id);

	given = TextDatumGetCString(PG_GETARG_DATUM(0));
	if (result == ID_TEXT_TOO_LARGE)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("%s ID \"%s\" is out of range", form->name, given),
				errdetail("The greatest is \"%s\", which is 2^63 - 1.",
						  form->greatest),
				errhint("Check that it is %s, and has no extra characters.",
						form->name));
	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("invalid %s ID: \"%s\"", form->name, given),
			result == ID_TEXT_EMPTY
				? errdetail("It is empty: it has no digits.")
				: errdetail_foreign(start, input.next),
			errhint("%s", form->alphabet_hint));
}

SQL_FUNCTION(snowflake_to_base62);
Datum
snowflake_to_base62(PG_FUNCTION_ARGS)
{
	return format_id(fcinfo, &base62);
}

SQL_FUNCTION(snowflake_from_base62);
Datum
snowflake_from_base62(PG_FUNCTION_ARGS)
{
	return parse_id(fcinfo, &base62);
}

SQL_FUNCTION(snowflake_to_base32);
Datum
snowflake_to_base32(PG_FUNCTION_ARGS)
{
	return format_id(fcinfo, &base32);
}

SQL_FUNCTION(snowflake_from_base32);
Datum
snowflake_from_base32(PG_FUNCTION_ARGS)
{
	return parse_id(fcinfo, &base32);
}
