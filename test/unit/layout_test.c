/*
 * layout_test.c
 *	  Dates, layout text and layout arithmetic at their edges.
 */
#include <stdio.h>
#include <stdlib.h>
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

/* Compares one time, which can be read back only up to the year 9999. */
static bool
agrees_with_the_c_library(time_t at)
{
	const struct tm *parts = gmtime(&at);
	int year = parts->tm_year + 1900;
	int64_t unix_ms = (int64_t) at * 1000 + 5;
	char ours[CALENDAR_TEXT_SIZE];
	char theirs[CALENDAR_TEXT_SIZE];
	size_t length = (size_t) snprintf(theirs, sizeof(theirs), "%04d", year);
	int64_t parsed_ms = 0;

	calendar_format(unix_ms, ours);
	return strftime(theirs + length, sizeof(theirs) - length,
					"-%m-%dT%H:%M:%S.005Z", parts) > 0 &&
		   strcmp(ours, theirs) == 0 &&
		   (year > 9999 ||
			(parse_date(ours, &parsed_ms) && parsed_ms == unix_ms));
}

static void
dates_agree_with_the_c_library(void)
{
	const int64_t year_10000_s = INT64_C(253402300800);
	const int64_t end_of_timestamptz_s = INT64_C(9224318016000);
	int disagreements = 0;

	/* Under a TZ with leap seconds, gmtime() would count them. */
	CHECK(setenv("TZ", "UTC0", 1) == 0);
	tzset();

	/* The strides are no whole number of minutes, hours or days. */
	for (int64_t at = CALENDAR_FIRST_MS / 1000; at < end_of_timestamptz_s;
		 at += at < year_10000_s ? 1000003 : 1000000007)
	{
		if ((time_t) at == at)
			disagreements += !agrees_with_the_c_library((time_t) at);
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
