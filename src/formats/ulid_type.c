/*
 * ulid_type.c
 *	  The type ulid: its text form, the cast from bytea, and min() and max().
 *	  It has the bytes of a uuid, so the server's functions for uuid compare,
 *	  hash, send and receive it.
 */
#include "postgres.h"

#include "compat.h"

#include "mb/pg_wchar.h"
#include "utils/uuid.h"

#include "formats/formats.h"
#include "formats/id_text.h"

static int
errdetail_ulid(IdTextResult result, const char *given, const Scanner *rest)
{
	if (result == ID_TEXT_FOREIGN_CHARACTER)
		return errdetail(
			"Character %d is not in the alphabet.",
			pg_mbstrlen_with_len(given, (int) (rest->next - given)) + 1);
	if (result == ID_TEXT_TOO_LARGE)
		return errdetail("The first character is above 7.");
	return errdetail("Its length is %d.", scan_remaining(rest));
}

SQL_FUNCTION(ulid_in);
Datum
ulid_in(PG_FUNCTION_ARGS)
{
	const char *given = PG_GETARG_CSTRING(0);
	size_t size = strlen(given);
	Scanner input = {given, given + size};
	pg_uuid_t *ulid = palloc(sizeof(pg_uuid_t));
	IdTextResult result = size > MAX_ID_TEXT_SIZE
							  ? ID_TEXT_WRONG_LENGTH
							  : ulid_parse(&input, ulid->data);

	if (likely(result == ID_TEXT_OK))
		PG_RETURN_UUID_P(ulid);

	ereturn(fcinfo->context, (Datum) 0,
			errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			size > MAX_ID_TEXT_SIZE ? errmsg("invalid ULID")
									: errmsg("invalid ULID: \"%s\"", given),
			errdetail_ulid(result, given, &input),
			errhint("Write 26 digits or letters other than U. Cast the text of "
					"a UUID to uuid first."));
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
