/*
 * id_text.h
 *	  IDs as Base62 and Crockford's Base32.  Both alphabets are in ASCII order
 *	  and the width is fixed, so the text sorts as the numbers do.
 *
 * Pure C.
 */
#ifndef IDGEN_FORMATS_ID_TEXT_H
#define IDGEN_FORMATS_ID_TEXT_H

#include "formats/stamp.h"
#include "util/scanner.h"

#define BASE62_LENGTH 11
#define BASE32_LENGTH 13
#define ULID_LENGTH	  26

typedef enum IdTextResult
{
	ID_TEXT_OK,
	ID_TEXT_EMPTY,
	ID_TEXT_FOREIGN_CHARACTER,
	ID_TEXT_TOO_LARGE,
	ID_TEXT_WRONG_LENGTH
} IdTextResult;

/* The ID must not be negative.  These write no terminator. */
extern void base62_format(int64_t id, char text[BASE62_LENGTH]);
extern void base32_format(int64_t id, char text[BASE32_LENGTH]);
extern void ulid_format(const uint8_t id[WIDE_ID_SIZE], char text[ULID_LENGTH]);

/*
 * These read an ID from the whole of a UTF-8 text, apart from blanks around it.
 * After ID_TEXT_FOREIGN_CHARACTER, text->next points at that character.
 */
extern IdTextResult base62_parse(Scanner *text, int64_t *id);
extern IdTextResult base32_parse(Scanner *text, int64_t *id);

/* The same for a ULID, which must have all 26 digits and no hyphens. */
extern IdTextResult ulid_parse(Scanner *text, uint8_t id[WIDE_ID_SIZE]);

#endif
