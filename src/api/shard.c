/*
 * shard.c
 *	  The SQL function that maps an ID to a shard.
 */
#include "postgres.h"

#include "compat.h"

#include "core/shard.h"

SQL_FUNCTION(snowflake_shard);
Datum
snowflake_shard(PG_FUNCTION_ARGS)
{
	int32 shards = PG_GETARG_INT32(1);

	if (shards < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("number of shards %d is not positive", shards),
				errdetail("Valid values run from 1 to %d.", PG_INT32_MAX),
				errhint("Pass the ID first, then the number of shards."));

	PG_RETURN_INT32(shard_of(PG_GETARG_INT64(0), shards));
}
