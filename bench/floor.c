/*
 * floor.c
 *	  A function that does nothing, which is the least that a call can cost.
 *	  Only benchmarks build it.
 */
#include "postgres.h"

#include "fmgr.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(nothing);
Datum
nothing(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(0);
}
