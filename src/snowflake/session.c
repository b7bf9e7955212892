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

SessionCheck last_check = {.reload_time = DT_NOBEGIN};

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
raise_if_settings_refused(const ServerFacts *facts, const Choice *choice)
{
	const Layout *layout = &facts->layout;

	if (choice->result == CHOICE_NO_MACHINE_BITS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot issue IDs with a layout that has no machine "
					   "bits"),
				errdetail("idgen.layout is \"%s\".", layout_to_cstring(layout)),
				errhint("Give idgen.layout a machine field of 1 to 31 bits."));

	if (choice->result == CHOICE_PIN_OUT_OF_RANGE)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("idgen.machine_id %d does not fit the layout", facts->pin),
			errdetail("Machine IDs run from 0 to %d.",
					  (int) max_of_bits(layout->machine_bits)),
			errhint("Choose one of those, or -1 for automatic %s.",
					HOW_TO_SET_MACHINE_ID));

	if (choice->result == CHOICE_REGION_OUT_OF_RANGE)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("idgen.region %d does not fit the layout", facts->region),
			errdetail("Regions run from 0 to %d.",
					  (int) max_of_bits(layout->region_bits)),
			errhint("Set idgen.region to one of those, or to -1 for any "
					"(LOAD 'idgen' before ALTER SYSTEM), and reload."));

	if (choice->result == CHOICE_NAMED_OUT_OF_RANGE)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot take over machine ID %d", facts->named_machine_id),
			facts->pin != NO_MACHINE_ID
				? errdetail("idgen.machine_id pins this server to %d.",
							facts->pin)
				: errdetail("idgen.layout and idgen.region allow automatic "
							"machine IDs from %d to %d.",
							choice->allowed.first, choice->allowed.last),
			errhint("Name a machine ID that the settings allow, or change "
					"them first."));

	if (choice->result == CHOICE_NAMED_IN_FLEET)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot take over machine ID %d", facts->named_machine_id),
			errdetail("The coordinator chooses this server's machine ID."),
			errhint("Pin it first %s.", HOW_TO_SET_MACHINE_ID));
}

static const char *
describe_holder(ClaimRows rows, const Holder *holder)
{
	char name[HOLDER_TEXT_SIZE];

	holder_format(holder, name);
	for (int i = 0; i < rows.count; i++)
	{
		const ClaimRow *row = &rows.items[i];

		if (row->label != NULL && holder_equal(&row->claim.holder, holder))
			return psprintf("\"%s\" (%s)", row->label, name);
	}
	return pstrdup(name);
}

static void
raise_if_machine_id_refused(const ServerFacts *facts, const Choice *choice)
{
	if (choice->result == CHOICE_HELD_BY_OTHER)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("machine ID %d is held by another server",
					   choice->machine_id),
				errdetail("Its holder is %s, from which this server or one of "
						  "its databases was promoted, copied, restored or "
						  "upgraded.",
						  describe_holder(facts->rows, &choice->other_holder)),
				errhint("Give this server a machine ID of its own %s. Or, if "
						"the holder has stopped for good and this clock is "
						"past its last ID, call idgen_take_over().",
						HOW_TO_SET_MACHINE_ID));

	if (choice->result == CHOICE_HORIZON_LOST)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("cannot tell how far machine ID %d has been used",
					   choice->machine_id),
				errdetail("idgen_leases names this server as its holder, but "
						  "the state file is gone or does not list it."),
				errhint("Give this server another machine ID %s. Or, if this "
						"clock is past the last ID, call idgen_take_over().",
						HOW_TO_SET_MACHINE_ID));

	if (choice->result == CHOICE_NONE_FREE)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("no machine ID is free"),
				errdetail("idgen.layout and idgen.region allow %d, and each is "
						  "or may be in use.",
						  choice_allowed_count(choice)),
				errhint("Find a holder in idgen_leases that has stopped for "
						"good and call idgen_take_over(machine_id), or change "
						"idgen.region."));

	if (choice->result == CHOICE_PIN_UNCHANGED)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("cannot switch away from pinned machine ID %d",
					   choice->machine_id),
				errdetail("idgen.machine_id still names the machine ID that is "
						  "in use."),
				errhint("Pin another %s, then call idgen_switch_machine_id() "
						"again.",
						HOW_TO_SET_MACHINE_ID));
}

void
raise_if_choice_refused(const ServerFacts *facts, const Choice *choice)
{
	if (choice->result == CHOICE_LAYOUT_CONFLICT)
		raise_if_layout_conflict(&facts->layout, &choice->earlier_layout,
								 choice->layout_in_use);
	raise_if_settings_refused(facts, choice);
	raise_if_machine_id_refused(facts, choice);

	if (!choice_succeeded(choice))
		elog(ERROR, "unrecognized outcome: %d", (int) choice->result);
}

static ServerFacts
situation_without_boot(const SharedState *state)
{
	const ServerSettings *settings = &state->settings;
	ServerFacts facts = {.named_machine_id = NO_MACHINE_ID,
						 .pin = settings->machine_id,
						 .region = settings->region,
						 .layout = settings->layout,
						 .max_lead_ms = settings->max_clock_lead_us / 1000,
						 .has_coordinator = settings->coordinator_hash != 0,
						 .lease_ttl_ms = settings->lease_ttl_ms,
						 .self = identity_of_server(),
						 .lease_trusted = state->lease_trusted,
						 .now_ms = clock_wall_ms(),
						 .allocate = palloc0};

	facts_note_generator(&state->generator, &facts);
	return facts;
}

ServerFacts
gather_facts(const SharedState *state)
{
	ServerFacts facts = situation_without_boot(state);

	facts.boot = identity_of_boot(&facts.self);
	return facts;
}

Assessment
assess(const SharedState *state, ClaimRows rows, Command command,
	   int32 named_machine_id)
{
	Assessment result = {.facts = situation_without_boot(state),
						 .file = state_file_read(&state->settings.layout)};
	ServerFacts *facts = &result.facts;
	Horizon *current = state_file_horizon(&result.file, result.file.machine_id);
	Horizon on_disk = current ? *current : (Horizon){0};

	/* It only tells whose a lease is, and each new session would pay for it. */
	if (result.file.lease.boot != 0)
		facts->boot = identity_of_boot(&facts->self);

	facts->command = command;
	facts->named_machine_id = named_machine_id;
	facts->rows = rows;
	random_fill(&facts->random, sizeof(facts->random));
	result.choice = choose_machine_id(facts, &result.file);

	if (result.choice.machine_id == on_disk.machine_id)
		result.horizon_ms = on_disk.until_ms;
	return result;
}

bool
assessment_calls_for_change(const Assessment *assessment,
							const SharedState *state)
{
	return choice_needs_change(&state->generator, state->is_running,
							   &assessment->facts, &assessment->choice);
}

/* Even a commit is believed only once the row has been seen committed. */
static void
doubt_pending_row(void)
{
	if (last_check.row == ROW_PENDING)
		last_check.row = ROW_MISSING;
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
session_check_init(void)
{
	check_context = AllocSetContextCreate(TopMemoryContext, "idgen lease check",
										  ALLOCSET_SMALL_SIZES);
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
}

static void
log_choice(const Choice *choice)
{
	if (choice->result == CHOICE_INHERITED)
		ereport(LOG,
				errmsg("idgen keeps machine ID %d although the server has "
					   "changed",
					   choice->machine_id),
				errdetail("Its last holder had the same data directory, or the "
						  "same host name and path."),
				errhidestmt(true));
	else if (choice->result == CHOICE_TAKEN_OVER)
		ereport(LOG,
				errmsg("idgen took over machine ID %d", choice->machine_id),
				errhidestmt(true));
	else if (choice->result == CHOICE_LEASED)
		ereport(LOG,
				errmsg("idgen uses machine ID %d from the coordinator",
					   choice->machine_id),
				errhidestmt(true));
	else if (choice->result != CHOICE_KEPT)
		ereport(LOG, errmsg("idgen took machine ID %d", choice->machine_id),
				errhidestmt(true));
}

/*
 * Acts on an assessment made in the given generation, unless another backend
 * has acted since.  Returns whether that opened a window.  After an error the
 * window stays closed, and every backend checks for itself.
 */
static bool
change_window(const ServerFacts *seen, uint64 generation)
{
	SharedState state;
	Assessment final;
	bool granted;

	shared_lock_file();
	if (shared_generation() != generation)
	{
		LWLockRelease(&idgen_shared->file_lock);
		return false;
	}

	shared_stop_generator(&state);
	final = assess(&state, seen->rows, seen->command, seen->named_machine_id);
	granted = choice_succeeded(&final.choice);

	if (final.choice.file_changed)
		state_file_write(&final.file);
	if (granted)
		shared_start_generator(&final.facts, &final.choice,
							   final.horizon_ms ? final.file.moved_at_ms : 0);
	LWLockRelease(&idgen_shared->file_lock);

	if (granted)
		log_choice(&final.choice);
	return granted;
}

static RowState
ensure_rows(const ClaimTable *table, const Assessment *assessment)
{
	if (assessment->choice.new_rows.count == 0)
		return table->has_uncommitted_rows ? ROW_PENDING : ROW_COMMITTED;
	if (!claim_table_writable())
		return ROW_MISSING;
	claim_table_append(&assessment->facts, &assessment->choice);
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
	SharedState state;
	uint64 generation;
	ClaimTable table;
	Assessment assessment;

	last_check.reload_time = DT_NOBEGIN;
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextReset(check_context);

		generation = shared_snapshot(&state);
		table = claim_table_read();
		assessment = assess(&state, table.rows, command, named_machine_id);
		if (!assessment.choice.in_fleet)
			raise_if_standby();

		if (assessment_calls_for_change(&assessment, &state))
		{
			if (change_window(&assessment.facts, generation))
				command = COMMAND_CHECK;
		}
		else if (shared_generation() == generation)
			break;
	}

	if (choice_succeeded(&assessment.choice))
		last_check = (SessionCheck){.generation = generation,
									.table_version = table.version,
									.reload_time = PgReloadTime,
									.row = ensure_rows(&table, &assessment),
									.machine_id = assessment.choice.machine_id,
									.machine_bits =
										assessment.facts.layout.machine_bits};
	MemoryContextSwitchTo(caller_context);
	return assessment;
}

int32
session_check(Command command, int32 named_machine_id)
{
	Assessment assessment = settle(command, named_machine_id);
	KeeperWait wait = {0};

	while (assessment.choice.result == CHOICE_NO_LEASE)
	{
		keeper_await(&wait, NULL);
		assessment = settle(command, named_machine_id);
	}
	raise_if_choice_refused(&assessment.facts, &assessment.choice);
	return assessment.choice.machine_id;
}

/* Looks before it checks, as a check would take a new pin ahead of a switch. */
static bool
has_lease_to_exchange(void)
{
	SharedState state;
	Assessment assessment;

	(void) shared_snapshot(&state);
	assessment = assess(&state, (ClaimRows){0}, COMMAND_CHECK, NO_MACHINE_ID);
	if (!assessment.choice.in_fleet || assessment.facts.pin != NO_MACHINE_ID)
		return false;
	assessment = settle(COMMAND_CHECK, NO_MACHINE_ID);
	return choice_succeeded(&assessment.choice);
}

int32
session_check_switching(void)
{
	if (has_lease_to_exchange())
		keeper_request_exchange();
	return session_check(COMMAND_SWITCH, NO_MACHINE_ID);
}

/* New IDs that start below the old ones will, in time, run through them. */
static void
warn_if_ids_go_down(const Layout *earlier, const ServerFacts *facts)
{
	if (layout_floor(&facts->layout, facts->now_ms) <
		layout_floor(earlier, facts->now_ms))
		ereport(WARNING, errmsg("new IDs can repeat earlier ones"),
				errdetail("They start below those issued under \"%s\".",
						  layout_to_cstring(earlier)),
				errhint("Keep them out of tables that hold earlier IDs."));
}

Layout
session_check_accepting_layout(void)
{
	Assessment before = settle(COMMAND_CHECK, NO_MACHINE_ID);

	if (before.choice.result == CHOICE_LAYOUT_CONFLICT)
	{
		(void) settle(COMMAND_ACCEPT_LAYOUT, NO_MACHINE_ID);
		warn_if_ids_go_down(&before.choice.earlier_layout, &before.facts);
	}
	else if (before.choice.result < CHOICE_LAYOUT_CONFLICT)
		raise_if_choice_refused(&before.facts, &before.choice);
	return before.facts.layout;
}
