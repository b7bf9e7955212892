/*
 * arguments.h
 *	  Arguments that several SQL functions take.
 */
#ifndef IDGEN_ARGUMENTS_H
#define IDGEN_ARGUMENTS_H

#include "base/layout_datum.h"
#include "state/server_layout.h"

/* An optional last argument. */
static inline Layout
layout_argument(FunctionCallInfo fcinfo, int position)
{
	if (PG_NARGS() > position)
		return layout_from_datum(PG_GETARG_DATUM(position));
	return *server_layout();
}

static inline void
check_range(const char *what, int64 value, int64 max)
{
	if (unlikely(value < 0 || value > max))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("%s %lld is out of range for the layout", what,
					   (long long) value),
				errdetail("Valid values run from 0 to %lld.", (long long) max),
				errhint("Check the value, and that the layout is the right "
						"one."));
}

static inline void
check_id(const Layout *layout, int64 id)
{
	check_range("ID", id, max_of_bits(layout_bits(layout)));
}

/* An ID of any layout. */
static inline int64
unsigned_id_argument(FunctionCallInfo fcinfo, int position)
{
	int64 id = PG_GETARG_INT64(position);

	if (unlikely(id < 0))
		ereport(
			ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("ID %lld is negative", (long long) id),
			errdetail("Masks and text forms hold 63 bits and no sign."),
			errhint("Pass a value from 0 to %lld.", (long long) PG_INT64_MAX));
	return id;
}

#endif
