/*
 * ksuid.c
 *	  The SQL functions for KSUIDs.  They use only the clock and this backend's
 *	  random bytes.
 */
#include "postgres.h"

#include "compat.h"

#include "formats/formats.h"
#include "formats/ksuid.h"
#include "formats/text_forms.h"
#include "util/clock.h"
#include "util/random.h"

SQL_FUNCTION(ksuid_next);
Datum
ksuid_next(PG_FUNCTION_ARGS)
{
	text *result = allocate_text(KSUID_LENGTH);
	uint8 random[KSUID_RANDOM_SIZE];

	random_fill(random, sizeof(random));
	ksuid_format(clock_recent_us() / USECS_PER_SEC, random, VARDATA(result));
	PG_RETURN_TEXT_P(result);
}

SQL_FUNCTION(ksuid_time);
Datum
ksuid_time(PG_FUNCTION_ARGS)
{
	return time_of_text_id(
		fcinfo, ksuid_read_time, "KSUID",
		"Write 27 digits of 0 to 9, A to Z and a to z, up to "
		"aWgEPTl1tmebfsQzFP4bxwgy80V.");
}
