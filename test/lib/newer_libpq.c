/*
 * newer_libpq.c
 *	  Stands in for the idgen_libpq of a later release.  It has no functions,
 *	  because idgen must refuse it by its version before calling any.
 */
#include "postgres.h"

#include "compat.h"

#include "lease/remote.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT const RemoteLibrary idgen_remote_library;

const RemoteLibrary idgen_remote_library = {.version = REMOTE_VERSION + 1};
