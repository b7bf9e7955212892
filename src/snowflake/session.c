/*
 * session.c
 *	  The operations of first_call() on a real server, the errors for what it
 *	  refuses, and what a backend remembers of its last check.
 *
 * Only this file starts the generator.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "snowflake/bounds.h"
#include "snowflake/check_mark.h"
#include "snowflake/record.h"
#include "snowflake/session.h"
#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"
#include "util/clock.h"
#include "util/errors.h"
#include "util/random.h"

SessionCheck last_check = {.reload_time = DT_NOBEGIN};

LeaseHooks lease_hooks;

/* A FirstCall, and what our operations keep between them. */
typedef struct SessionCall
{
	FirstCall call;		  /* first, so that an operation can find the rest */
	MemoryContext memory; /* emptied for each attempt */
	SharedState state;
	uint64 table_version;
	MarkAttempt mark;
	bool skips_rows;
	bool may_wait;
	LeaseWait lease_wait;
} SessionCall;

static MemoryContext check_context;

/* The claims were locked, so the next transaction tries again. */
static bool row_is_put_off;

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

/* The clock matters unless the holder has left its horizon in this database. */
static const char *
condition_for_take_over(const ServerFacts *facts, const Choice *choice)
{
	const DatabaseRecord *record = facts->untrusted_record.holder_digest != 0
									   ? &facts->untrusted_record
									   : &facts->record;

	if (record->horizon.until_ms != 0 &&
		record_has_machine_id(record, choice->machine_id) &&
		record->holder_digest == holder_digest(&choice->other_holder))
		return "this database has all that it wrote or this clock is past its "
			   "last ID";
	return "this clock is past its last ID";
}

static void
raise_if_machine_id_refused(const ServerFacts *facts, const Choice *choice)
{
	if (choice->result == CHOICE_HELD_BY_OTHER)
		ereport(
			ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
			errmsg("machine ID %d is held by another server",
				   choice->machine_id),
			errdetail("Its holder is %s, from which this server or one of "
					  "its databases was promoted, copied, restored or "
					  "upgraded.",
					  describe_holder(facts->rows, &choice->other_holder)),
			facts->pin == NO_MACHINE_ID
				? errhint("As a superuser, call idgen_switch_machine_id() in "
						  "this database.")
				: errhint("Give this server a machine ID of its own %s. Or, if "
						  "the holder has stopped for good and %s, call "
						  "idgen_take_over().",
						  HOW_TO_SET_MACHINE_ID,
						  condition_for_take_over(facts, choice)));

	if (choice->result == CHOICE_HORIZON_AHEAD)
		ereport(
			ERROR, errcode(ERRCODE_IDGEN_RETRY),
			errmsg("this database has later IDs of machine ID %d",
				   choice->machine_id),
			errdetail(
				"It was restored or upgraded, and its IDs reach up to %s.",
				unix_ms_to_cstring(facts->untrusted_record.horizon.until_ms)),
			errhint("Wait until then, or give this server another machine ID "
					"%s. If that time is less than a day ahead, a superuser "
					"can instead call idgen_take_over() here.",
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
						  "leased or was the last in use.",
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
raise_if_choice_refused(const FirstCall *call)
{
	const ServerFacts *facts = &call->facts;
	const Choice *choice = &call->choice;

	if (choice->result == CHOICE_STANDBY)
		ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
				errmsg("cannot issue Snowflake IDs during recovery"),
				errdetail("A standby has no machine ID of its own, unless it "
						  "leases one."),
				errhint("Connect to the primary, promote this server, or set "
						"idgen.coordinator."));
	if (choice->result == CHOICE_LAYOUT_CONFLICT)
		raise_layout_conflict(&facts->layout, &choice->earlier_layout,
							  choice->layout_in_use);
	raise_if_settings_refused(facts, choice);
	raise_if_machine_id_refused(facts, choice);

	if (!choice_succeeded(choice))
		elog(ERROR, "unrecognized choice: %d", (int) choice->result);
}

static void
on_transaction_event(XactEvent event, void *arg)
{
	last_check.lacks_row |= row_is_put_off;
	row_is_put_off = false;
}

void
session_check_init(void)
{
	check_context = AllocSetContextCreate(TopMemoryContext, "idgen first call",
										  ALLOCSET_SMALL_SIZES);
	RegisterXactCallback(on_transaction_event, NULL);
}

static void
log_choice(const ServerFacts *facts, const Choice *choice)
{
	if (choice->gives_up_order && facts->command != COMMAND_SWITCH)
		ereport(LOG,
				errmsg("idgen returns to the clock's time, with machine ID %d",
					   choice->machine_id),
				errdetail("Earlier IDs are more than a day ahead, or beyond "
						  "its lease. New ones sort before them."),
				errhidestmt(true));
	else if (choice->result == CHOICE_INHERITED)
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

static ServerFacts
facts_without_boot(const SharedState *state)
{
	const ServerSettings *settings = &state->settings;

	/* This comes first, because a promotion changes the server's identity. */
	bool is_standby = RecoveryInProgress();

	return (ServerFacts){.named_machine_id = NO_MACHINE_ID,
						 .pin = settings->machine_id,
						 .region = settings->region,
						 .layout = settings->layout,
						 .max_lead_ms = settings->max_clock_lead_ms,
						 .runs_ahead = settings->runs_ahead,
						 .has_coordinator = settings->coordinator_hash != 0,

						 .self = identity_of_server(),
						 .is_standby = is_standby,
						 .lease_is_usable = state->lease_is_usable,
						 .renewal_fails = state->renewal_fails,
						 .now_ms = clock_wall_ms(),
						 .allocate = palloc0};
}

ServerFacts
gather_facts(const SharedState *state)
{
	ServerFacts facts = facts_without_boot(state);

	facts.boot = identity_of_boot(&facts.self);
	facts_note_generator(&state->generator, &facts);
	return facts;
}

/* From now on the session can take the fast path, which attaches to nothing. */
static void
remember(SessionCheck check)
{
	bounds_attach();
	last_check = check;
}

/* The operations follow.  first_call.h says what each must do. */

static void
look(FirstCall *call)
{
	SessionCall *session = (SessionCall *) call;

	CHECK_FOR_INTERRUPTS();
	MemoryContextReset(session->memory);

	call->generation = shared_snapshot(&session->state);
	call->generator = session->state.generator;
	call->is_running = session->state.is_running;

	session->table_version = claim_table_watch();
	session->mark = check_mark_prepare();
	if (!session->skips_rows)
		call->rows = claim_table_read();
	record_read(&call->record, &call->untrusted_record);
}

static void
read_state_file(FirstCall *call)
{
	ServerFacts *facts = &call->facts;

	*facts = facts_without_boot(&((SessionCall *) call)->state);
	random_fill(&facts->random, sizeof(facts->random));
	call->file = state_file_read(&facts->layout);

	/*
	 * Read the kernel's boot ID only if there is a lease: nothing else needs
	 * it, and it slows each session's first ID.
	 */
	if (call->file.lease.boot != 0)
		facts->boot = identity_of_boot(&facts->self);
}

static bool
is_current(FirstCall *call)
{
	return shared_generation() == call->generation;
}

static bool
lock_and_stop(FirstCall *call)
{
	SessionCall *session = (SessionCall *) call;

	shared_lock_file();
	if (!is_current(call))
	{
		shared_unlock_file();
		return false;
	}
	call->generation = shared_stop_generator(&session->state);
	call->generator = session->state.generator;
	return true;
}

static void
write_state_file(FirstCall *call)
{
	state_file_write(&call->file);
}

static void
start_generator(FirstCall *call)
{
	shared_start_generator(&call->generator, call->saved_horizon_ms != 0
												 ? call->file.moved_at_ms
												 : 0);

	/* If a reload has advanced it too, ours is behind, and we look again. */
	call->generation++;
}

static void
unlock_and_log(FirstCall *call)
{
	shared_unlock_file();
	if (choice_succeeded(&call->choice))
		log_choice(&call->facts, &call->choice);
}

static bool
wait_for_lease(FirstCall *call)
{
	SessionCall *session = (SessionCall *) call;

	if (session->may_wait)
		lease_hooks.wait(&session->lease_wait, NULL);
	return session->may_wait;
}

static void
add_claims_and_remember(FirstCall *call)
{
	const SessionCall *session = (SessionCall *) call;
	bool has_row = call->choice.new_rows.count == 0;

	record_set_holder(&call->facts.self, call->choice.in_fleet
											 ? NO_MACHINE_ID
											 : call->choice.machine_id);
	if (!has_row && claim_table_writable())
	{
		has_row = claim_table_append(&call->facts, &call->choice);
		row_is_put_off = !has_row;
	}
	if (has_row)
		check_mark_set(session->mark, call->generation);

	remember((SessionCheck){.generation = call->generation,
							.table_version = session->table_version,
							.reload_time = PgReloadTime,
							.lacks_row = !has_row && !row_is_put_off,
							.machine_id = call->choice.machine_id,
							.layout = call->facts.layout});
}

static const FirstCallOps real_ops = {.look = look,
									  .read_state_file = read_state_file,
									  .lock_and_stop = lock_and_stop,
									  .write_state_file = write_state_file,
									  .start_generator = start_generator,
									  .unlock = unlock_and_log,
									  .is_current = is_current,
									  .wait_for_lease = wait_for_lease,
									  .add_claims = add_claims_and_remember};

static void
read_as_if_promoted(FirstCall *call)
{
	read_state_file(call);
	call->facts.is_standby &= needs_lease(&call->facts, &call->file.lease);
}

static void
do_nothing(FirstCall *call)
{
}

static const FirstCallOps dry_run_ops = {.is_dry_run = true,
										 .look = look,
										 .read_state_file = read_as_if_promoted,
										 .lock_and_stop = is_current,
										 .write_state_file = do_nothing,
										 .start_generator = do_nothing,
										 .unlock = do_nothing,
										 .is_current = is_current,
										 .wait_for_lease = wait_for_lease,
										 .add_claims = do_nothing};

static void
run_first_call(const FirstCallOps *ops, SessionCall *session)
{
	MemoryContext caller_context = MemoryContextSwitchTo(session->memory);
	bool is_done = first_call(ops, &session->call);

	MemoryContextSwitchTo(caller_context);
	if (!is_done)
		ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
				errmsg("could not choose a machine ID"),
				errdetail("Other sessions changed the generator or its "
						  "settings during each of %d attempts.",
						  FIRST_CALL_MAX_ATTEMPTS),
				errhint("Try again."));
}

static FirstCall
check(Command command, int32 named_machine_id, bool may_wait)
{
	SessionCall session = {
		.call = {.command = command, .named_machine_id = named_machine_id},
		.memory = check_context,
		.may_wait = may_wait};

	/* If this check fails, the next call must not go by an earlier one. */
	last_check.reload_time = DT_NOBEGIN;
	run_first_call(&real_ops, &session);
	return session.call;
}

int32
session_check(Command command, int32 named_machine_id)
{
	FirstCall call = check(command, named_machine_id, true);

	raise_if_choice_refused(&call);
	return call.choice.machine_id;
}

void
session_refresh(void)
{
	SharedState state;
	uint64 table_version = claim_table_watch();
	uint64 generation = shared_snapshot(&state);

	if (check_mark_is_set(generation))
		remember((SessionCheck){.generation = generation,
								.table_version = table_version,
								.reload_time = PgReloadTime,
								.machine_id = state.generator.machine_id,
								.layout = state.generator.layout});
	else
		(void) session_check(COMMAND_CHECK, NO_MACHINE_ID);
}

FirstCall
session_try(Command command)
{
	return check(command, NO_MACHINE_ID, false);
}

FirstCall
session_dry_run(SharedState *state, bool reads_rows)
{
	SessionCall session = {
		.call = {.command = COMMAND_CHECK, .named_machine_id = NO_MACHINE_ID},
		.skips_rows = !reads_rows,
		.memory = AllocSetContextCreate(CurrentMemoryContext, "idgen dry run",
										ALLOCSET_SMALL_SIZES)};

	run_first_call(&dry_run_ops, &session);
	*state = session.state;
	return session.call;
}
