/*
 * calendar.c
 *	  ISO 8601 text to Unix milliseconds and back, in the Gregorian calendar.
 *
 * The days are counted here because timegm() and gmtime_r() do not give one
 * answer everywhere, and a layout's epoch must.  Under a TZ with leap seconds,
 * such as right/UTC, glibc's are 27 seconds off for 2020.  With a 32-bit time_t
 * they end in 2038.  The server's date2j() is out of a pure file's reach.
 *
 * Pure C.
 */
#include <assert.h>
#include <stdio.h>

#include "util/calendar.h"

#define DAYS_BEFORE_1970 719162

/* The days from the start of the year 1 to the start of this one. */
static int64_t
days_before_year(int64_t year)
{
	int64_t past = year - 1;

	assert(year >= 1);
	return past * 365 + past / 4 - past / 100 + past / 400;
}

static int
days_in_month(int64_t year, int64_t month)
{
	static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
	bool leap = days_before_year(year + 1) - days_before_year(year) == 366;

	assert(month >= 1 && month <= 12);
	return days[month - 1] + (month == 2 && leap);
}

static bool
scan_two_digits(Scanner *text, int64_t max, int64_t *value)
{
	return scan_digits(text, 2, value) > 0 && *value <= max;
}

static bool
scan_date(Scanner *text, int64_t *unix_ms)
{
	int64_t year;
	int64_t month;
	int64_t day;
	int64_t days;

	if (scan_digits(text, 4, &year) != 4 || year == 0 ||
		!scan_any_of(text, "-/") || !scan_two_digits(text, 12, &month) ||
		month == 0 || !scan_any_of(text, "-/") ||
		!scan_two_digits(text, days_in_month(year, month), &day) || day == 0)
		return false;

	days = days_before_year(year) - DAYS_BEFORE_1970 + day - 1;
	for (int earlier = 1; earlier < month; earlier++)
		days += days_in_month(year, earlier);
	*unix_ms = days * MS_PER_DAY;
	return true;
}

static bool
scan_time_of_day(Scanner *text, int64_t *time_ms)
{
	int64_t hour;
	int64_t minute;
	int64_t second = 0;
	int64_t fraction_ms = 0;

	if (!scan_two_digits(text, 23, &hour) || !scan_any_of(text, ":") ||
		!scan_two_digits(text, 59, &minute))
		return false;
	if (scan_any_of(text, ":"))
	{
		if (!scan_two_digits(text, 59, &second))
			return false;
		if (scan_any_of(text, "."))
		{
			for (int n = scan_digits(text, 3, &fraction_ms); n < 3; n++)
				fraction_ms *= 10;
			scan_skip(text, "0");
		}
	}
	*time_ms = hour * MS_PER_HOUR + minute * MS_PER_MINUTE +
			   second * MS_PER_SECOND + fraction_ms;
	return true;
}

/* Named zones are refused: if their rules changed, so would a stored epoch. */
static bool
scan_offset(Scanner *text, int64_t *offset_ms)
{
	int sign;
	int64_t hours;
	int64_t minutes = 0;

	*offset_ms = 0;
	if (scan_done(text) || scan_word(text, "z") || scan_word(text, "utc") ||
		scan_word(text, "gmt"))
		return true;

	sign = *text->next == '-' ? -1 : 1;
	if (!scan_any_of(text, "+-") || !scan_two_digits(text, 15, &hours))
		return false;
	if (!scan_done(text))
	{
		(void) scan_any_of(text, ":");
		if (scan_digits(text, 2, &minutes) != 2 || minutes > 59)
			return false;
	}
	*offset_ms = sign * (hours * MS_PER_HOUR + minutes * MS_PER_MINUTE);
	return true;
}

bool
calendar_parse(Scanner text, int64_t *unix_ms)
{
	int64_t date_ms;
	int64_t time_ms = 0;
	int64_t offset_ms;
	Scanner rest;

	if (!scan_date(&text, &date_ms))
		return false;

	rest = text;
	if (scan_any_of(&rest, "Tt" SCAN_SPACES))
	{
		scan_skip(&rest, SCAN_SPACES);
		if (scan_time_of_day(&rest, &time_ms))
			text = rest;
	}

	scan_skip(&text, SCAN_SPACES);
	if (!scan_offset(&text, &offset_ms) || !scan_done(&text))
		return false;
	*unix_ms = date_ms + time_ms - offset_ms;
	return true;
}

int
calendar_format_full(int64_t unix_ms, char text[CALENDAR_TEXT_SIZE])
{
	int64_t since_year_1_ms = unix_ms + DAYS_BEFORE_1970 * MS_PER_DAY;
	int64_t days = since_year_1_ms / MS_PER_DAY;
	int64_t time_ms = since_year_1_ms % MS_PER_DAY;
	int year = (int) (days / 366) + 1; /* never too high */
	int month = 1;

	assert(unix_ms >= CALENDAR_FIRST_MS);
	while (days_before_year(year + 1) <= days)
		year++;
	days -= days_before_year(year);
	while (days >= days_in_month(year, month))
		days -= days_in_month(year, month++);

	return snprintf(
		text, CALENDAR_TEXT_SIZE, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", year,
		month, (int) days + 1, (int) (time_ms / MS_PER_HOUR),
		(int) (time_ms / MS_PER_MINUTE % 60),
		(int) (time_ms / MS_PER_SECOND % 60), (int) (time_ms % MS_PER_SECOND));
}

void
calendar_format(int64_t unix_ms, char text[CALENDAR_TEXT_SIZE])
{
	int length = calendar_format_full(unix_ms, text);

	if (unix_ms % MS_PER_DAY == 0)
		text[length - (int) sizeof("00:00:00.000Z")] = '\0';
	else if (unix_ms % MS_PER_SECOND == 0)
		(void) snprintf(text + length - sizeof("000Z"), sizeof("Z"), "Z");
}
