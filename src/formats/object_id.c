/*
 * object_id.c
 *	  Makes and reads ObjectIDs.
 *
 * Pure C.
 */
#include <assert.h>
#include <sodium.h>
#include <string.h>

#include "formats/object_id.h"
#include "util/bytes.h"

#define SECONDS_SIZE   4
#define RANDOM_SIZE	   5
#define COUNTER_SIZE   3
#define OBJECT_ID_SIZE (SECONDS_SIZE + RANDOM_SIZE + COUNTER_SIZE)

/* Writes the low "size" bytes of the value, with no terminator. */
static inline void
write_hex(uint64_t value, size_t size, char *text)
{
	uint8_t bytes[sizeof(value)];
	char hex[2 * sizeof(value) + 1];

	assert(size <= sizeof(value));
	bytes_put64(bytes, value);
	sodium_bin2hex(hex, sizeof(hex), bytes + sizeof(bytes) - size, size);
	memcpy(text, hex, 2 * size);
}

void
object_id_next(ObjectIdSeries *series, int64_t unix_s,
			   void (*fill_random)(void *, size_t), char text[OBJECT_ID_LENGTH])
{
	bool is_used_up = series->left == 0;

	/*
	 * Once the counter has had all its values, draw a new random part.  Then a
	 * clock that stands still or steps back cannot make an ID repeat.
	 */
	if (is_used_up)
	{
		uint8_t random[RANDOM_SIZE + COUNTER_SIZE];
		const uint8_t *cursor = random;

		fill_random(random, sizeof(random));
		write_hex(bytes_get(&cursor, RANDOM_SIZE), RANDOM_SIZE,
				  &series->prefix[(size_t) 2 * SECONDS_SIZE]);
		series->counter = (uint32_t) bytes_get(&cursor, COUNTER_SIZE);
		series->left = UINT32_C(1) << 8 * COUNTER_SIZE;
	}

	/* libsodium's hexadecimal is slow, so convert only what has changed. */
	if (is_used_up || unix_s != series->unix_s)
	{
		write_hex((uint64_t) unix_s, SECONDS_SIZE, series->prefix);
		series->unix_s = unix_s;
	}
	memcpy(text, series->prefix, sizeof(series->prefix));
	write_hex(series->counter++, COUNTER_SIZE, text + sizeof(series->prefix));
	series->left--;
}

IdTextResult
object_id_read_time(Scanner *text, int64_t *unix_s)
{
	uint8_t bytes[OBJECT_ID_SIZE];
	const uint8_t *cursor = bytes;
	IdTextResult result;

	if (scan_remaining(text) > OBJECT_ID_LENGTH)
	{
		scan_unwrap(text, SCAN_QUOTES SCAN_BRACKETS);
		(void) scan_word(text, "objectid");
	}
	result = hex_parse(text, bytes, sizeof(bytes));
	if (result == ID_TEXT_OK)
		*unix_s = (int64_t) bytes_get(&cursor, SECONDS_SIZE);
	return result;
}
