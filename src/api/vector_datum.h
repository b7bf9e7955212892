/*
 * vector_datum.h
 *	  Values of the type vector_clock, and their limits.
 */
#ifndef IDGEN_VECTOR_DATUM_H
#define IDGEN_VECTOR_DATUM_H

#include "core/vector_clock.h"

static inline Vector
vector_of(bytea *detoasted)
{
	return (Vector){(const uint8 *) VARDATA_ANY(detoasted),
					VARSIZE_ANY_EXHDR(detoasted)};
}

/* NULL counts as the empty clock. */
static inline Vector
vector_argument(FunctionCallInfo fcinfo, int position)
{
	if (PG_ARGISNULL(position))
		return (Vector){0};
	return vector_of(PG_GETARG_BYTEA_PP(position));
}

/* These raise an error, or give it to a context that takes soft errors. */

static inline bool
check_entry_count(int64 count, Node *context)
{
	if (count > VECTOR_MAX_ENTRIES)
		ereturn(context, false, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("vector clock has too many entries"),
				errdetail("The limit is %d.", VECTOR_MAX_ENTRIES),
				errhint("Name a node for each server or device, not for each "
						"request."));
	return true;
}

static inline bool
check_node_size(size_t size, Node *context)
{
	if (size == 0 || size > VECTOR_MAX_NODE_SIZE)
		ereturn(context, false, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid node name for a vector clock"),
				errdetail("It has %zu bytes.", size),
				errhint("Use a name of 1 to %d bytes.", VECTOR_MAX_NODE_SIZE));
	return true;
}

#endif
