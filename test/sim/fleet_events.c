/*
 * fleet_events.c
 *	  The work and the faults of a fleet, and how often each happens.
 *
 * The faults are lost, late and duplicated calls, outages, restores, dying
 * keepers, frozen servers, clones, joining and leaving, and clocks that are
 * minutes apart or a year ahead.
 *
 * Fleet worlds leave out changes of layout, take-overs, rolled-back data
 * directories, damage to a running server's state file, holders that are
 * applications, a coordinator that leases from itself, and the coordinator's
 * locks.
 */
#include "fleet_events.h"

#include "common_events.h"
#include "fleet_config.h"
#include "disk.h"
#include "fleet_oracle.h"
#include "lease_oracle.h"
#include "keeper.h"
#include "mix.h"
#include "server.h"

#define STRAY_COUNT 4

/* Calls that the network has held back or duplicated. */
static Call strays[STRAY_COUNT];

static Table backup;
static int64_t hold_ends_us; /* of the operator's, in true time */

static void
note_running_ahead(Server *server)
{
	server->history.ran_ahead |=
		is_a_year_ahead(server) && fleet_oracle_is_unbounded(server);
}

static void
note_new_identity(Server *server)
{
	server->history.barred_from |= server->history.embedded_on;
}

/* Only the first server is embedded, unless the world has outsiders. */
static bool
may_draw(const Server *server)
{
	const FileHistory *history = &server->disk.visible.history;

	return fleet_config.has_outsiders || server->settings.has_coordinator ||
		   history->known_leases != NULL ||
		   (server == world.servers && coordinator.table.last_change == 0);
}

/* A server that has lost its file counts as a new one. */
static void
forget_past(Server *server)
{
	server->instance = new_name();
	server->history.last_id = NO_ID;
}

void
start_afresh(Server *server)
{
	server_crash(server, false);
	disk_remove_file(&server->disk);
	forget_past(server);
}

static void
start_if_stopped(Server *server)
{
	if (!server->running && server->disk.visible.is_torn)
		forget_past(server);
	start(server);
}

static void
draw(Server *server)
{
	Session *session = random_session(server);
	Attempt attempt;

	if (!may_draw(server))
		return;
	note_running_ahead(server);
	attempt = session_draw(server, session, dice_one_in(&world.dice, 4) ? 5 : 1,
						   NO_ID);
	if (attempt.result == ATTEMPT_BUSY && server->running &&
		dice_one_in(&world.dice, 2))
	{
		server_finish_write(server);
		attempt = session_draw(server, session, 1, NO_ID);
	}
	if (attempt.result == ATTEMPT_DAMAGED)
		start_afresh(server);
	if (attempt.result == ATTEMPT_WAIT && dice_one_in(&world.dice, 2))
		world_pass_time(attempt.wait_us);
}

static void
pass_time(Server *server)
{
	int64_t limit_ms = layout_in_use(server)->tick_ms;

	if (dice_one_in(&world.dice, 4))
		limit_ms = dice_one_in(&world.dice, 8) ? server->settings.lease_ttl_ms
											   : fleet_config.short_ttl_ms / 4;
	world_pass_time(dice_edgy(&world.dice, 0, limit_ms * 1000));
}

static void
step_clock(Server *server)
{
	server->clock_offset_us = random_clock_offset_us();
}

/* To where another server has just been stamping, so that IDs can meet. */
static void
align_clock(Server *server)
{
	int64_t offset_us =
		random_server()->memory.generator.tick_start_us - world.now_us;

	if (offset_us >= -fleet_config.skew_us && offset_us <= fleet_config.skew_us)
		server->clock_offset_us = offset_us;
}

/* Not during the operator's hold, which a step could end too soon. */
static void
step_coordinator_clock(Server *server)
{
	if (world.now_us >= hold_ends_us)
		coordinator.clock_offset_us = random_clock_offset_us();
}

static void
leap(Server *server)
{
	if (!fleet_config.coordinator_leaps)
		server->clock_offset_us = YEAR_US;
	else if (world.now_us >= hold_ends_us)
		coordinator.clock_offset_us = YEAR_US;
}

static void
correct_clocks(Server *server)
{
	if (is_a_year_ahead(server))
		step_clock(server);
	if (coordinator.clock_offset_us == YEAR_US)
		step_coordinator_clock(server);
}

static void
duplicate_call(Server *server)
{
	if (keeper_is_calling(server))
		DICE_PICK(&world.dice, strays) = server->memory.keeper.call;
}

/* Leaves the keeper with a request on its way, or with a reply on its way. */
static void
reach_mid_call(Server *server)
{
	if (!keeper_is_calling(server))
		keeper_step(server);
	if (keeper_is_calling(server) &&
		server->memory.keeper.call.result == CALL_PENDING &&
		dice_one_in(&world.dice, 2))
		keeper_step(server);
}

static void
lose_message(Server *server)
{
	reach_mid_call(server);
	keeper_time_out(server);
}

static void
delay_call(Server *server)
{
	reach_mid_call(server);
	duplicate_call(server);
	keeper_time_out(server);
}

static void
deliver_stray(Server *server)
{
	Call call = DICE_PICK(&world.dice, strays);

	call.is_stray = true;
	if (call.request.kind != REQUEST_NONE && !coordinator.is_down)
		coordinator_reply(&call);
}

static void
begin_outage(Server *server)
{
	coordinator.is_down = true;
}

static void
end_outage(Server *server)
{
	coordinator.is_down = false;
}

static void
fail_over(Server *server)
{
	coordinator_replace(&coordinator.table);
}

static void
back_up(Server *server)
{
	backup = coordinator.table;
}

static void
restore(Server *server)
{
	const Table *table = dice_one_in(&world.dice, 3) ? &(Table){0} : &backup;
	bool with_hold = !fleet_config.forgets_holds || dice_one_in(&world.dice, 2);

	if (!fleet_config.has_restores || coordinator.clock_offset_us == YEAR_US)
		return;
	trace(NULL, "goes back to change %d, hold %d", table->last_change,
		  with_hold);
	lease_oracle_forget(table, with_hold);
	coordinator_replace(table);
	if (!with_hold)
		return;
	coordinator_hold(longest_lease_ms());
	hold_ends_us = world.now_us + longest_lease_ms() * 1000;
}

static void
kill_keeper(Server *server)
{
	server->memory.keeper = (Keeper){0};
}

static void
crash(Server *server)
{
	server_crash(server, dice_one_in(&world.dice, 2));
}

static void
shut_down(Server *server)
{
	keeper_shut_down(server);
	while (keeper_is_calling(server) && !dice_one_in(&world.dice, 8))
		keeper_step(server);
	duplicate_call(server);
	if (server->running)
		server_crash(server, dice_one_in(&world.dice, 4));
}

/* The coordinator hears of the release, and the server does not. */
static void
stall_in_release(Server *server)
{
	reach_mid_call(server);
	duplicate_call(server);
	if (keeper_is_calling(server))
		keeper_do_round(server);
	if (server->running)
		keeper_shut_down(server);
	while (keeper_is_calling(server) &&
		   server->memory.keeper.shutdown == SHUTDOWN_RENEWING)
		keeper_step(server);
	if (keeper_is_calling(server))
		keeper_step(server);
	keeper_time_out(server);
	server->is_frozen = true;
}

static void
lose_file(Server *server)
{
	if (dice_one_in(&world.dice, 2))
		start_afresh(server);
	else
	{
		server_crash(server, false);
		disk_damage_file(&server->disk);
	}
}

static void
freeze(Server *server)
{
	server->is_frozen = true;
}

static void
thaw(Server *server)
{
	server->is_frozen = false;
}

static void
reload(Server *server)
{
	Settings settings = random_fleet_settings();

	/* With another machine ID, a server that has left is an outsider. */
	settings.has_coordinator = server->settings.has_coordinator;
	if (dice_one_in(&world.dice, 2) ||
		(!settings.has_coordinator && !fleet_config.has_outsiders))
	{
		settings.pin = server->settings.pin;
		settings.region = server->settings.region;
	}
	server_reload(server, settings);
}

static void
set_coordinator(Server *server, bool has_coordinator)
{
	Settings settings = server->settings;

	settings.has_coordinator = has_coordinator;
	server_reload(server, settings);
}

static void
join(Server *server)
{
	set_coordinator(server, true);
}

static void
leave(Server *server)
{
	if (fleet_config.has_outsiders || fleet_oracle_is_member(server))
		set_coordinator(server, false);
}

void
switch_lease(Server *server)
{
	Session *session = random_session(server);
	bool in_fleet =
		server->settings.has_coordinator || fleet_oracle_is_member(server);

	if (!in_fleet && !fleet_config.has_outsiders)
		return;
	note_running_ahead(server);
	if (in_fleet && server->settings.pin == NO_MACHINE_ID &&
		session_check(server, session, COMMAND_CHECK, NO_MACHINE_ID).result ==
			ATTEMPT_DONE &&
		!keeper_give_up_lease(server))
		return;
	if (server->running &&
		(world.faults_are_over || !dice_one_in(&world.dice, 4)))
		keeper_do_round(server);
	if (server->running)
		(void) session_check(server, session, COMMAND_SWITCH, NO_MACHINE_ID);
}

static void
set_up_new_server(Server *server)
{
	note_new_identity(server);
	step_clock(server);
	server->drift_ppm = 0;
	server->history.last_id = NO_ID;
	if (!fleet_config.has_outsiders)
		join(server);
}

static void
install(Server *server)
{
	install_server(server);
	server->settings = random_fleet_settings();
	set_up_new_server(server);
}

static void
add_server(Server *server)
{
	Server *slot = free_slot(server);

	if (slot != NULL)
		install(slot);
}

static void
copy(Server *server)
{
	Server *copy = copy_to_free_slot(server);

	if (copy != NULL)
		set_up_new_server(copy);
}

static Server *
clone_member(Server *server, bool with_memory)
{
	Server *clone = free_slot(server);

	if (clone == NULL || !fleet_oracle_is_member(server))
		return NULL;
	if (with_memory)
		fleet_oracle_cloning(server);

	/*
	 * A clone takes the original for itself or for a predecessor, so nothing
	 * keeps it off the machine IDs that the original used while embedded.
	 */
	*clone = *server;
	clone->disk.visible.history.heard_of = 0;
	clone->disk.flushed.history.heard_of = 0;
	clone->disk.in_flight.history.heard_of = 0;
	clone->instance = new_name();
	trace(clone, "is the clone");
	return clone;
}

/* A clone that keeps the host name and the hardware is the same holder. */
static void
clone_disk(Server *server)
{
	Server *clone = clone_member(server, false);

	if (clone == NULL)
		return;
	clone->disk = disk_copy(&clone->disk);
	server_crash(clone, true);
	if (dice_one_in(&world.dice, 2))
		*(dice_one_in(&world.dice, 2) ? &clone->host : &clone->hardware) =
			new_name();
	set_up_new_server(clone);
}

static void
clone_memory(Server *server)
{
	if (fleet_config.has_memory_clones)
		(void) clone_member(server, true);
}

static void
move(Server *server)
{
	relocate(server);
	note_new_identity(server);
	if (!fleet_config.has_outsiders)
		join(server);
}

static void
follow_primary(Server *standby)
{
	const ServerHistory *upstream = &world.servers[standby->upstream].history;

	replicate(standby);
	standby->history.barred_from |=
		upstream->barred_from | upstream->embedded_on;
}

/* It keeps running, and its sessions are not told. */
static void
promote(Server *standby)
{
	standby->role = ROLE_PRIMARY;
	standby->timeline = (uint32_t) new_name();
	server_identify(standby);
	for (int i = 0; i < SESSION_COUNT; i++)
		standby->memory.sessions[i].fast_path.next_step = FAST_PATH_IDLE;
	note_new_identity(standby);
}

static const Event events[] = {
	{"draws", draw, A_RUNNING_SERVER, 1200, false},
	{"ends a transaction", end_transaction, A_RUNNING_SERVER, 100, false},
	{"finishes a write", server_finish_write, A_RUNNING_SERVER, 100, false},
	{"has its keeper step", keeper_step, A_RUNNING_SERVER, 300, false},
	{"has its keeper work", keeper_do_round, A_RUNNING_SERVER, 150, false},
	{"lets time pass", pass_time, ANY_SERVER, 250, false},
	{"starts", start_if_stopped, ANY_SERVER, 150, false},
	{"thaws", thaw, ANY_SERVER, 10, false},
	{"joins", join, ANY_SERVER, 20, false},
	{"replicates", follow_primary, A_STANDBY, 20, false},
	{"is promoted", promote, A_STANDBY, 5, false},
	{"has clocks corrected", correct_clocks, ANY_SERVER, 20, false},
	{"sees an outage end", end_outage, ANY_SERVER, 20, false},
	{"sees a backup", back_up, ANY_SERVER, 6, false},
	{"sees an old call arrive", deliver_stray, ANY_SERVER, 40, false},
	{"gets a neighbour", add_server, ANY_SERVER, 6, false},
	{"loses a message", lose_message, A_RUNNING_SERVER, 30, true},
	{"has a call delayed", delay_call, A_RUNNING_SERVER, 20, true},
	{"has a slow round", keeper_take_too_long, A_RUNNING_SERVER, 20, true},
	{"has a call duplicated", duplicate_call, A_RUNNING_SERVER, 20, true},
	{"sees an outage", begin_outage, ANY_SERVER, 3, true},
	{"sees a failover", fail_over, ANY_SERVER, 2, true},
	{"sees a restore", restore, ANY_SERVER, 4, true},
	{"loses its keeper", kill_keeper, A_RUNNING_SERVER, 5, true},
	{"has its keeper ended", keeper_shut_down, A_RUNNING_SERVER, 8, true},
	{"shuts down", shut_down, A_RUNNING_SERVER, 12, true},
	{"stalls in a release", stall_in_release, A_RUNNING_SERVER, 4, true},
	{"crashes", crash, ANY_SERVER, 10, true},
	{"loses its file", lose_file, ANY_SERVER, 1, true},
	{"freezes", freeze, A_RUNNING_SERVER, 3, true},
	{"has its clock stepped", step_clock, ANY_SERVER, 15, true},
	{"has its clock aligned", align_clock, ANY_SERVER, 30, true},
	{"sees the coordinator's stepped", step_coordinator_clock, ANY_SERVER, 8,
	 true},
	{"sees a clock leap", leap, ANY_SERVER, 3, true},
	{"reloads", reload, ANY_SERVER, 12, true},
	{"leaves", leave, A_RUNNING_SERVER, 8, true},
	{"switches", switch_lease, A_RUNNING_SERVER, 4, true},
	{"is relocated", move, ANY_SERVER, 2, true},
	{"is copied", copy, A_RUNNING_PRIMARY, 6, true},
	{"has its disk cloned", clone_disk, A_RUNNING_SERVER, 3, true},
	{"has its memory cloned", clone_memory, A_RUNNING_SERVER, 6, true},
};

void
fleet_events_begin(void)
{
	memset(strays, 0, sizeof(strays));
	backup = (Table){0};
	hold_ends_us = 0;
	coordinator = (Coordinator){0};
	coordinator_replace(&backup);

	fleet_config_choose();
	mix_choose(events, COUNT_OF(events));
	install(&world.servers[0]);
	set_coordinator(&world.servers[0], dice_one_in(&world.dice, 2));
}
