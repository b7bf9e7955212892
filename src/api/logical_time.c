/*
 * logical_time.c
 *	  The SQL functions of the hybrid and the Lamport clock.
 */
#include "postgres.h"

#include "compat.h"

#include "base/clock.h"
#include "core/logical_clock.h"
#include "state/logical_clocks.h"

/* NULL counts as nothing seen, as max() gives it for an empty table. */
static inline uint64
timestamp_argument(FunctionCallInfo fcinfo)
{
	int64 value = PG_ARGISNULL(0) ? 0 : PG_GETARG_INT64(0);

	if (unlikely(value < 0))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("logical timestamp %lld is negative", (long long) value),
				errdetail("No logical clock gives such a value."),
				errhint("Pass a value that the same kind of clock returned."));
	return (uint64) value;
}

SQL_FUNCTION(hlc_next);
Datum
hlc_next(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64((int64) hybrid_clock_next(timestamp_argument(fcinfo)));
}

SQL_FUNCTION(hlc_time);
Datum
hlc_time(PG_FUNCTION_ARGS)
{
	return unix_ms_to_datum(hlc_to_ms(timestamp_argument(fcinfo)));
}

SQL_FUNCTION(lamport_next);
Datum
lamport_next(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64((int64) lamport_clock_next(timestamp_argument(fcinfo)));
}
