/*
 * remote.c
 *	  Loads the library that links libpq.
 */
#include "postgres.h"

#include "fmgr.h"

#include "base/errors.h"
#include "base/remote.h"

const RemoteLibrary *
remote_library(void)
{
	static const RemoteLibrary *library;

	if (library == NULL)
		library = load_external_function("$libdir/idgen_libpq",
										 "idgen_remote_library", true, NULL);
	if (library->version != REMOTE_VERSION)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("library idgen_libpq has version %d, expected %d",
					   library->version, REMOTE_VERSION),
				errhint("Install both of idgen's libraries from one release, "
						"and restart the server."));
	return library;
}
