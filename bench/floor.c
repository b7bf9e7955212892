/*
 * floor.c
 *	  Functions that do nothing, which show the least that a call can cost, and
 *	  two that tell what a session has used.  Only benchmarks build it.
 */
#include "postgres.h"

#include <sys/resource.h>

#include "fmgr.h"
#include "utils/uuid.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(nothing);
Datum
nothing(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(0);
}

/* The least that returning a UUID can cost, which is passed by reference. */
PG_FUNCTION_INFO_V1(nil_uuid);
Datum
nil_uuid(PG_FUNCTION_ARGS)
{
	pg_uuid_t *uuid = palloc(sizeof(pg_uuid_t));

	*uuid = (pg_uuid_t){0};
	PG_RETURN_UUID_P(uuid);
}

static struct rusage
own_usage(void)
{
	struct rusage usage;

	if (getrusage(RUSAGE_SELF, &usage) != 0)
		elog(ERROR, "getrusage failed: %m");
	return usage;
}

static double
to_seconds(struct timeval time)
{
	return (double) time.tv_sec + (double) time.tv_usec / 1e6;
}

PG_FUNCTION_INFO_V1(processor_seconds);
Datum
processor_seconds(PG_FUNCTION_ARGS)
{
	struct rusage usage = own_usage();

	PG_RETURN_FLOAT8(to_seconds(usage.ru_utime) + to_seconds(usage.ru_stime));
}

PG_FUNCTION_INFO_V1(peak_memory_kb);
Datum
peak_memory_kb(PG_FUNCTION_ARGS)
{
#ifdef __APPLE__
	PG_RETURN_INT64(own_usage().ru_maxrss / 1024); /* which counts bytes */
#else
	PG_RETURN_INT64(own_usage().ru_maxrss);
#endif
}
