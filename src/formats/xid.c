/*
 * xid.c
 *	  The SQL functions for XIDs, which have nothing to do with PostgreSQL's
 *	  transaction IDs.  They use only the clock and this backend's random bytes.
 */
#include "postgres.h"

#include "compat.h"

#include "formats/formats.h"
#include "formats/text_forms.h"
#include "formats/xid.h"
#include "util/clock.h"
#include "util/random.h"

SQL_FUNCTION(xid_next);
Datum
xid_next(PG_FUNCTION_ARGS)
{
	/* The postmaster never calls this, so no backend inherits a series. */
	static XidSeries series;
	text *result = allocate_text(XID_LENGTH);
	uint8 id[OBJECT_ID_SIZE];

	xid_next_bytes(&series, clock_recent_us() / USECS_PER_SEC, random_fill, id);
	xid_format(id, VARDATA(result));
	PG_RETURN_TEXT_P(result);
}

SQL_FUNCTION(xid_time);
Datum
xid_time(PG_FUNCTION_ARGS)
{
	return time_of_text_id(
		fcinfo, xid_read_time, "XID",
		"Write 20 digits of 0 to 9 and a to v, of which the last is 0 or g.");
}
