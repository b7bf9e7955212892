/*
 * server_layout.c
 *	  Checks the server's layout against earlier IDs, for readers.  It claims
 *	  and writes nothing, so it works on a standby and without a machine ID.
 */
#include "postgres.h"

#include "base/errors.h"
#include "state/identity.h"
#include "state/lease_table.h"
#include "state/server_layout.h"
#include "state/shared.h"
#include "state/state_file.h"

static struct
{
	Layout layout;
	uint64 generation;
	uint64 table_version;
} checked;

static pg_noinline void
check_layout(void)
{
	ServerState state;
	const Layout *layout = &state.settings.layout;
	Holder self = identity_of_server();
	const Layout *earlier;
	uint64 generation;
	LeaseTable table;
	Record record;

	/* The file may be ahead of the settings that we saw a moment ago. */
	do
	{
		generation = shared_snapshot(&state);
		table = lease_table_read();
		record = state_file_peek(layout);
		earlier = layout_history_conflict(&record, table.rows, &self, layout);
	} while (earlier != NULL && shared_generation() != generation);

	raise_if_layout_conflict(layout, earlier,
							 layout_history_in_use(&record, &self, layout));
	checked.layout = *layout;
	checked.generation = generation;
	checked.table_version = table.version;
}

const Layout *
server_layout(void)
{
	if (unlikely(!shared_knows_our_settings() ||
				 checked.generation != shared_generation() ||
				 checked.table_version != lease_table_version))
		check_layout();
	return &checked.layout;
}
