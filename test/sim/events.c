/*
 * events.c
 *	  The work and the faults of embedded servers, and how often each happens.
 *
 * Clocks move by days and years here, and to before the epoch.
 */
#include "events.h"

#include "common_events.h"
#include "leap.h"
#include "mix.h"
#include "operator.h"
#include "oracle.h"
#include "record.h"

static void
draw(Server *server)
{
	Session *session = random_session(server);
	int64_t count = dice_one_in(&world.dice, 4) ? 5 : 1;
	int64_t after_id = dice_one_in(&world.dice, 20)
						   ? oracle_recent_id(server->settings.layout)
						   : NO_ID;
	Attempt attempt = session_draw(server, session, count, after_id);

	if (server->running &&
		dice_one_in(&world.dice, attempt.result <= ATTEMPT_WAIT ? 2 : 8))
		operator_follow_hint(server, session, &attempt);
}

static void
pass_time(Server *server)
{
	int64_t tick_us = layout_in_use(server)->tick_ms * INT64_C(1000);

	world_pass_time(dice_edgy(
		&world.dice, 0, dice_one_in(&world.dice, 10) ? 1500000 : tick_us));
}

static void
step_clock(Server *server)
{
	static const int64_t sizes_us[] = {1000, 500000, 5000000, 3600000000};
	int64_t size_us = DICE_PICK(&world.dice, sizes_us);

	server->clock_offset_us += dice_edgy(&world.dice, -size_us, size_us);
}

/* Days or years either way, to just before the epoch, or to 1970. */
static void
throw_clock(Server *server)
{
	int kind = dice_below(&world.dice, 8);

	if (kind == 0)
		server->clock_offset_us = -world.now_us;
	else if (kind == 1)
		server->clock_offset_us = layout_in_use(server)->epoch_ms * 1000 -
								  world.now_us -
								  dice_edgy(&world.dice, 1, 5000000);
	else
		server->clock_offset_us =
			kind < 4 ? -random_leap_us() : random_leap_us();
}

static void
correct_clock(Server *server)
{
	server->clock_offset_us = 0;
}

static void
crash(Server *server)
{
	server_crash(server, dice_one_in(&world.dice, 2));
	if (dice_one_in(&world.dice, 3))
		step_clock(server);
}

static void
reload(Server *server)
{
	Settings settings = random_settings();

	if (!dice_one_in(&world.dice, 4))
		settings.layout = server->settings.layout;
	if (dice_one_in(&world.dice, 2))
		settings.pin = server->settings.pin;
	server_reload(server, settings);
}

static void
switch_machine_id(Server *server)
{
	(void) session_check(server, random_session(server), COMMAND_SWITCH,
						 NO_MACHINE_ID);
}

static void
copy_to_new_server(Server *server)
{
	(void) copy_to_free_slot(server);
}

static void
clone_disk(Server *server)
{
	Server *clone = free_slot(server);

	if (clone == NULL || world.pinned_one_in == 1 ||
		server->settings.pin != NO_MACHINE_ID)
		return;
	server->has_clones = true;
	*clone = *server;
	copy_data(clone, server);
	clone->instance = new_name();
	*(dice_one_in(&world.dice, 2) ? &clone->host : &clone->hardware) =
		new_name();
	trace(clone, "is the clone");
}

/* pg_rewind keeps the directory, and a fresh base backup does not. */
static void
rejoin_as_standby(Server *server)
{
	Server *other = random_server();

	if (other == server || other->role == ROLE_NONE)
		return;
	if (dice_one_in(&world.dice, 2))
		other->directory = new_name();
	copy_data(other, server);
	other->role = ROLE_STANDBY;
	other->upstream = (int) (server - world.servers);
	trace(other, "is the standby");
}

/* The old primary is not told: that is a split brain. */
static void
promote(Server *standby)
{
	if (!dice_one_in(&world.dice, 4))
		replicate(standby);
	standby->role = ROLE_PRIMARY;
	standby->timeline = (uint32_t) new_name();
	server_start(standby);
}

static void
back_up(Server *server)
{
	world.backup = *server;
}

static void
recover_in_place(Server *server)
{
	if (world.backup.role == ROLE_NONE)
		return;
	copy_data(server, &world.backup);
	server->role = ROLE_PRIMARY;
	server->timeline = (uint32_t) new_name();
}

/* Only when no transaction is using the table. */
static void
replace_database(Server *server, Database database)
{
	for (int i = 0; i < SESSION_COUNT; i++)
		session_end_transaction(server, &server->memory.sessions[i], false);
	database.flushed_record = database.record;
	*database_of(server, random_session(server)) = database;
	server_invalidate(server);
}

static void
install(Server *server)
{
	install_server(server);
	server_identify(server);
	for (int i = 0; i < DATABASE_COUNT; i++)
		server->databases[i] = record_new_database(server);
}

/* From any server, or from a template on this one; into a new server or not. */
static void
restore_dump(Server *server)
{
	Database dump = *database_of(server, random_session(server));
	Server *target = random_server();

	if (target->role == ROLE_NONE)
		install(target);
	if (target->role == ROLE_PRIMARY)
		replace_database(target, dump);
	trace(target, "takes the dump");
}

/* As the first copy of a subscription does. */
static void
merge_rows(Server *server)
{
	const Database *from = &random_server()->databases[0];
	Database *into = &server->databases[0];

	/* Mutual copies double the table each time. */
	if (into->rows.count + from->rows.count > 100)
		return;
	into->rows = rows_joined(into->rows, from->rows);
	into->committed_under |= from->committed_under;
	server_invalidate(server);
}

static void
drop_extension(Server *server)
{
	replace_database(server, record_new_database(server));
}

static const Event events[] = {
	{"draws", draw, A_RUNNING_PRIMARY, 1500, false},
	{"ends a transaction", end_transaction, A_RUNNING_PRIMARY, 200, false},
	{"finishes a write", server_finish_write, A_RUNNING_PRIMARY, 200, false},
	{"lets time pass", pass_time, ANY_SERVER, 300, false},
	{"starts", start, ANY_SERVER, 150, false},
	{"replicates", replicate, A_STANDBY, 50, false},
	{"is promoted", promote, A_STANDBY, 20, false},
	{"has its clock corrected", correct_clock, ANY_SERVER, 10, false},
	{"is backed up", back_up, A_RUNNING_PRIMARY, 4, false},
	{"has its clock stepped", step_clock, ANY_SERVER, 30, true},
	{"has its clock thrown far", throw_clock, ANY_SERVER, 3, true},
	{"leaps and returns", leap_and_return, A_RUNNING_PRIMARY, 3, true},
	{"crashes", crash, ANY_SERVER, 15, true},
	{"has its file damaged or removed", damage_or_remove_file, ANY_SERVER, 3,
	 true},
	{"reloads", reload, ANY_SERVER, 8, true},
	{"switches", switch_machine_id, A_RUNNING_PRIMARY, 2, true},
	{"is relocated", relocate, ANY_SERVER, 3, true},
	{"is copied", copy_to_new_server, A_RUNNING_PRIMARY, 6, true},
	{"is cloned", clone_disk, A_RUNNING_PRIMARY, 1, true},
	{"is rejoined", rejoin_as_standby, A_RUNNING_PRIMARY, 4, true},
	{"is recovered in place", recover_in_place, ANY_SERVER, 2, true},
	{"is dumped", restore_dump, A_RUNNING_PRIMARY, 5, true},
	{"subscribes", merge_rows, A_RUNNING_PRIMARY, 3, true},
	{"drops the extension", drop_extension, A_RUNNING_PRIMARY, 1, true},
};

void
events_begin(void)
{
	mix_choose(events, COUNT_OF(events));
	install(&world.servers[0]);
}
