/*
 * xid.h
 *	  An XID is the 12 bytes of an ObjectID, written in lower case in the
 *	  "base32hex" of RFC 4648.
 *
 * The first library put a hash of the host's name and the process ID where we
 * have five random bytes.  Containers often share both of those.
 *
 * Pure C.
 */
#ifndef IDGEN_FORMATS_XID_H
#define IDGEN_FORMATS_XID_H

#include "formats/object_id.h"

#define XID_LENGTH	 20
#define XID_ALPHABET "0123456789abcdefghijklmnopqrstuv"

/* Twenty digits hold 100 bits, so the last four are spare, and zero. */
#define XID_SPARE_BITS 4

/* What one process keeps between IDs.  Starts as zero. */
typedef struct XidSeries
{
	ObjectIdSeries within_second;
	int64_t unix_s;
} XidSeries;

/*
 * Each second has a random part of its own.  Otherwise two clones of a running
 * process would go on making the same IDs.
 */
static inline void
xid_next_bytes(XidSeries *series, int64_t unix_s,
			   void (*fill_random)(void *, size_t), uint8_t id[OBJECT_ID_SIZE])
{
	if (unix_s != series->unix_s)
		*series = (XidSeries){.unix_s = unix_s};
	object_id_next(&series->within_second, unix_s, fill_random, id);
}

/* Writes no terminator. */
static inline void
xid_format(const uint8_t id[OBJECT_ID_SIZE], char text[XID_LENGTH])
{
	/* Twelve digits take the first 60 bits, and eight the rest. */
	digits_format(bytes_get64(id) >> 4, XID_ALPHABET, 32, text, 12);
	digits_format(bytes_get64(id + 4) << XID_SPARE_BITS, XID_ALPHABET, 32,
				  text + 12, 8);
}

/* Takes the digits' values, as digits_parse() gives them. */
static inline IdTextResult
xid_time_of_digits(const uint8_t digits[XID_LENGTH], int64_t *unix_s)
{
	int64_t bits = 0;

	if (digits[XID_LENGTH - 1] % (1 << XID_SPARE_BITS) != 0)
		return ID_TEXT_WRONG_ENDING;

	/* Seven digits hold the 32 bits of the seconds, and three more. */
	for (int i = 0; i < 7; i++)
		bits = bits << 5 | digits[i];
	*unix_s = bits >> 3;
	return ID_TEXT_OK;
}

/* Reads a pasted ID, as digits_parse() does. */
static inline IdTextResult
xid_read_time(Scanner *text, int64_t *unix_s)
{
	uint8_t digits[XID_LENGTH];
	IdTextResult result = digits_parse(text, XID_ALPHABET, digits, XID_LENGTH);

	return result == ID_TEXT_OK ? xid_time_of_digits(digits, unix_s) : result;
}

#endif
