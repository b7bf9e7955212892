/*
 * clock.h
 *	  Sleeping, and converting to and from timestamptz.
 */
#ifndef IDGEN_UTIL_CLOCK_H
#define IDGEN_UTIL_CLOCK_H

#include "datatype/timestamp.h"

#include "util/now.h"

/*
 * Sleeps for up to wait_us, and returns how long that took.  It may wake early,
 * so call it in a loop that checks for interrupts.
 */
extern int64 clock_sleep(int64 wait_us);

/* Rounds down.  The infinities come out beyond every finite time. */
extern int64 timestamptz_to_unix_ms(TimestampTz time);

/* The time must be in the range of timestamptz. */
extern TimestampTz timestamptz_from_unix_ms(int64 unix_ms);

/* Takes any time: one outside the range of timestamptz gives an infinity. */
extern Datum unix_ms_to_datum(int64 unix_ms);

/*
 * Pallocs a time's text for a message.  It is in UTC, because sessions in
 * different time zones write to one log.
 */
extern char *unix_ms_to_cstring(int64 unix_ms);

#endif
