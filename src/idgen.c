/*
 * idgen.c
 *	  Sets the library up when it is loaded: on first use, at login, or by the
 *	  postmaster.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "base/random.h"
#include "base/settings.h"
#include "state/forecast.h"
#include "state/lease_check.h"
#include "state/lease_table.h"
#include "state/shared.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	random_init();
	settings_init();
	lease_table_init();
	lease_check_init();

	if (process_shared_preload_libraries_in_progress)
		shared_reserve();
	else if (IsInitProcessingMode() && IsTransactionState() &&
			 OidIsValid(MyDatabaseId))
		forecast_warn_at_login(); /* from session_preload_libraries */
}
