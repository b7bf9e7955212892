/*
 * snowflake.c
 *	  The SQL functions that issue Snowflake IDs.
 */
#include "postgres.h"

#include "compat.h"

#include "funcapi.h"

#include "api/arguments.h"
#include "state/generator.h"
#include "state/server_layout.h"

/* A batch that took whole ticks would leave other sessions nothing of them. */
#define BATCH_RUN_LENGTH 256

typedef struct Batch
{
	int64 remaining;
	Run run; /* taken and not yet returned */
} Batch;

SQL_FUNCTION(snowflake_next);
Datum
snowflake_next(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(generator_take_one());
}

SQL_FUNCTION(snowflake_after);
Datum
snowflake_after(PG_FUNCTION_ARGS)
{
	int64 id = PG_GETARG_INT64(0);

	check_id(server_layout(), id);
	PG_RETURN_INT64(generator_take_after(id));
}

static void
begin_batch(FunctionCallInfo fcinfo, int64 count)
{
	FuncCallContext *call;
	Batch *batch;

	if (count < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("batch count %lld is negative", (long long) count),
				errdetail("Valid values run from 0 to %lld.",
						  (long long) PG_INT64_MAX),
				errhint("Pass the number of IDs that you want."));

	call = SRF_FIRSTCALL_INIT();
	batch = MemoryContextAllocZero(call->multi_call_memory_ctx, sizeof(Batch));
	batch->remaining = count;
	call->user_fctx = batch;
}

SQL_FUNCTION(snowflake_batch);
Datum
snowflake_batch(PG_FUNCTION_ARGS)
{
	FuncCallContext *call;
	Batch *batch;
	int64 id;

	if (SRF_IS_FIRSTCALL())
		begin_batch(fcinfo, PG_GETARG_INT64(0));
	call = SRF_PERCALL_SETUP();
	batch = call->user_fctx;

	if (batch->remaining == 0)
		SRF_RETURN_DONE(call);
	if (batch->run.count == 0)
		batch->run = generator_take(Min(batch->remaining, BATCH_RUN_LENGTH));

	id = batch->run.first_id;
	batch->remaining--;
	if (--batch->run.count > 0)
		batch->run.first_id += batch->run.stride;
	SRF_RETURN_NEXT(call, Int64GetDatum(id));
}
