/*
 * layout_type.c
 *	  The type snowflake_layout.  A value is the layout's stored form, which is
 *	  canonical, so comparing and hashing work on its bytes.
 */
#include "postgres.h"

#include "compat.h"

#include "common/hashfn.h"
#include "libpq/pqformat.h"

#include "snowflake/snowflake.h"
#include "util/input_text.h"

SQL_FUNCTION(snowflake_layout_in);
Datum
snowflake_layout_in(PG_FUNCTION_ARGS)
{
	const char *text = PG_GETARG_CSTRING(0);
	Layout layout;
	LayoutError error;

	if (layout_parse(utf8_input(text).next, &layout, &error))
		PG_RETURN_DATUM(layout_to_datum(&layout));

	ereturn(fcinfo->context, (Datum) 0,
			errcode(error.out_of_range ? ERRCODE_INVALID_PARAMETER_VALUE
									   : ERRCODE_INVALID_TEXT_REPRESENTATION),
			strlen(text) > LAYOUT_MAX_INPUT_LENGTH
				? errmsg("invalid snowflake layout")
				: errmsg("invalid snowflake layout: \"%s\"", text),
			errdetail_internal("%s", error.detail), errhint("%s", error.hint));
}

SQL_FUNCTION(snowflake_layout_out);
Datum
snowflake_layout_out(PG_FUNCTION_ARGS)
{
	Layout layout = layout_from_datum(PG_GETARG_DATUM(0));

	PG_RETURN_CSTRING(layout_to_cstring(&layout));
}

SQL_FUNCTION(snowflake_layout_recv);
Datum
snowflake_layout_recv(PG_FUNCTION_ARGS)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	const char *bytes = pq_getmsgbytes(message, LAYOUT_ENCODED_SIZE);
	Layout layout;

	if (!layout_decode((const uint8 *) bytes, &layout))
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("invalid field in external snowflake_layout value"),
				errhint("Send the bytes that snowflake_layout_send() gives, or "
						"use the text form."));
	PG_RETURN_DATUM(layout_to_datum(&layout));
}

SQL_FUNCTION(snowflake_layout_send);
Datum
snowflake_layout_send(PG_FUNCTION_ARGS)
{
	StringInfoData message;

	pq_begintypsend(&message);
	pq_sendbytes(&message, PG_GETARG_POINTER(0), LAYOUT_ENCODED_SIZE);
	PG_RETURN_BYTEA_P(pq_endtypsend(&message));
}

static int
compare(FunctionCallInfo fcinfo)
{
	return memcmp(PG_GETARG_POINTER(0), PG_GETARG_POINTER(1),
				  LAYOUT_ENCODED_SIZE);
}

SQL_FUNCTION(snowflake_layout_cmp);
Datum
snowflake_layout_cmp(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(compare(fcinfo));
}

SQL_FUNCTION(snowflake_layout_eq);
Datum
snowflake_layout_eq(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare(fcinfo) == 0);
}

SQL_FUNCTION(snowflake_layout_ne);
Datum
snowflake_layout_ne(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare(fcinfo) != 0);
}

SQL_FUNCTION(snowflake_layout_lt);
Datum
snowflake_layout_lt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare(fcinfo) < 0);
}

SQL_FUNCTION(snowflake_layout_le);
Datum
snowflake_layout_le(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare(fcinfo) <= 0);
}

SQL_FUNCTION(snowflake_layout_gt);
Datum
snowflake_layout_gt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare(fcinfo) > 0);
}

SQL_FUNCTION(snowflake_layout_ge);
Datum
snowflake_layout_ge(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare(fcinfo) >= 0);
}

SQL_FUNCTION(snowflake_layout_hash);
Datum
snowflake_layout_hash(PG_FUNCTION_ARGS)
{
	return hash_any((const uint8 *) PG_GETARG_POINTER(0), LAYOUT_ENCODED_SIZE);
}

SQL_FUNCTION(snowflake_layout_hash_extended);
Datum
snowflake_layout_hash_extended(PG_FUNCTION_ARGS)
{
	return hash_any_extended((const uint8 *) PG_GETARG_POINTER(0),
							 LAYOUT_ENCODED_SIZE, (uint64) PG_GETARG_INT64(1));
}
