/*
 * idgen.c
 *	  Sets the library up when it is loaded: on first use, at login, or by the
 *	  postmaster.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/ipc.h"

#include "clocks/clocks.h"
#include "formats/formats.h"
#include "lease/lease.h"
#include "lease/remote.h"
#include "migrate/lastval.h"
#include "snowflake/bounds.h"
#include "snowflake/claim_table.h"
#include "snowflake/min_max.h"
#include "snowflake/named_layouts.h"
#include "snowflake/record.h"
#include "snowflake/session.h"
#include "snowflake/settings.h"
#include "snowflake/shared.h"
#include "status/status.h"
#include "tickets/tickets.h"
#include "util/clock.h"
#include "util/random.h"
#include "watermark/watermark.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

static shmem_request_hook_type previous_request_hook;
static shmem_startup_hook_type previous_startup_hook;

static void
request_space(void)
{
	if (previous_request_hook != NULL)
		previous_request_hook();
	shared_reserve();
	keeper_reserve();
}

static void
claim_space(void)
{
	if (previous_startup_hook != NULL)
		previous_startup_hook();

	/* After a crash, the postmaster runs this again on new memory. */
	idgen_shared = NULL;
	shared_attach();
	keeper_attach();
}

static void
preload(void)
{
	previous_request_hook = shmem_request_hook;
	shmem_request_hook = request_space;
	previous_startup_hook = shmem_startup_hook;
	shmem_startup_hook = claim_space;

	/* If this failed later, in a reload, it would end the postmaster. */
	(void) remote_library();

	/* Each renewal of a lease comes on a new connection, and runs PL/pgSQL. */
	load_file("$libdir/plpgsql", false);

	if (coordinator_conninfo[0] != '\0')
		keeper_start_with_server();
}

static void
define_settings(void)
{
	snowflake_define_settings();
	lease_define_settings();
	formats_define_settings();
	clocks_define_settings();
	MarkGUCPrefixReserved("idgen");
}

void
_PG_init(void)
{
	clock_init();
	random_init();
	settings_watch_definition(define_settings);
	claim_table_init();
	named_layouts_init();
	record_init();
	session_check_init();
	bounds_init();
	watermark_init();
	min_max_init();
	lastval_init();
	lease_init(&ticket_refill_job);

	if (process_shared_preload_libraries_in_progress)
		preload();
	else if (IsInitProcessingMode() && IsTransactionState() &&
			 OidIsValid(MyDatabaseId))
		warn_at_login(); /* from session_preload_libraries */
}
