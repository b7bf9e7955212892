/*
 * layout_text.h
 *	  The text of a layout: a preset, key=value pairs, or a preset and pairs.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_LAYOUT_TEXT_H
#define IDGEN_SNOWFLAKE_LAYOUT_TEXT_H

#include "snowflake/layout.h"

#define LAYOUT_MAX_INPUT_LENGTH 1000
#define LAYOUT_TEXT_SIZE		160

typedef struct LayoutError
{
	bool out_of_range; /* or else the text is malformed */
	const char *hint;

	/* Has room to quote all of the input. */
	char detail[LAYOUT_MAX_INPUT_LENGTH + 200];
} LayoutError;

/* Takes any bytes, as UTF-8.  Gives a valid layout, or false and the reason. */
extern bool layout_parse(const char *text, Layout *layout, LayoutError *error);

/* Lists every pair, so that the text does not depend on the presets. */
extern void layout_format(const Layout *layout, char text[LAYOUT_TEXT_SIZE]);

#endif
