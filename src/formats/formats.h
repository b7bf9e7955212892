/*
 * formats.h
 *	  What the SQL functions of several formats share.
 */
#ifndef IDGEN_FORMATS_FORMATS_H
#define IDGEN_FORMATS_FORMATS_H

#include "fmgr.h"

#include "formats/key_text.h"

/* Leaves room for any space or separators around the digits. */
#define MAX_ID_TEXT_SIZE 1000

static inline text *
allocate_text(int size)
{
	text *result = palloc((Size) size + VARHDRSZ);

	SET_VARSIZE(result, size + VARHDRSZ);
	return result;
}

/* An ID of any layout. */
static inline int64
unsigned_id_argument(FunctionCallInfo fcinfo, int position)
{
	int64 id = PG_GETARG_INT64(position);

	if (unlikely(id < 0))
		ereport(
			ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("ID %lld is negative", (long long) id),
			errdetail("Masks and text forms hold 63 bits and no sign."),
			errhint("Pass a value from 0 to %lld.", (long long) PG_INT64_MAX));
	return id;
}

/* Returns at least one key, or raises an error. */
extern const KeyRing *key_file_keys(void);

extern void formats_define_settings(void);

#endif
