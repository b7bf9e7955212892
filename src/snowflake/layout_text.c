/*
 * layout_text.c
 *	  Reads layouts as people type them, and writes them in one fixed form.
 *
 * Pure C.
 */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "snowflake/layout_text.h"
#include "util/pure.h"

#define SEPARATORS ",; "
#define QUOTES	   "'\""

/* The two arguments that "%.*s" takes. */
#define SPAN(scanner) scan_remaining(&(scanner)), (scanner).next

#define HINT_SYNTAX                                                            \
	"Write a preset, key=value pairs, or a preset followed by pairs, as in "   \
	"\"default machine=6 sequence=16\"."
#define HINT_PRESETS                                                           \
	"The presets are default, js53, twitter, discord, instagram, mastodon, "   \
	"sonyflake, sonyflake2, pgedge, tsid and snowid."
#define HINT_KEYS                                                              \
	"The keys are epoch, tick, time, machine, region, sequence and order."

static const struct
{
	const char *name;
	Layout layout;
} presets[] = {
	/* epoch, tick, bits of time, machine, region and sequence, order */
	{"default", {INT64_C(1735689600000), 1, 41, 10, 5, 12, false}},
	{"js53", {INT64_C(1735689600000), 1, 41, 4, 0, 8, false}},
	{"twitter", {INT64_C(1288834974657), 1, 41, 10, 5, 12, false}},
	{"discord", {INT64_C(1420070400000), 1, 41, 10, 5, 12, false}},
	{"instagram", {INT64_C(1314220021721), 1, 40, 13, 0, 10, false}},
	{"mastodon", {0, 1, 47, 0, 0, 16, false}},
	{"sonyflake", {INT64_C(1409529600000), 10, 39, 16, 0, 8, true}},
	{"sonyflake2", {INT64_C(1735689600000), 10, 39, 16, 0, 8, true}},
	{"pgedge", {INT64_C(1672531200000), 1, 41, 10, 0, 12, false}},
	{"tsid", {INT64_C(1577836800000), 1, 41, 10, 0, 12, false}},
	{"snowid", {INT64_C(1704067200000), 1, 41, 10, 0, 12, false}},
};

typedef enum Key
{
	KEY_EPOCH,
	KEY_TICK,
	KEY_TIME,
	KEY_MACHINE,
	KEY_REGION,
	KEY_SEQUENCE,
	KEY_ORDER,
	KEY_COUNT
} Key;

static bool
read_number(Scanner *text, int64_t *value)
{
	bool negative = scan_any_of(text, "-");

	if (!scan_number(text, value))
		return false;
	if (negative)
		*value = -*value;
	return true;
}

static bool
read_integer(Scanner text, int64_t *value)
{
	return read_number(&text, value) && scan_done(&text);
}

/* Milliseconds, unless a unit follows the number. */
static bool
read_duration(Scanner text, int64_t *ms)
{
	int64_t unit_ms;

	if (!read_number(&text, ms))
		return false;
	scan_skip(&text, " ");
	if (scan_done(&text) || scan_equals(text, "ms"))
		unit_ms = 1;
	else if (scan_equals(text, "s") || scan_equals(text, "sec"))
		unit_ms = MS_PER_SECOND;
	else if (scan_equals(text, "min"))
		unit_ms = MS_PER_MINUTE;
	else
		return false;

	/* A product that would overflow is out of every key's range. */
	if (*ms > INT64_MAX / unit_ms || *ms < INT64_MIN / unit_ms)
		*ms = INT64_MAX;
	else
		*ms *= unit_ms;
	return true;
}

static bool
read_epoch(Scanner text, int64_t *epoch_ms)
{
	return read_duration(text, epoch_ms) || calendar_parse(text, epoch_ms);
}

static bool
read_order(Scanner text, int64_t *sequence_first)
{
	*sequence_first = scan_equals(text, "sequence-machine");
	return *sequence_first || scan_equals(text, "machine-sequence");
}

static const struct
{
	const char *name;
	bool (*read)(Scanner text, int64_t *value);
	int64_t min;
	int64_t max;
	const char *hint;
} keys[KEY_COUNT] = {
	[KEY_EPOCH] =
		{"epoch", read_epoch, LAYOUT_MIN_EPOCH_MS, LAYOUT_MAX_EPOCH_MS,
		 "Give a date in the years 1 to 9999, as in 2020-01-01 or "
		 "2020-01-01T09:30:00+02:00, or a Unix time with its unit, s or ms."},
	[KEY_TICK] = {"tick", read_duration, 1, LAYOUT_MAX_TICK_MS,
				  "Give a whole number of ms, s or min, from 1ms to 1min."},
	[KEY_TIME] = {"time", read_integer, 1, LAYOUT_MAX_BITS,
				  "Give a number of bits from 1 to 63."},
	[KEY_MACHINE] = {"machine", read_integer, 0, LAYOUT_MAX_FIELD_BITS,
					 "Give a number of bits from 0 to 31."},
	[KEY_REGION] = {"region", read_integer, 0, LAYOUT_MAX_FIELD_BITS,
					"Give a number of bits from 0 to the machine field's."},
	[KEY_SEQUENCE] = {"sequence", read_integer, 0, LAYOUT_MAX_FIELD_BITS,
					  "Give a number of bits from 0 to 31."},
	[KEY_ORDER] = {"order", read_order, 0, 1,
				   "Give machine-sequence or sequence-machine."},
};

static bool fail(LayoutError *error, const char *hint, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

static bool
fail(LayoutError *error, const char *hint, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	(void) vsnprintf(error->detail, sizeof(error->detail), format, arguments);
	va_end(arguments);
	error->hint = hint;
	return false;
}

/*
 * Splits off what comes before the next "key=".  That lets a value have spaces
 * in it, as in "epoch=2020-01-01 09:30 tick=10 ms", with no need for quotes.
 */
static Scanner
take_until_key(Scanner *text)
{
	Scanner taken = *text;
	const char *equals = memchr(text->next, '=', (size_t) scan_remaining(text));

	if (equals != NULL)
	{
		taken.end = equals;
		scan_trim(&taken, " ");
		while (!scan_done(&taken) && strchr(SEPARATORS, taken.end[-1]) == NULL)
			taken.end--;
	}
	text->next = taken.end;
	scan_trim(&taken, SEPARATORS QUOTES);
	return taken;
}

static bool
read_preset(Scanner name, Layout *layout, LayoutError *error)
{
	for (int i = 0; i < LENGTH_OF(presets); i++)
	{
		if (scan_equals(name, presets[i].name))
		{
			*layout = presets[i].layout;
			return true;
		}
	}
	for (Scanner rest = name; !scan_done(&rest); rest.next++)
	{
		if (strchr(SEPARATORS ":", *rest.next) != NULL)
			return fail(error, HINT_SYNTAX,
						"\"%.*s\" is neither a preset nor a key=value pair.",
						SPAN(name));
	}
	return fail(error, HINT_PRESETS, "There is no preset \"%.*s\".",
				SPAN(name));
}

static void
assign(Layout *layout, Key key, int64_t value)
{
	if (key == KEY_EPOCH)
		layout->epoch_ms = value;
	else if (key == KEY_TICK)
		layout->tick_ms = (int32_t) value;
	else if (key == KEY_TIME)
		layout->time_bits = (uint8_t) value;
	else if (key == KEY_MACHINE)
		layout->machine_bits = (uint8_t) value;
	else if (key == KEY_REGION)
		layout->region_bits = (uint8_t) value;
	else if (key == KEY_SEQUENCE)
		layout->sequence_bits = (uint8_t) value;
	else
		layout->sequence_first = value != 0;
}

/*
 * A bare number is Unix milliseconds.  One that could as well be seconds is far
 * more often meant so, and would put the epoch in the 1970s.  Reading it as
 * seconds would be no safer: version 0.1.0 took it for milliseconds.
 */
static bool
check_epoch_unit(Scanner text, LayoutError *error)
{
	int64_t number;
	char as_s[CALENDAR_TEXT_SIZE];
	char as_ms[CALENDAR_TEXT_SIZE];

	if (!read_integer(text, &number) || number == 0 ||
		number < LAYOUT_MIN_EPOCH_MS / MS_PER_SECOND ||
		number > LAYOUT_MAX_EPOCH_MS / MS_PER_SECOND)
		return true;

	calendar_format(number * MS_PER_SECOND, as_s);
	calendar_format(number, as_ms);
	error->out_of_range = true;
	return fail(error,
				"Give the date, or add the unit s or ms. If idgen 0.1.0 has "
				"issued IDs with this layout, it is ms.",
				"The epoch \"%.*s\" looks like seconds, which give %s. "
				"Milliseconds give %s.",
				SPAN(text), as_s, as_ms);
}

/* The text starts at a key: take_until_key() has seen its equals sign. */
static bool
read_pair(Scanner *text, Layout *layout, bool given[KEY_COUNT],
		  LayoutError *error)
{
	Scanner name = {text->next, text->next + strcspn(text->next, "=")};
	Scanner value_text;
	Key key = 0;
	int64_t value;

	text->next = name.end + 1;
	value_text = take_until_key(text);
	scan_trim(&name, " ");

	while (key < KEY_COUNT && !scan_equals(name, keys[key].name))
		key++;
	if (key == KEY_COUNT)
		return fail(error, HINT_KEYS, "There is no key \"%.*s\".", SPAN(name));
	if (given[key])
		return fail(error, "Give each key once.",
					"The key \"%s\" is given twice.", keys[key].name);
	if (!keys[key].read(value_text, &value))
		return fail(error, keys[key].hint,
					"\"%.*s\" is not a valid value for \"%s\".",
					SPAN(value_text), keys[key].name);
	if (value < keys[key].min || value > keys[key].max)
	{
		error->out_of_range = true;
		return fail(error, keys[key].hint,
					"\"%.*s\" is out of range for \"%s\".", SPAN(value_text),
					keys[key].name);
	}
	if (key == KEY_EPOCH && !check_epoch_unit(value_text, error))
		return false;

	given[key] = true;
	assign(layout, key, value);
	return true;
}

static bool
check_widths(const Layout *layout, LayoutError *error)
{
	error->out_of_range = true;
	if (layout_bits(layout) > LAYOUT_MAX_BITS)
		return fail(error, "Take bits from another field.",
					"time=%d, machine=%d and sequence=%d make %d bits, and at "
					"most %d fit a non-negative bigint.",
					layout->time_bits, layout->machine_bits,
					layout->sequence_bits, layout_bits(layout),
					LAYOUT_MAX_BITS);
	if (layout->region_bits > layout->machine_bits)
		return fail(error, keys[KEY_REGION].hint,
					"region=%d is more than machine=%d, which it is part of.",
					layout->region_bits, layout->machine_bits);
	return true;
}

/*
 * Leaves the text in a buffer, unwrapped and in plain ASCII.  So what an error
 * quotes of it is valid in any encoding.
 */
static bool
make_plain(Scanner *text, char *buffer, LayoutError *error)
{
	Scanner rest = *text;
	char *end = buffer;

	scan_unwrap(&rest, SCAN_QUOTES SCAN_BRACKETS);
	while (!scan_done(&rest))
	{
		const char *start = rest.next;
		int character = scan_character(&rest);

		if (character == SCAN_FOREIGN)
		{
			char name[SCAN_NAME_SIZE];

			scan_name_character(*text, start, name);
			return fail(error, HINT_SYNTAX, "%s, has no place in a layout.",
						name);
		}
		*end++ = (char) character;
	}
	*end = '\0';
	*text = (Scanner){buffer, end};
	return true;
}

bool
layout_parse(const char *text, Layout *layout, LayoutError *error)
{
	Scanner rest = {text, text};
	char plain[LAYOUT_MAX_INPUT_LENGTH + 1];
	Scanner preset;
	bool given[KEY_COUNT] = {false};

	while (*rest.end != '\0' && rest.end - text <= LAYOUT_MAX_INPUT_LENGTH)
		rest.end++;
	error->out_of_range = scan_remaining(&rest) > LAYOUT_MAX_INPUT_LENGTH;
	if (error->out_of_range)
		return fail(error, HINT_SYNTAX, "The text is longer than %d bytes.",
					LAYOUT_MAX_INPUT_LENGTH);
	if (!make_plain(&rest, plain, error))
		return false;

	scan_trim(&rest, SEPARATORS QUOTES);
	if (scan_done(&rest))
		return fail(error, HINT_SYNTAX, "The text is empty.");

	*layout = presets[0].layout;
	preset = take_until_key(&rest);
	if (!scan_done(&preset) && !read_preset(preset, layout, error))
		return false;
	while (!scan_done(&rest))
	{
		if (!read_pair(&rest, layout, given, error))
			return false;
	}

	/* The preset's region bits may not fit a machine field of another width. */
	if (given[KEY_MACHINE] && !given[KEY_REGION])
		layout->region_bits = 0;
	return check_widths(layout, error);
}

void
layout_format(const Layout *layout, char text[LAYOUT_TEXT_SIZE])
{
	char epoch[CALENDAR_TEXT_SIZE];

	calendar_format(layout->epoch_ms, epoch);
	(void) snprintf(
		text, LAYOUT_TEXT_SIZE,
		"epoch=%s tick=%dms time=%d machine=%d region=%d sequence=%d order=%s",
		epoch, layout->tick_ms, layout->time_bits, layout->machine_bits,
		layout->region_bits, layout->sequence_bits,
		layout->sequence_first ? "sequence-machine" : "machine-sequence");
}
