/*
 * server.c
 *	  A simulated server.  It runs the real first_call() with steps that stand
 *	  in for those of session.c, and it stands in for the loop in issue.c.
 *
 * Reloads, failed writes and other sessions' IDs can come between any two of
 * those steps.
 */
#include "server.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>

#include "disk.h"
#include "fast_path.h"
#include "ledger.h"
#include "order.h"
#include "record.h"
#include "sightings.h"

/* For a check, a flush, a wait and the day's rule, each more than once. */
#define ATTEMPTS_PER_CALL 10

/* A FirstCall, and what our steps need besides. */
typedef struct SimulatedCall
{
	FirstCall call;
	Server *server;
	Session *session;
	bool holds_lock;
	bool has_started; /* the generator, in any attempt */

	/* A step that fails jumps here with an AttemptResult, like ereport(). */
	jmp_buf *on_error;
} SimulatedCall;

static Holder
identity_of(const Server *server)
{
	char host[16];
	char path[16];

	(void) snprintf(host, sizeof(host), "db%d", server->host);
	(void) snprintf(path, sizeof(path), "/data/%d", server->path);

	/*
	 * Where creation times are known, hosts are alike down to their inodes.
	 * Like the system identifier, the hardware goes only into Holder.server.
	 */
	return holder_from_facts(&(HolderFacts){
		.system_identifier =
			server->system_identifier ^ (uint64_t) server->hardware << 32,
		.timeline = server->role == ROLE_STANDBY ? 0 : server->timeline,
		.host = host,
		.path = path,
		.inode = world.has_creation_times ? 2 : (uint64_t) server->directory,
		.created_ns =
			world.has_creation_times ? (uint64_t) server->directory : 0});
}

void
server_identify(Server *server)
{
	server->holder = identity_of(server);
	server->boot = holder_boot(&server->holder, "", (uint64_t) server->kernel);
}

void
server_start(Server *server)
{
	server_identify(server);
	server->is_frozen = false;
	server->memory = (Memory){.generation = 1};
	server->running = true;
}

void
server_crash(Server *server, bool power_lost)
{
	if (power_lost)
	{
		disk_lose_power(&server->disk);
		server->kernel = new_name();
		for (int i = 0; i < DATABASE_COUNT; i++)
			server->databases[i].record = server->databases[i].flushed_record;
	}
	server->disk.in_flight.bytes = NULL;
	server->running = false;
}

void
server_reload(Server *server, Settings settings)
{
	if (server->has_clones)
		settings.pin = NO_MACHINE_ID;
	server->settings = settings;
	server_advance_generation(server);
}

void
server_invalidate(Server *server)
{
	for (int i = 0; i < SESSION_COUNT; i++)
		server->memory.sessions[i].checked_generation = 0;
}

void
server_advance_generation(Server *server)
{
	tick_close(server);
	server->memory.generation++;
}

void
server_stop_generator(Server *server)
{
	server->memory.is_running = false;
	server_advance_generation(server);
}

ClaimRows
rows_joined(ClaimRows first, ClaimRows second)
{
	if (second.count == 0)
		return first;
	first.items = array_grow(test_allocate, first.items, first.count,
							 second.count, sizeof(ClaimRow));
	for (int i = 0; i < second.count; i++)
		first.items[first.count++] = second.items[i];
	return first;
}

ServerFacts
server_facts(const Server *server)
{
	const Settings *settings = &server->settings;
	ServerFacts facts = {.named_machine_id = NO_MACHINE_ID,
						 .pin = settings->pin,
						 .region = settings->region,
						 .layout = *layout_in_use(server),
						 .max_lead_ms = settings->max_lead_us / 1000,
						 .runs_ahead = settings->runs_ahead,
						 .has_coordinator = settings->has_coordinator,
						 .lease_ttl_ms = settings->lease_ttl_ms,
						 .self = server->holder,
						 .is_standby = server->role == ROLE_STANDBY,
						 .boot = server->boot,
						 .lease_is_usable = server->memory.lease_is_usable,
						 .now_ms = clock_us(server) / 1000,
						 .allocate = test_allocate};

	facts_note_generator(&server->memory.generator, &facts);
	return facts;
}

bool
server_read(const Server *server, StateFile *file)
{
	return disk_read(&server->disk.visible, layout_in_use(server), file) ||
		   !is_pinned(server);
}

bool
server_write(Server *server, const StateFile *file, const FileHistory *history)
{
	disk_begin_write(&server->disk, file, history);
	if (!world.faults_are_over &&
		dice_one_in(&world.dice, world.crash_in_write_one_in))
	{
		trace(server, "loses power in the write");
		server_crash(server, true);
		return false;
	}
	return disk_finish_write(&server->disk);
}

/* A reload, which needs no file lock, can come between any two steps. */
static void
maybe_reload(Server *server)
{
	if (dice_one_in(&world.dice, 16))
		server_advance_generation(server);
}

/*
 * Until the generator is stopped, the other sessions go on drawing, and may
 * move the horizon.  That makes the first choice stale, in the same generation.
 */
static void
let_others_draw(Server *server, Command command)
{
	int64_t tick_us = layout_in_use(server)->tick_ms * INT64_C(1000);

	for (int i = 0; i < SESSION_COUNT && server->running; i++)
	{
		Session *other = &server->memory.sessions[i];

		if (other->checked_generation != server->memory.generation)
			continue;
		world_pass_time(dice_edgy(&world.dice, 0, tick_us));
		(void) session_draw(server, other, 1, NO_ID);
		server_finish_write(server);
	}

	/* The command takes effect after these IDs, so tell the oracle again. */
	world.oracle->commanded(server, command);
}

static void
require_lock(const SimulatedCall *own, bool wanted)
{
	if (own->holds_lock != wanted)
		fail(own->server, wanted ? "a step lacks the file lock"
								 : "the file lock is still held");
}

static void
look(FirstCall *call)
{
	SimulatedCall *own = (SimulatedCall *) call;
	const Memory *memory = &own->server->memory;

	require_lock(own, false);
	call->generation = memory->generation;
	call->generator = memory->generator;
	call->is_running = memory->is_running;
	open_tick_count_taken(&memory->open_tick, memory->cursor, &call->generator);
	call->rows = rows_joined(database_of(own->server, own->session)->rows,
							 own->session->uncommitted_rows);
	call->record = record_read(own->server,
							   &database_of(own->server, own->session)->record);
}

static void
read_state_file(FirstCall *call)
{
	SimulatedCall *own = (SimulatedCall *) call;
	Server *server = own->server;

	call->facts = server_facts(server);
	call->facts.random = (uint32_t) dice_bits(&world.dice);
	if (!server_read(server, &call->file))
		longjmp(*own->on_error, ATTEMPT_DAMAGED);
	if (call->file.lease.boot == 0)
		call->facts.boot = 0;
}

static bool
is_current(FirstCall *call)
{
	return ((SimulatedCall *) call)->server->memory.generation ==
		   call->generation;
}

static bool
lock_and_stop(FirstCall *call)
{
	SimulatedCall *own = (SimulatedCall *) call;
	Server *server = own->server;

	if (disk_is_writing(&server->disk))
		longjmp(*own->on_error, ATTEMPT_BUSY);
	if (!world.faults_are_over && dice_one_in(&world.dice, 2))
		let_others_draw(server, call->command);
	if (!server->running)
		longjmp(*own->on_error, ATTEMPT_BUSY);
	maybe_reload(server);
	if (!is_current(call))
		return false;

	own->holds_lock = true;
	server_stop_generator(server);
	call->generation = server->memory.generation;
	call->generator = server->memory.generator;
	return true;
}

static void
write_state_file(FirstCall *call)
{
	SimulatedCall *own = (SimulatedCall *) call;
	FileHistory history =
		world.oracle->chose(own->server, own->session, &call->choice);

	require_lock(own, true);
	trace(own->server,
		  "records result %d: machine ID %d from %" PRId64 ", order %s",
		  call->choice.result, call->choice.machine_id, call->choice.floor_ms,
		  call->choice.gives_up_order ? "given up" : "kept");
	order_check_choice(own->server, own->session, call);
	history.sightings = sightings_after(own->server, own->session, call);
	history.layouts |= 1U << own->server->settings.layout;
	raise_to(&world.furthest_ms, call->facts.now_ms + 1);
	if (!server_write(own->server, &call->file, &history))
	{
		count_failed_write();
		longjmp(*own->on_error, ATTEMPT_BUSY);
	}
	maybe_reload(own->server);
}

static void
start_generator(FirstCall *call)
{
	SimulatedCall *own = (SimulatedCall *) call;
	Server *server = own->server;

	require_lock(own, true);
	if (own->has_started && call->facts.command != COMMAND_CHECK)
		fail(server, "a command is carried out twice");
	own->has_started = true;

	server_advance_generation(server);
	server->memory.generator = call->generator;
	server->memory.is_running = true;
	server->memory.pace = (Pace){0};
	call->generation++;
	world.oracle->started(server);
}

static void
unlock(FirstCall *call)
{
	SimulatedCall *own = (SimulatedCall *) call;

	require_lock(own, true);
	own->holds_lock = false;
	maybe_reload(own->server);
}

/* The keeper's steps are events of their own, so the session tries later. */
static bool
wait_for_lease(FirstCall *call)
{
	return false;
}

/*
 * A second call must find nothing to change.  Otherwise sessions would keep
 * stopping the generator for each other.  But the return from a leap can take
 * one more: this call may have replaced a record that stood in its way, or
 * started a generator that no longer knows how little of the horizon was used.
 */
static void
check_next_call_is_quiet(SimulatedCall next)
{
	FirstCall *call = &next.call;

	look(call);
	read_state_file(call);
	call->facts.rows = call->rows;
	call->facts.record = call->record;
	call->facts.named_machine_id = call->named_machine_id;
	call->choice = choose_machine_id(&call->facts, &call->file);
	if (call->choice.gives_up_order && call->choice.result == CHOICE_PICKED)
		return;

	/*
	 * The file can keep a horizon from a leap in which no ID came to be issued.
	 * An inherited one that lies below it is then followed, once.
	 */
	if (choice_succeeded(&call->choice) && !call->choice.file_changed &&
		is_far_ahead(call->saved_horizon_ms, call->generator.floor_ms) &&
		!generator_has_passed(&call->generator, call->choice.inherited_ms))
		return;
	if (!choice_succeeded(&call->choice) ||
		choice_needs_change(&call->generator, call->is_running, &call->facts,
							&call->choice))
		fail(next.server, "the next call would be refused, or make a change");
}

static void
add_claims(FirstCall *call)
{
	SimulatedCall *own = (SimulatedCall *) call;
	Session *session = own->session;
	Claims claims = call->choice.new_rows;

	order_note_check(own->server, session, &call->choice);
	world.oracle->checked(own->server, session);
	record_set_holder(own->server, &database_of(own->server, session)->record,
					  &call->choice);
	check_next_call_is_quiet(*own);
	session->checked_generation = call->generation;
	if (session->read_only || own->server->role == ROLE_STANDBY)
		return;

	for (int i = 0; i < claims.count; i++)
	{
		ClaimRow row = {.claim = claims.items[i],
						.layout = call->facts.layout,
						.layout_term = call->choice.layout_term,
						.from_ms = call->choice.floor_ms};

		raise_to(&row.from_ms, call->facts.now_ms);

		session->uncommitted_rows =
			rows_joined(session->uncommitted_rows, (ClaimRows){&row, 1});
	}
}

static Choice
run_first_call(SimulatedCall own)
{
	static const FirstCallOps ops = {.look = look,
									 .read_state_file = read_state_file,
									 .lock_and_stop = lock_and_stop,
									 .write_state_file = write_state_file,
									 .start_generator = start_generator,
									 .unlock = unlock,
									 .is_current = is_current,
									 .wait_for_lease = wait_for_lease,
									 .add_claims = add_claims};
	Command command = own.call.command;

	if (!first_call(&ops, &own.call))
		fail(own.server, "the first call runs out of attempts");
	require_lock(&own, false);
	if (own.call.generation != own.server->memory.generation)
		fail(own.server, "the first call ends on a choice that is out of date");
	trace(own.server,
		  "database %d, inheriting %" PRId64
		  ", command %d, pin %d: result %d, machine ID %d",
		  (int) (database_of(own.server, own.session) - own.server->databases),
		  own.call.record.horizon.until_ms, command, own.call.facts.pin,
		  own.call.choice.result, own.call.choice.machine_id);
	return own.call.choice;
}

Attempt
session_check(Server *server, Session *session, Command command,
			  int32_t named_machine_id)
{
	jmp_buf on_error;
	SimulatedCall own = {
		{command, named_machine_id}, server, session, .on_error = &on_error};
	Choice choice;

	session->checked_generation = 0;
	session->flushed_tick = NO_TICK;
	session->fast_path.next_step = FAST_PATH_IDLE;
	world.oracle->commanded(server, command);
	switch (setjmp(on_error))
	{
		case ATTEMPT_DAMAGED:
			judge_damage(server);
			return (Attempt){.result = ATTEMPT_DAMAGED};
		case ATTEMPT_BUSY:
			return (Attempt){.result = ATTEMPT_BUSY};
	}

	choice = run_first_call(own);
	if (command == COMMAND_CHECK && !choice_succeeded(&choice))
		judge_choice(server, session, &choice);
	if (choice.result == CHOICE_STANDBY)
		return (Attempt){.result = ATTEMPT_ON_STANDBY};
	if (!choice_succeeded(&choice))
		return (Attempt){.result = ATTEMPT_REFUSED, .choice = choice};

	return (Attempt){.result = ATTEMPT_DONE};
}

/* Returns false if the state file is damaged. */
static bool
begin_horizon_move(Server *server, int64_t tick)
{
	Memory *memory = &server->memory;
	const Generator *generator = &memory->generator;
	Disk *disk = &server->disk;
	int64_t now_ms = clock_ms(server);
	StateFile file;
	FileHistory history;

	if (disk_is_writing(disk) ||
		!generator_horizon_due(generator, tick, now_ms))
		return true;
	if (!server_read(server, &file))
	{
		judge_damage(server);
		return false;
	}

	memory->horizon_in_flight = generator_next_horizon(generator, tick, now_ms);
	raise_to(
		&world.furthest_ms,
		layout_tick_start_ms(&generator->layout, memory->horizon_in_flight));
	history = order_note_clock(server);
	if (state_file_raise_horizon(generator, memory->horizon_in_flight,
								 &server->holder, now_ms, &file))
		disk_begin_write(disk, &file, &history);
	else
		server_stop_generator(server);
	return true;
}

void
server_finish_write(Server *server)
{
	if (!disk_is_writing(&server->disk))
		return;
	if (disk_finish_write(&server->disk))
		server->memory.generator.horizon_tick =
			server->memory.horizon_in_flight;
	else
		count_failed_write();
}

static void
hand_out(Server *server, Session *session, const Run *run,
		 int64_t clock_read_us, int64_t after_id)
{
	check_run(server, run, after_id);
	record_cover(server, &database_of(server, session)->record,
				 id_time_ms(layout_in_use(server), run->first_id));
	world.oracle->issued(server, session, run);
	order_check_run(server, session, run, clock_read_us, after_id);
	session->accepts_far_ahead = false;
	server->memory.ids_handed_out += run->count;
	server->memory.last_handed_out = last_of_run(run);
}

/* Goes on along the fast path.  Returns false if that has failed. */
static bool
take_on_fast_path(Server *server, Session *session, Attempt *attempt)
{
	FastPath *fast_path = &session->fast_path;
	const Layout *layout = layout_in_use(server);
	FastPathResult result =
		fast_path_continue(server, fast_path, !world.faults_are_over);

	*attempt = (Attempt){.result = result == FAST_PATH_TAKEN ? ATTEMPT_DONE
															 : ATTEMPT_BUSY};
	if (result != FAST_PATH_TAKEN)
		return result == FAST_PATH_PAUSED;
	if (fast_path->generation != server->memory.generation)
		fail(server, "an ID is issued in a generation that was not checked");
	if (is_within_layout(server, fast_path->now_us) &&
		layout_split(layout, fast_path->run.first_id).tick <
			layout_tick_at(layout, fast_path->now_us / 1000))
		fail(server, "an ID is older than its call");
	hand_out(server, session, &fast_path->run, fast_path->now_us, NO_ID);
	return true;
}

static Attempt
take_under_lock(Server *server, Session *session, int64_t count,
				int64_t after_id)
{
	const Settings *settings = &server->settings;
	IdRequest request = {
		.count = count,
		.after_id = after_id,
		.now_us = clock_us(server),
		.monotonic_us = world.now_us,
		.runs_ahead = settings->runs_ahead,
		.accepts_far_ahead = session->accepts_far_ahead || is_pinned(server),
		.max_lead_us = settings->max_lead_us,
		.max_wait_us = settings->max_wait_us,
		.random_start =
			settings->random_start ? (uint32_t) dice_bits(&world.dice) : 0,
		.flushed_tick = session->flushed_tick};
	Step step;

	tick_close(server);
	step = generator_step(&server->memory.generator, &request);
	judge_step(server, &request, &step);
	session->flushed_tick =
		step.result == STEP_MOVE_HORIZON ? step.tick : NO_TICK;
	switch (step.result)
	{
		case STEP_ISSUE:
			tick_open(server, &request, &step);
			hand_out(server, session, &step.run, request.now_us, after_id);
			if (step.horizon_due)
				(void) begin_horizon_move(server, step.tick);
			return (Attempt){.result = ATTEMPT_DONE};
		case STEP_MOVE_HORIZON:
			return (Attempt){.result = begin_horizon_move(server, step.tick)
										   ? ATTEMPT_BUSY
										   : ATTEMPT_DAMAGED};
		case STEP_CHECK_FOR_LEAP:
			return (Attempt){.result = ATTEMPT_FAR_AHEAD};
		case STEP_WAIT:
			return (Attempt){.result = ATTEMPT_WAIT, .wait_us = step.wait_us};
		case STEP_LEASE_ENDED:
			return (Attempt){.result = ATTEMPT_LEASE_ENDED};
		case STEP_WAIT_TOO_LONG:
			return (Attempt){.result = ATTEMPT_CLOCK_BEHIND,
							 .wait_us = step.wait_us};
		default:
			return (Attempt){.result = ATTEMPT_OUTSIDE_LAYOUT};
	}
}

Attempt
session_draw(Server *server, Session *session, int64_t count, int64_t after_id)
{
	Attempt attempt;

	if (session->fast_path.next_step != FAST_PATH_IDLE &&
		take_on_fast_path(server, session, &attempt))
		return attempt;
	if (session->checked_generation != server->memory.generation ||
		record_is_inherited(server, &database_of(server, session)->record))
	{
		attempt = session_check(server, session, COMMAND_CHECK, NO_MACHINE_ID);
		if (attempt.result != ATTEMPT_DONE)
			return attempt;
	}
	if (after_id == NO_ID)
	{
		session->fast_path =
			fast_path_begin(server, session->checked_generation, count);
		if (take_on_fast_path(server, session, &attempt))
			return attempt;
	}
	attempt = take_under_lock(server, session, count, after_id);
	if (attempt.result != ATTEMPT_FAR_AHEAD)
		return attempt;

	attempt = session_check(server, session, COMMAND_CHECK, NO_MACHINE_ID);
	if (attempt.result != ATTEMPT_DONE)
		return attempt;
	session->accepts_far_ahead = true;
	return take_under_lock(server, session, count, after_id);
}

bool
session_gets_ids(Server *server, Session *session, int64_t count)
{
	for (int i = 0; i < ATTEMPTS_PER_CALL; i++)
	{
		Attempt attempt = session_draw(server, session, count, NO_ID);

		server_finish_write(server);
		if (attempt.result == ATTEMPT_WAIT)
			world_pass_time(attempt.wait_us + attempt.wait_us / 100);
		else if (attempt.result != ATTEMPT_BUSY)
			return attempt.result == ATTEMPT_DONE;
	}
	fail(server, "a call ends in neither IDs nor an error");
}

void
session_end_transaction(Server *server, Session *session, bool commit)
{
	Database *database = database_of(server, session);
	bool wrote = session->uncommitted_rows.count > 0;

	if (commit && !session->read_only)
	{
		database->rows = rows_joined(database->rows, session->uncommitted_rows);
		database->committed_under |= session->drew_under;
		database->flushed_record = database->record;
	}
	if (commit && wrote)
		server_invalidate(server);
	if (wrote || session->read_only)
		session->checked_generation = 0;

	session->uncommitted_rows.count = 0;
	session->drew_under = 0;
	session->accepts_far_ahead = false;
	session->fast_path.next_step = FAST_PATH_IDLE;
	session->read_only = dice_one_in(&world.dice, 10);
}
