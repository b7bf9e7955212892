/*
 * text_id.h
 *	  For the functions that write and read IDs as text.
 */
#ifndef IDGEN_TEXT_ID_H
#define IDGEN_TEXT_ID_H

/* Leaves room for any space or separators around the digits. */
#define MAX_ID_TEXT_SIZE 1000

static inline text *
allocate_text(int size)
{
	text *result = palloc((Size) size + VARHDRSZ);

	SET_VARSIZE(result, size + VARHDRSZ);
	return result;
}

#endif
