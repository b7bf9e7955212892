/*
 * shard.c
 *	  snowflake_shard(): Lamping and Veach's jump consistent hash, of the mixed
 *	  bits of an ID.  Users store and compute these results elsewhere, so they
 *	  must never change; docs/reference.md has the algorithm.
 */
#include "postgres.h"

#include "compat.h"

/* MurmurHash3's finalizer.  The server's hashes may change in any release. */
static uint64_t
mix(uint64_t bits)
{
	bits = (bits ^ bits >> 33) * UINT64_C(0xff51afd7ed558ccd);
	bits = (bits ^ bits >> 33) * UINT64_C(0xc4ceb9fe1a85ec53);
	return bits ^ bits >> 33;
}

/* The paper divides in floating point, which platforms round differently. */
static int32_t
shard_of(int64_t id, int32_t shards)
{
	uint64_t state = mix((uint64_t) id);
	uint64_t shard = 0;
	uint64_t next = 0;

	while (next < (uint64_t) shards)
	{
		shard = next;
		state = state * UINT64_C(2862933555777941757) + 1;
		next = ((shard + 1) << 31) / ((state >> 33) + 1);
	}
	return (int32_t) shard;
}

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
