/*
 * status.h
 *	  A dry run: what a call for an ID would meet, found without waiting or
 *	  issuing one.
 */
#ifndef IDGEN_STATUS_STATUS_H
#define IDGEN_STATUS_STATUS_H

#include "lease/lease.h"
#include "snowflake/bounds.h"
#include "snowflake/session.h"

/*
 * Filled in this order, as far as a call would get.  On an embedded standby,
 * all of it describes the server once it is promoted.
 */
typedef struct DryRun
{
	bool have_state;
	SharedState state;

	Bound bound;
	bool have_bound; /* false on a standby */

	bool in_fleet;
	KeeperReport keeper;

	bool table_locked;

	bool have_choice;
	bool have_claims; /* or else the choice went by an earlier check */
	FirstCall first;

	bool awaits_lease;
	Step step;

	ErrorData *refusal; /* or NULL */
} DryRun;

/*
 * Needs a transaction.  Raises an error only for a cancel or a deadlock; any
 * other is the result's refusal.  In a fleet it may start the keeper.
 */
extern DryRun *dry_run_call(void);

/* For session_preload_libraries: warns if a call would be refused. */
extern void warn_at_login(void);

#endif
