/*
 * ulid_type.c
 *	  The type ulid: its text form, the cast from bytea, and min() and max().
 *	  It has the bytes of a uuid, so the server's functions for uuid compare,
 *	  hash, send and receive it.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/uuid.h"

#include "formats/formats.h"
#include "formats/text_forms.h"
#include "util/input_text.h"

#define ULID_HINT                                                              \
	"Write 26 digits or letters other than U, or the 32 hexadecimal "          \
	"digits of a UUID."

static int
errdetail_ulid(IdTextResult result, Scanner whole, Scanner rest)
{
	if (result == ID_TEXT_TOO_LARGE)
		return errdetail("The first digit is above 7.");
	if (result == ID_TEXT_WRONG_LENGTH &&
		id_text_digit_count(rest) == ULID_LENGTH)
		return errdetail("It begins like a UUID, and is cut short.");
	return errdetail_id_text(result, whole, rest);
}

SQL_FUNCTION(ulid_in);
Datum
ulid_in(PG_FUNCTION_ARGS)
{
	const char *given = PG_GETARG_CSTRING(0);
	const Scanner whole = utf8_input(given);
	Scanner rest = whole;
	pg_uuid_t *ulid = palloc(sizeof(pg_uuid_t));
	IdTextResult result;

	if (unlikely(scan_remaining(&whole) > MAX_ID_TEXT_SIZE))
		ereturn(fcinfo->context, (Datum) 0,
				errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("invalid ULID"),
				errdetail("Its length is %d.", scan_remaining(&whole)),
				errhint(ULID_HINT));

	result = ulid_parse(&rest, ulid->data);
	if (likely(result == ID_TEXT_OK))
		PG_RETURN_UUID_P(ulid);

	ereturn(fcinfo->context, (Datum) 0,
			errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("invalid ULID: \"%s\"", given),
			errdetail_ulid(result, whole, rest), errhint(ULID_HINT));
}

SQL_FUNCTION(ulid_out);
Datum
ulid_out(PG_FUNCTION_ARGS)
{
	char *text = palloc0(ULID_LENGTH + 1);

	ulid_format(PG_GETARG_UUID_P(0)->data, text);
	PG_RETURN_CSTRING(text);
}

SQL_FUNCTION(ulid_from_bytea);
Datum
ulid_from_bytea(PG_FUNCTION_ARGS)
{
	bytea *bytes = PG_GETARG_BYTEA_PP(0);
	pg_uuid_t *ulid = palloc(sizeof(pg_uuid_t));
	size_t size = VARSIZE_ANY_EXHDR(bytes);

	if (size != UUID_LEN)
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("cannot cast a bytea of length %zu to ulid", size),
				errdetail("A ULID has 16 bytes."),
				errhint("If the bytes are a ULID's text, use convert_from()."));
	memcpy(ulid->data, VARDATA_ANY(bytes), UUID_LEN);
	PG_RETURN_UUID_P(ulid);
}

static bool
first_is_smaller(FunctionCallInfo fcinfo)
{
	return memcmp(PG_GETARG_POINTER(0), PG_GETARG_POINTER(1), UUID_LEN) < 0;
}

SQL_FUNCTION(ulid_smaller);
Datum
ulid_smaller(PG_FUNCTION_ARGS)
{
	return PG_GETARG_DATUM(first_is_smaller(fcinfo) ? 0 : 1);
}

SQL_FUNCTION(ulid_larger);
Datum
ulid_larger(PG_FUNCTION_ARGS)
{
	return PG_GETARG_DATUM(first_is_smaller(fcinfo) ? 1 : 0);
}
