/*
 * layout_test.c
 *	  Dates, layout text and layout arithmetic at their edges.
 */
#include <string.h>
#include <time.h>

#include "check.h"
#include "snowflake/layout_text.h"
#include "util/calendar.h"

static bool
parse_date(const char *text, int64_t *unix_ms)
{
	return calendar_parse((Scanner){text, text + strlen(text)}, unix_ms);
}

static void
dates_agree_with_the_c_library(void)
{
	int disagreements = 0;

	/* From 1600 to 2500, by a stride that is no whole number of anything. */
	for (time_t at = -11676096000 + 7; at < 16725225600; at += 1000003)
	{
		char ours[CALENDAR_TEXT_SIZE];
		char theirs[CALENDAR_TEXT_SIZE];
		int64_t parsed_ms = 0;

		calendar_format(at * 1000 + 5, ours);
		disagreements += !strftime(theirs, sizeof(theirs),
								   "%Y-%m-%dT%H:%M:%S.005Z", gmtime(&at)) ||
						 strcmp(ours, theirs) != 0 ||
						 !parse_date(ours, &parsed_ms) ||
						 parsed_ms != at * 1000 + 5;
	}
	CHECK_EQUAL(disagreements, 0);
}

static void
bad_dates_are_refused(void)
{
	static const char *const dates[] = {"2021-02-29",
										"1900-02-29",
										"2020-13-01",
										"2020-00-10",
										"2020-01-00",
										"0000-01-01",
										"20-01-01",
										"2020-01-01T",
										"2020-01-01 24:00",
										"2020-01-01 10",
										"2020-01-01 10:00:00.0001",
										"2020-01-01 +16",
										"2020-01-01 +01:60",
										"2020-01-01 UTC+2",
										"2020-01-01 EST"};
	int64_t unix_ms;

	for (size_t i = 0; i < COUNT_OF(dates); i++)
		CHECK_TEXT(parse_date(dates[i], &unix_ms) ? dates[i] : "", "");
}

static void
extremes_survive_both_forms(void)
{
	static const char *const texts[] = {
		"epoch=0001-01-01 tick=1ms time=63 machine=0 region=0 sequence=0 "
		"order=machine-sequence",
		"epoch=9999-12-31T23:59:59.999Z tick=60000ms time=1 machine=31 "
		"region=31 sequence=31 order=sequence-machine",
		"epoch=1969-12-31T23:59:59Z tick=7ms time=32 machine=31 region=0 "
		"sequence=0 order=machine-sequence"};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
	{
		Layout layout = layout_of(texts[i]);
		Layout decoded;
		uint8_t bytes[LAYOUT_ENCODED_SIZE];
		char text[LAYOUT_TEXT_SIZE];

		layout_encode(&layout, bytes);
		CHECK(layout_decode(bytes, &decoded));
		layout_format(&decoded, text);
		CHECK_TEXT(text, texts[i]);

		CHECK_EQUAL(layout_floor(&layout, INT64_MIN), 0);
		CHECK_EQUAL(layout_floor(&layout, INT64_MAX), INT64_MAX);
		CHECK_EQUAL(layout_tick_at(&layout, layout_last_tick_ms(&layout)),
					layout_last_tick(&layout));

		bytes[LAYOUT_ENCODED_SIZE - 1] = 2;
		CHECK(!layout_decode(bytes, &decoded));
	}
}

/* Exact-sized copies let the sanitizer catch a read past the end. */
static void
every_prefix_parses_or_explains(void)
{
	const char *whole = "'twitter', epoch = \"2020-02-29 1:02:03.45 +05:30\" "
						"tick=10 ms,time=39 =order=sequence-machine";
	int bad = 0;

	for (size_t length = 0; length <= strlen(whole); length++)
	{
		char *text = memcpy(test_allocate(length + 1), whole, length);
		Layout layout;
		LayoutError error = {0};

		bad += layout_parse(text, &layout, &error)
				   ? !layout_is_valid(&layout)
				   : error.hint == NULL || error.detail[0] == '\0';
	}
	CHECK_EQUAL(bad, 0);
}

void
test_layout(void)
{
	dates_agree_with_the_c_library();
	bad_dates_are_refused();
	extremes_survive_both_forms();
	every_prefix_parses_or_explains();
}
