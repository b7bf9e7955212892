/*
 * retired.c
 *	  The script of 0.1.0 names these functions, so pg_upgrade needs them until
 *	  the extension is updated.  The coordinator itself is in PL/pgSQL.
 */
#include "postgres.h"

#include "compat.h"

#include "util/errors.h"

static Datum
raise_not_updated(void)
{
	ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
			errmsg("the coordinator's extension has not been updated"),
			errdetail("Its functions are those of version 0.1.0."),
			errhint("Run ALTER EXTENSION idgen UPDATE in its database."));
}

#define RETIRED_FUNCTION(name)                                                 \
	SQL_FUNCTION(name);                                                        \
	Datum name(PG_FUNCTION_ARGS)                                               \
	{                                                                          \
		return raise_not_updated();                                            \
	}

RETIRED_FUNCTION(idgen_lease_acquire)
RETIRED_FUNCTION(idgen_lease_renew)
RETIRED_FUNCTION(idgen_lease_release)
RETIRED_FUNCTION(idgen_lease_hold)
