/*
 * row_result.h
 *	  The result of an SQL function that has OUT parameters.
 */
#ifndef IDGEN_ROW_RESULT_H
#define IDGEN_ROW_RESULT_H

#include "funcapi.h"
#include "utils/lsyscache.h"

#include "base/errors.h"

/* The SQL may be of another release than the library. */
static inline void
require_result_columns(FunctionCallInfo fcinfo, TupleDesc descriptor, int count)
{
	if (descriptor == NULL || descriptor->natts != count)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("function %s does not match idgen's library",
					   get_func_name(fcinfo->flinfo->fn_oid)),
				errhint(FINISH_UPGRADE_HINT));
}

/*
 * The row type costs more to look up than an ID to decode, so it is kept in
 * fn_extra.
 */
static inline Datum
row_result(FunctionCallInfo fcinfo, int count, Datum *values, bool *nulls)
{
	FmgrInfo *function = fcinfo->flinfo;

	if (unlikely(function->fn_extra == NULL))
	{
		MemoryContext caller_context = MemoryContextSwitchTo(function->fn_mcxt);
		TupleDesc descriptor;

		(void) get_call_result_type(fcinfo, NULL, &descriptor);
		require_result_columns(fcinfo, descriptor, count);
		function->fn_extra = BlessTupleDesc(descriptor);
		MemoryContextSwitchTo(caller_context);
	}
	return HeapTupleGetDatum(
		heap_form_tuple(function->fn_extra, values, nulls));
}

#endif
