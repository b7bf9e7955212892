/*
 * siblings.h
 *	  Lets one of our SQL functions find another, in whatever schema they are.
 */
#ifndef IDGEN_SIBLINGS_H
#define IDGEN_SIBLINGS_H

#include "catalog/pg_proc.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/errors.h"

static inline Oid
sibling_function(Oid function, const char *name, const Oid *types, int count)
{
	Oid sibling = GetSysCacheOid3(
		PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
		PointerGetDatum(buildoidvector(types, count)),
		ObjectIdGetDatum(get_func_namespace(function)));

	if (!OidIsValid(sibling))
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("could not find idgen's function %s", name),
				errhint("If it has been renamed or moved to another schema, "
						"undo that."));
	return sibling;
}

#endif
