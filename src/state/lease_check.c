/*
 * lease_check.c
 *	  Carries out the decision table: the state file first, then the window,
 *	  then idgen_leases.  Only this file opens a window.
 *
 * Most checks find all in order and take no lock but for a moment.  A change
 * closes the window, so that the last ID is known, and decides afresh.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/errors.h"
#include "base/layout_datum.h"
#include "state/assessment.h"
#include "state/keeper_link.h"
#include "state/lease_check.h"
#include "state/state_file.h"

LeaseCheck last_lease_check = {.reload_time = DT_NOBEGIN};

/* Holds one attempt's rows and record. */
static MemoryContext check_context;

/* Even a commit is believed only once the row has been seen committed. */
static void
doubt_pending_row(void)
{
	if (last_lease_check.row == ROW_PENDING)
		last_lease_check.row = ROW_MISSING;
}

static void
on_transaction_event(XactEvent event, void *arg)
{
	doubt_pending_row();
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId self,
						SubTransactionId parent, void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		doubt_pending_row();
}

void
lease_check_init(void)
{
	check_context = AllocSetContextCreate(TopMemoryContext, "idgen lease check",
										  ALLOCSET_SMALL_SIZES);
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}

static void
log_grant(const Decision *decision)
{
	if (decision->outcome == OUTCOME_KEPT_IN_PLACE)
		ereport(LOG,
				errmsg("idgen keeps machine ID %d although the server has "
					   "changed",
					   decision->machine_id),
				errdetail("Its last holder had the same data directory, or the "
						  "same host name and path."),
				errhidestmt(true));
	else if (decision->outcome == OUTCOME_TAKEN_OVER)
		ereport(LOG,
				errmsg("idgen took over machine ID %d", decision->machine_id),
				errhidestmt(true));
	else if (decision->outcome == OUTCOME_LEASED)
		ereport(LOG,
				errmsg("idgen uses machine ID %d from the coordinator",
					   decision->machine_id),
				errhidestmt(true));
	else if (decision->outcome != OUTCOME_KEPT)
		ereport(LOG, errmsg("idgen took machine ID %d", decision->machine_id),
				errhidestmt(true));
}

/*
 * Acts on an assessment made in the given generation, unless another backend
 * has acted since.  Returns whether that opened a window.  After an error the
 * window stays closed, and every backend checks for itself.
 */
static bool
change_window(const Situation *seen, uint64 generation)
{
	ServerState state;
	Assessment final;
	bool granted;

	shared_lock_file();
	if (shared_generation() != generation)
	{
		LWLockRelease(&idgen_shared->file_lock);
		return false;
	}

	shared_close_window(&state);
	final = assess(&state, seen->rows, seen->command, seen->named_machine_id);
	granted = decision_granted(&final.decision);

	if (final.decision.record_changed)
		state_file_write(&final.record);
	if (granted)
		shared_open_window(&final.situation, &final.decision,
						   final.horizon_ms ? final.record.moved_at_ms : 0);
	LWLockRelease(&idgen_shared->file_lock);

	if (granted)
		log_grant(&final.decision);
	return granted;
}

static RowState
ensure_rows(const LeaseTable *table, const Assessment *assessment)
{
	if (assessment->decision.new_rows.count == 0)
		return table->has_uncommitted_rows ? ROW_PENDING : ROW_COMMITTED;
	if (!lease_table_writable())
		return ROW_MISSING;
	lease_table_append(&assessment->situation, &assessment->decision);
	return ROW_PENDING;
}

/*
 * Repeats until an assessment calls for no change and nobody has made one
 * meanwhile.  The result lives until the next check.
 */
static Assessment
settle(Command command, int32 named_machine_id)
{
	MemoryContext caller_context = MemoryContextSwitchTo(check_context);
	ServerState state;
	uint64 generation;
	LeaseTable table;
	Assessment assessment;

	last_lease_check.reload_time = DT_NOBEGIN;
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextReset(check_context);

		generation = shared_snapshot(&state);
		table = lease_table_read();
		assessment = assess(&state, table.rows, command, named_machine_id);
		if (!assessment.decision.in_fleet)
			raise_if_standby();

		if (assessment_calls_for_change(&assessment, &state))
		{
			if (change_window(&assessment.situation, generation))
				command = COMMAND_CHECK;
		}
		else if (shared_generation() == generation)
			break;
	}

	if (decision_granted(&assessment.decision))
		last_lease_check = (LeaseCheck){
			.generation = generation,
			.table_version = table.version,
			.reload_time = PgReloadTime,
			.row = ensure_rows(&table, &assessment),
			.machine_id = assessment.decision.machine_id,
			.machine_bits = assessment.situation.layout.machine_bits};
	MemoryContextSwitchTo(caller_context);
	return assessment;
}

int32
lease_check(Command command, int32 named_machine_id)
{
	Assessment assessment = settle(command, named_machine_id);
	KeeperWait wait = {0};

	while (assessment.decision.outcome == OUTCOME_NO_LEASE)
	{
		keeper_await(&wait, NULL);
		assessment = settle(command, named_machine_id);
	}
	raise_if_decision_refused(&assessment.situation, &assessment.decision);
	return assessment.decision.machine_id;
}

/* Looks before it checks, as a check would take a new pin ahead of a switch. */
static bool
has_lease_to_exchange(void)
{
	ServerState state;
	Assessment assessment;

	(void) shared_snapshot(&state);
	assessment = assess(&state, (LeaseRows){0}, COMMAND_CHECK, NO_MACHINE_ID);
	if (!assessment.decision.in_fleet ||
		assessment.situation.pin != NO_MACHINE_ID)
		return false;
	assessment = settle(COMMAND_CHECK, NO_MACHINE_ID);
	return decision_granted(&assessment.decision);
}

int32
lease_check_switching(void)
{
	if (has_lease_to_exchange())
		keeper_request_exchange();
	return lease_check(COMMAND_SWITCH, NO_MACHINE_ID);
}

/* New IDs that start below the old ones will, in time, run through them. */
static void
warn_if_ids_go_down(const Layout *earlier, const Situation *situation)
{
	if (layout_floor(&situation->layout, situation->now_ms) <
		layout_floor(earlier, situation->now_ms))
		ereport(WARNING, errmsg("new IDs can repeat earlier ones"),
				errdetail("They start below those issued under \"%s\".",
						  layout_to_cstring(earlier)),
				errhint("Keep them out of tables that hold earlier IDs."));
}

Layout
lease_check_accepting_layout(void)
{
	Assessment before = settle(COMMAND_CHECK, NO_MACHINE_ID);

	if (before.decision.outcome == OUTCOME_LAYOUT_CONFLICT)
	{
		(void) settle(COMMAND_ACCEPT_LAYOUT, NO_MACHINE_ID);
		warn_if_ids_go_down(&before.decision.earlier_layout, &before.situation);
	}
	else if (before.decision.outcome < OUTCOME_LAYOUT_CONFLICT)
		raise_if_decision_refused(&before.situation, &before.decision);
	return before.situation.layout;
}
