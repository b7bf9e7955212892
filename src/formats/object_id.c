/*
 * object_id.c
 *	  Makes and reads ObjectIDs.
 *
 * Pure C.
 */
#include <sodium.h>

#include "formats/object_id.h"
#include "util/bytes.h"

#define OBJECT_ID_SIZE 12
#define COUNTER_VALUES (UINT32_C(1) << 24)

/* A new random part for each lap, so that no clock can cause a repeat. */
static void
begin_lap(ObjectIdSeries *series, RandomSource fill)
{
	uint8_t random[8];
	const uint8_t *cursor = random;

	fill(random, sizeof(random));
	series->process = bytes_get(&cursor, 5);
	series->counter = (uint32_t) bytes_get(&cursor, 3);
	series->left = COUNTER_VALUES;
}

/* Of the lowest digits, so that the seconds and the counter wrap. */
static void
write_hex(uint64_t value, char *text, int length)
{
	for (; length-- > 0; value >>= 4)
		text[length] = "0123456789abcdef"[value & 0xf];
}

void
object_id_next(ObjectIdSeries *series, int64_t unix_s, RandomSource fill,
			   char text[OBJECT_ID_LENGTH])
{
	if (series->left == 0)
		begin_lap(series, fill);
	series->left--;

	write_hex((uint64_t) unix_s, text, 8);
	write_hex(series->process, text + 8, 10);
	write_hex(series->counter++, text + 18, 6);
}

bool
object_id_read_time(Scanner text, int64_t *unix_s)
{
	uint8_t bytes[OBJECT_ID_SIZE];
	const uint8_t *cursor = bytes;

	scan_trim_blanks(&text);
	if (scan_word(&text, "objectid("))
	{
		if (scan_done(&text) || *--text.end != ')')
			return false;
		scan_trim(&text, "'\" ");
	}
	if (scan_remaining(&text) != OBJECT_ID_LENGTH ||
		sodium_hex2bin(bytes, sizeof(bytes), text.next, OBJECT_ID_LENGTH, NULL,
					   NULL, NULL) != 0)
		return false;
	*unix_s = (int64_t) bytes_get(&cursor, 4);
	return true;
}
