/*
 * retired.c
 *	  The script of 0.1.0 names these functions, so pg_upgrade needs them until
 *	  the extension is updated.  Their successors are in PL/pgSQL.
 */
#include "postgres.h"

#include "compat.h"

#include "util/errors.h"

static Datum
raise_not_updated(const char *whose)
{
	ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
			errmsg("the %s's extension has not been updated", whose),
			errdetail("Its functions are those of version 0.1.0."),
			errhint("Run ALTER EXTENSION idgen UPDATE in its database."));
}

#define RETIRED_FUNCTION(name, whose)                                          \
	SQL_FUNCTION(name);                                                        \
	Datum name(PG_FUNCTION_ARGS)                                               \
	{                                                                          \
		return raise_not_updated(whose);                                       \
	}

RETIRED_FUNCTION(idgen_lease_acquire, "coordinator")
RETIRED_FUNCTION(idgen_lease_renew, "coordinator")
RETIRED_FUNCTION(idgen_lease_release, "coordinator")
RETIRED_FUNCTION(idgen_lease_hold, "coordinator")
RETIRED_FUNCTION(idgen_adopt, "database")
RETIRED_FUNCTION(idgen_backfill, "database")
