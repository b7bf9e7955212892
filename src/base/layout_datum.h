/*
 * layout_datum.h
 *	  Layouts as values of the type snowflake_layout, and as text for messages.
 */
#ifndef IDGEN_LAYOUT_DATUM_H
#define IDGEN_LAYOUT_DATUM_H

#include "core/layout_text.h"

static inline Datum
layout_to_datum(const Layout *layout)
{
	uint8 *bytes = palloc(LAYOUT_ENCODED_SIZE);

	layout_encode(layout, bytes);
	return PointerGetDatum(bytes);
}

static inline Layout
layout_from_datum(Datum datum)
{
	Layout layout;

	if (!layout_decode((const uint8 *) DatumGetPointer(datum), &layout))
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("stored snowflake_layout value is damaged"),
				errhint("Restore the row that holds it."));
	return layout;
}

static inline char *
layout_to_cstring(const Layout *layout)
{
	char *text = palloc(LAYOUT_TEXT_SIZE);

	layout_format(layout, text);
	return text;
}

#endif
