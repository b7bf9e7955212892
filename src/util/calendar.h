/*
 * calendar.h
 *	  ISO 8601 text to Unix milliseconds and back.  The server's own parser
 *	  consults DateStyle and the time zone settings, and a layout must not.
 *
 * Pure C.
 */
#ifndef IDGEN_UTIL_CALENDAR_H
#define IDGEN_UTIL_CALENDAR_H

#include "util/scanner.h"

#define MS_PER_SECOND INT64_C(1000)
#define MS_PER_MINUTE (60 * MS_PER_SECOND)
#define MS_PER_HOUR	  (60 * MS_PER_MINUTE)
#define MS_PER_DAY	  (24 * MS_PER_HOUR)

#define CALENDAR_TEXT_SIZE 48

/* The start of the year 1. */
#define CALENDAR_FIRST_MS INT64_C(-62135596800000)

/*
 * Reads "year-month-day [time] [offset]", for the years 1 to 9999.  With no
 * offset, the time is in UTC.  Returns false unless that is the whole text.
 */
extern bool calendar_parse(Scanner text, int64_t *unix_ms);

/*
 * Writes a time in UTC, as 2026-12-29T16:31:13.042Z, and returns its length.
 * The time must lie between CALENDAR_FIRST_MS and the end of timestamptz.
 */
extern int calendar_format_full(int64_t unix_ms, char text[CALENDAR_TEXT_SIZE]);

/* The same without a fraction or a time of day that is zero. */
extern void calendar_format(int64_t unix_ms, char text[CALENDAR_TEXT_SIZE]);

#endif
