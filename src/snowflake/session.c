/*
 * session.c
 *	  Carries out the decision table: the state file first, then the window,
 *	  then idgen_leases.  Only this file opens a window.
 *
 * Most checks find all in order and take no lock but for a moment.  A change
 * closes the window, so that the last ID is known, and decides afresh.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "lease/lease.h"
#include "snowflake/session.h"
#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"
#include "util/clock.h"
#include "util/errors.h"
#include "util/random.h"

LeaseCheck last_lease_check = {.reload_time = DT_NOBEGIN};

/* Holds one attempt's rows and record. */
static MemoryContext check_context;

static void
raise_if_standby(void)
{
	if (RecoveryInProgress())
		ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
				errmsg("cannot issue Snowflake IDs during recovery"),
				errdetail("A standby has no machine ID of its own, unless it "
						  "leases one."),
				errhint("Connect to the primary, promote this server, or set "
						"idgen.coordinator."));
}

static void
raise_if_settings_refused(const Situation *situation, const Decision *decision)
{
	const Layout *layout = &situation->layout;

	if (decision->outcome == OUTCOME_NO_MACHINE_BITS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot issue IDs with a layout that has no machine "
					   "bits"),
				errdetail("idgen.layout is \"%s\".", layout_to_cstring(layout)),
				errhint("Give idgen.layout a machine field of 1 to 31 bits."));

	if (decision->outcome == OUTCOME_PIN_OUT_OF_RANGE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("idgen.machine_id %d does not fit the layout",
					   situation->pin),
				errdetail("Machine IDs run from 0 to %d.",
						  (int) max_of_bits(layout->machine_bits)),
				errhint("Choose one of those, or -1 for automatic %s.",
						HOW_TO_SET_MACHINE_ID));

	if (decision->outcome == OUTCOME_REGION_OUT_OF_RANGE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("idgen.region %d does not fit the layout",
					   situation->region),
				errdetail("Regions run from 0 to %d.",
						  (int) max_of_bits(layout->region_bits)),
				errhint("Set idgen.region to one of those, or to -1 for any "
						"(LOAD 'idgen' before ALTER SYSTEM), and reload."));

	if (decision->outcome == OUTCOME_NAMED_OUT_OF_RANGE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot take over machine ID %d",
					   situation->named_machine_id),
				situation->pin != NO_MACHINE_ID
					? errdetail("idgen.machine_id pins this server to %d.",
								situation->pin)
					: errdetail("idgen.layout and idgen.region allow automatic "
								"machine IDs from %d to %d.",
								decision->allowed.first,
								decision->allowed.last),
				errhint("Name a machine ID that the settings allow, or change "
						"them first."));

	if (decision->outcome == OUTCOME_NAMED_IN_FLEET)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot take over machine ID %d",
					   situation->named_machine_id),
				errdetail("The coordinator chooses this server's machine ID."),
				errhint("Pin it first %s.", HOW_TO_SET_MACHINE_ID));
}

static const char *
describe_holder(LeaseRows rows, const Holder *holder)
{
	char name[HOLDER_TEXT_SIZE];

	holder_format(holder, name);
	for (int i = 0; i < rows.count; i++)
	{
		const LeaseRow *row = &rows.items[i];

		if (row->label != NULL && holder_equal(&row->claim.holder, holder))
			return psprintf("\"%s\" (%s)", row->label, name);
	}
	return pstrdup(name);
}

static void
raise_if_machine_id_refused(const Situation *situation,
							const Decision *decision)
{
	if (decision->outcome == OUTCOME_HELD_BY_STRANGER)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("machine ID %d is held by another server",
					   decision->machine_id),
				errdetail("Its holder is %s, from which this server or one of "
						  "its databases was promoted, copied, restored or "
						  "upgraded.",
						  describe_holder(situation->rows, &decision->rival)),
				errhint("Give this server a machine ID of its own %s. Or, if "
						"the holder has stopped for good and this clock is "
						"past its last ID, call idgen_take_over().",
						HOW_TO_SET_MACHINE_ID));

	if (decision->outcome == OUTCOME_HORIZON_LOST)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("cannot tell how far machine ID %d has been used",
					   decision->machine_id),
				errdetail("idgen_leases names this server as its holder, but "
						  "the state file is gone or does not list it."),
				errhint("Give this server another machine ID %s. Or, if this "
						"clock is past the last ID, call idgen_take_over().",
						HOW_TO_SET_MACHINE_ID));

	if (decision->outcome == OUTCOME_NONE_FREE)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("no machine ID is free"),
				errdetail("idgen.layout and idgen.region allow %d, and each is "
						  "or may be in use.",
						  decision_allowed_count(decision)),
				errhint("Find a holder in idgen_leases that has stopped for "
						"good and call idgen_take_over(machine_id), or change "
						"idgen.region."));

	if (decision->outcome == OUTCOME_PIN_UNCHANGED)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("cannot switch away from pinned machine ID %d",
					   decision->machine_id),
				errdetail("idgen.machine_id still names the machine ID that is "
						  "in use."),
				errhint("Pin another %s, then call idgen_switch_machine_id() "
						"again.",
						HOW_TO_SET_MACHINE_ID));
}

void
raise_if_decision_refused(const Situation *situation, const Decision *decision)
{
	if (decision->outcome == OUTCOME_LAYOUT_CONFLICT)
		raise_if_layout_conflict(&situation->layout, &decision->earlier_layout,
								 decision->layout_in_use);
	raise_if_settings_refused(situation, decision);
	raise_if_machine_id_refused(situation, decision);

	if (!decision_granted(decision))
		elog(ERROR, "unrecognized outcome: %d", (int) decision->outcome);
}

static Situation
situation_without_boot(const ServerState *state)
{
	const ServerSettings *settings = &state->settings;
	Situation situation = {.named_machine_id = NO_MACHINE_ID,
						   .pin = settings->machine_id,
						   .region = settings->region,
						   .layout = settings->layout,
						   .max_lead_ms = settings->max_clock_lead_us / 1000,
						   .has_coordinator = settings->coordinator_hash != 0,
						   .lease_ttl_ms = settings->lease_ttl_ms,
						   .self = identity_of_server(),
						   .lease_vetted = state->lease_vetted,
						   .now_ms = clock_wall_ms(),
						   .allocate = palloc0};

	window_describe(&state->generator, &situation);
	return situation;
}

Situation
situation_of(const ServerState *state)
{
	Situation situation = situation_without_boot(state);

	situation.boot = identity_of_boot(&situation.self);
	return situation;
}

Assessment
assess(const ServerState *state, LeaseRows rows, Command command,
	   int32 named_machine_id)
{
	Assessment result = {.situation = situation_without_boot(state),
						 .record = state_file_read(&state->settings.layout)};
	Situation *situation = &result.situation;
	Horizon *current = record_horizon(&result.record, result.record.machine_id);
	Horizon on_disk = current ? *current : (Horizon){0};

	/* It only tells whose a lease is, and each new session would pay for it. */
	if (result.record.lease.boot != 0)
		situation->boot = identity_of_boot(&situation->self);

	situation->command = command;
	situation->named_machine_id = named_machine_id;
	situation->rows = rows;
	random_fill(&situation->random, sizeof(situation->random));
	result.decision = decide(situation, &result.record);

	if (result.decision.machine_id == on_disk.machine_id)
		result.horizon_ms = on_disk.until_ms;
	return result;
}

bool
assessment_calls_for_change(const Assessment *assessment,
							const ServerState *state)
{
	return window_must_change(&state->generator, state->window_open,
							  &assessment->situation, &assessment->decision);
}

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
