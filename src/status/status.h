/*
 * status.h
 *	  What a call for an ID would meet, found without waiting or issuing one.
 */
#ifndef IDGEN_STATUS_STATUS_H
#define IDGEN_STATUS_STATUS_H

#include "lease/lease.h"
#include "snowflake/session.h"

/*
 * Filled in this order, as far as a call would get.  On an embedded standby,
 * all of it describes the server once it is promoted.
 */
typedef struct DryRun
{
	bool have_state;
	SharedState state;

	bool in_fleet;
	KeeperReport keeper;

	bool table_locked;

	bool have_choice;
	FirstCall first;

	bool awaits_lease;
	Step step;

	ErrorData *refusal; /* or NULL */
} DryRun;

extern DryRun *dry_run_call(void);
extern void warn_at_login(void);

#endif
