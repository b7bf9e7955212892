/*
 * layout_text.c
 *	  The properties of layout text.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "parser.h"
#include "snowflake/layout_text.h"

#define PAIR_COUNT 7
#define VALUE_SIZE 64
#define DAY_MS	   INT64_C(86400000)

static void
require_text_means(const char *text, const Layout *layout)
{
	Layout parsed;
	LayoutError error;

	REQUIRE(layout_parse(text, &parsed, &error));
	REQUIRE(layout_equal(&parsed, layout));
}

static void
require_both_forms_round_trip(const Layout *layout)
{
	char text[LAYOUT_TEXT_SIZE];
	uint8_t bytes[LAYOUT_ENCODED_SIZE];
	Layout decoded;

	layout_format(layout, text);
	require_text_means(text, layout);

	layout_encode(layout, bytes);
	REQUIRE(layout_decode(bytes, &decoded));
	REQUIRE(layout_equal(&decoded, layout));
}

/*
 * By the C library's calendar, so that ours is not its own judge.  An epoch
 * that a 32-bit time_t cannot hold is spelled as a number.
 */
static void
spell_epoch(Dice *dice, int64_t epoch_ms, char value[VALUE_SIZE])
{
	bool near_an_end = epoch_ms < LAYOUT_MIN_EPOCH_MS + DAY_MS ||
					   epoch_ms > LAYOUT_MAX_EPOCH_MS - DAY_MS;
	int offset_min = near_an_end ? 0 : (int) dice_between(dice, -56, 56) * 15;
	int distance_min = offset_min < 0 ? -offset_min : offset_min;
	int ms = (int) ((epoch_ms % 1000 + 1000) % 1000);
	int64_t seconds = (epoch_ms - ms) / 1000 + (int64_t) offset_min * 60;
	time_t at = (time_t) seconds;
	struct tm date;

	REQUIRE(gmtime_r(&at, &date) != NULL);
	if (dice_one_in(dice, 4) || at != seconds)
		(void) snprintf(value, VALUE_SIZE, "%" PRId64 "%s", epoch_ms,
						llabs(epoch_ms) > INT64_C(260000000000) ? "" : "ms");
	else
		(void) snprintf(
			value, VALUE_SIZE, "%04d-%02d-%02d%c%02d:%02d:%02d.%03d%c%02d:%02d",
			date.tm_year + 1900, date.tm_mon + 1, date.tm_mday,
			dice_one_in(dice, 2) ? 'T' : ' ', date.tm_hour, date.tm_min,
			date.tm_sec, ms, offset_min < 0 ? '-' : '+', distance_min / 60,
			distance_min % 60);
}

static void
spell_values(Dice *dice, const Layout *layout,
			 char values[PAIR_COUNT][VALUE_SIZE])
{
	static const char *const ms_units[] = {"", "ms", " ms"};
	const int bits[] = {layout->time_bits, layout->machine_bits,
						layout->region_bits, layout->sequence_bits};

	spell_epoch(dice, layout->epoch_ms, values[0]);
	if (layout->tick_ms % 1000 == 0)
		(void) snprintf(values[1], VALUE_SIZE, "%ds", layout->tick_ms / 1000);
	else
		(void) snprintf(values[1], VALUE_SIZE, "%d%s", layout->tick_ms,
						DICE_PICK(dice, ms_units));
	for (size_t i = 0; i < COUNT_OF(bits); i++)
		(void) snprintf(values[2 + i], VALUE_SIZE, "%d", bits[i]);
	(void) snprintf(values[6], VALUE_SIZE, "%s",
					layout->sequence_first ? "sequence-machine"
										   : "machine-sequence");
}

static void
append_in_any_case(Dice *dice, Input *input, const char *text)
{
	bool upper_case = dice_one_in(dice, 4);

	for (; *text != '\0'; text++)
	{
		char character = (char) (upper_case ? toupper(*text) : *text);

		input_append_disguised(dice, input, (char[]){character, '\0'});
	}
}

/* As a person might: in any order and case, and with any spacing. */
static void
round_trip(Dice *dice, Input *written)
{
	static const char *const keys[PAIR_COUNT] = {
		"epoch", "tick", "time", "machine", "region", "sequence", "order"};
	static const char *const presets[] = {"", "default ", " Sonyflake, "};
	static const char *const equals[] = {"=", " = ", "= "};
	static const char *const separators[] = {" ", ", ", ",", ";", "\t", "\r\n"};
	Layout layout = random_layout(dice);
	int key = dice_below(dice, PAIR_COUNT);
	int stride = 1 + dice_below(dice, PAIR_COUNT - 1); /* the count is prime */
	char values[PAIR_COUNT][VALUE_SIZE];

	require_both_forms_round_trip(&layout);

	spell_values(dice, &layout, values);
	written->size = 0;
	input_append(written, DICE_PICK(dice, presets));
	for (int i = 0; i < PAIR_COUNT; i++, key = (key + stride) % PAIR_COUNT)
	{
		append_in_any_case(dice, written, keys[key]);
		input_append(written, DICE_PICK(dice, equals));
		append_in_any_case(dice, written, values[key]);
		input_append(written, DICE_PICK(dice, separators));
	}
	input_wrap(dice, written, SCAN_QUOTES SCAN_BRACKETS);
	require_text_means((const char *) written->bytes, &layout);
}

static bool
examine(const uint8_t *bytes, size_t size)
{
	size_t length = strnlen((const char *) bytes, size);
	char *text = memcpy(test_allocate(length + 1), bytes, length);
	LayoutError error = {0};
	Layout layout;

	/* The binary protocol reads a layout too. */
	if (size >= LAYOUT_ENCODED_SIZE && layout_decode(bytes, &layout))
		require_both_forms_round_trip(&layout);

	if (!layout_parse(text, &layout, &error))
	{
		/* The full stop shows that the detail was not cut short. */
		REQUIRE(error.hint != NULL && error.detail[0] != '\0');
		REQUIRE(error.detail[strlen(error.detail) - 1] == '.');

		/* ASCII is valid in the encoding of any database. */
		for (const char *next = error.detail; *next != '\0'; next++)
			REQUIRE(isascii(*next));
		return false;
	}
	REQUIRE(layout_is_valid(&layout));
	require_both_forms_round_trip(&layout);
	return true;
}

const Parser layout_text_parser = {"layout_text", round_trip, examine};
