/*
 * dry_run.c
 *	  Runs first_call() and one step of the generator on copies of the server's
 *	  state.  It meets the very errors that a call would, and catches them in a
 *	  subtransaction.
 */
#include "postgres.h"

#include "access/xlog.h"

#include "snowflake/check_mark.h"
#include "snowflake/named_layouts.h"
#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"
#include "status/status.h"
#include "util/errors.h"

static void
note_fleet(DryRun *run)
{
	keeper_use_lease_if_slow();
	run->in_fleet = true;
	run->keeper = keeper_last_report();
}

/*
 * This starts the keeper.  A load balancer sends no calls to a server that is
 * not ready, so otherwise nothing might ever ask for the lease.
 */
static void
await_lease(DryRun *run, const Generator *ended_or_null)
{
	run->awaits_lease = true;
	keeper_raise_if_stuck(ended_or_null);
}

static void
rehearse_call(void *argument)
{
	DryRun *run = argument;
	const ServerFacts *facts = &run->first.facts;
	const Choice *choice = &run->first.choice;
	Generator *generator = &run->first.generator;
	IdRequest request;
	bool can_read;

	(void) shared_snapshot(&run->state);
	run->have_state = true;
	if (!RecoveryInProgress())
	{
		run->bound = bounds_lowest();
		run->have_bound = true;
	}
	if (run->state.settings.coordinator_hash != 0)
		note_fleet(run);

	/*
	 * A health check or a login must not queue behind a lock on the tables.  A
	 * call would not either, if the database has been checked.
	 */
	can_read = claim_table_try_lock();
	run->table_locked = !can_read && !check_mark_is_set(shared_generation());
	if (run->table_locked)
		return;

	if (can_read)
		named_layouts_check_database(&run->state.settings.layout);
	run->first = session_dry_run(&run->state, can_read);
	run->have_claims = can_read;
	run->have_choice = true;
	if (choice->in_fleet)
		note_fleet(run);
	if (choice->result == CHOICE_NO_LEASE)
	{
		await_lease(run, NULL);
		return;
	}
	raise_if_choice_refused(&run->first);

	request = id_request_now(&run->state.settings);
	request.accepts_far_ahead = true;
	run->step = generator_step(generator, &request);
	raise_if_step_refused(&facts->layout, facts->pin != NO_MACHINE_ID, &request,
						  &run->step);
	if (run->step.result == STEP_LEASE_ENDED)
		await_lease(run, generator);
	if (run->step.result != STEP_ISSUE || run->step.horizon_due)
		state_file_check_writable(&run->state);
}

DryRun *
dry_run_call(void)
{
	DryRun *run = palloc0(sizeof(DryRun));

	run->refusal = subtransaction_rehearse(rehearse_call, run);
	return run;
}

void
warn_at_login(void)
{
	ErrorData *refusal;

	/* An embedded standby always refuses, and its users know. */
	if ((RecoveryInProgress() && coordinator_conninfo[0] == '\0') ||
		!claim_table_exists())
		return;

	refusal = dry_run_call()->refusal;
	if (refusal != NULL)
		ereport(WARNING, errcode(refusal->sqlerrcode),
				errmsg("idgen is refusing to issue IDs: %s", refusal->message),
				refusal->detail ? errdetail_internal("%s", refusal->detail) : 0,
				refusal->hint ? errhint("%s", refusal->hint) : 0);
}
