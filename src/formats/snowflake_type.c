/*
 * snowflake_type.c
 *	  The input function of the type snowflake.  Its other functions are those
 *	  of bigint, apart from min() and max() in snowflake/min_max.c.
 */
#include "postgres.h"

#include "compat.h"

#include "formats/text_forms.h"
#include "util/input_text.h"

/* What a bigint may be made of, on any version: signs, prefixes and so on. */
#define BIGINT_CHARACTERS "0123456789ABCDEFabcdefOoXx_+- \t\n\v\f\r"

SQL_FUNCTION(snowflake_in);
Datum
snowflake_in(PG_FUNCTION_ARGS)
{
	const char *given = PG_GETARG_CSTRING(0);
	const Scanner whole = utf8_input(given);
	Scanner rest = whole;
	int64_t id;
	IdTextResult result = decimal_parse(&rest, &id);

	if (likely(result == ID_TEXT_OK))
		PG_RETURN_INT64(id);
	if (given[strspn(given, BIGINT_CHARACTERS)] == '\0')
		return int8in(fcinfo);

	ereturn(fcinfo->context, (Datum) 0,
			errcode(result == ID_TEXT_TOO_LARGE
						? ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE
						: ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("invalid %s ID: \"%s\"", "Snowflake", given),
			errdetail_id_text(result, whole, rest),
			errhint("Write all of its digits. A form such as 1.75929E+17 has "
					"lost some, so copy the ID as text."));
}
