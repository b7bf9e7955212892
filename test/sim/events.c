/*
 * events.c
 *	  The work and the faults of a fleet, and how often each happens.
 */
#include "events.h"

#include "disk.h"
#include "operator.h"
#include "oracle.h"

typedef enum Needs
{
	ANY_SERVER,
	A_RUNNING_PRIMARY,
	A_STANDBY
} Needs;

static Server *
random_server(void)
{
	return &world.servers[dice_below(&world.dice, SERVER_COUNT)];
}

static Session *
random_session(Server *server)
{
	return &server->memory.sessions[dice_below(&world.dice, SESSION_COUNT)];
}

/* A slot for a new server, or NULL.  A server that is there may be retired. */
static Server *
free_slot(const Server *source)
{
	Server *slot = random_server();

	return slot != source &&
				   (slot->role == ROLE_NONE || dice_one_in(&world.dice, 4))
			   ? slot
			   : NULL;
}

static void
draw(Server *server)
{
	Session *session = random_session(server);
	int64_t count = dice_one_in(&world.dice, 4) ? 5 : 1;
	int64_t after_id = dice_one_in(&world.dice, 20)
						   ? oracle_recent_id(server->settings.layout)
						   : NO_ID;
	Reply reply = session_draw(server, session, count, after_id);

	if (server->running &&
		dice_one_in(&world.dice, reply.answer <= ANSWER_WAIT ? 2 : 8))
		operator_follow_hint(server, session, &reply);
}

static void
end_transaction(Server *server)
{
	Session *session = random_session(server);

	session_end_transaction(server, session, !dice_one_in(&world.dice, 4));
}

static void
pass_time(Server *server)
{
	int64_t tick_us = layout_in_use(server)->tick_ms * INT64_C(1000);

	world_pass_time(dice_edgy(
		&world.dice, 0, dice_one_in(&world.dice, 10) ? 1500000 : tick_us));
}

static void
start(Server *server)
{
	if (!server->running && server->role != ROLE_FENCED)
		server_start(server);
}

static void
step_clock(Server *server)
{
	static const int64_t sizes_us[] = {1000, 500000, 5000000, 3600000000};
	int64_t size_us = DICE_PICK(&world.dice, sizes_us);

	server->clock_offset_us += dice_edgy(&world.dice, -size_us, size_us);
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
spoil_file(Server *server)
{
	if (dice_one_in(&world.dice, 2))
		disk_damage_file(&server->disk);
	else
		disk_remove_file(&server->disk);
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

/* A new container around the data directory, or a new path to it. */
static void
relocate(Server *server)
{
	server_crash(server, false);
	*(dice_one_in(&world.dice, 2) ? &server->host : &server->path) = new_name();
}

static void
copy_data(Server *to, const Server *from)
{
	to->running = false;
	to->system_identifier = from->system_identifier;
	to->timeline = from->timeline;
	to->disk = disk_copy(&from->disk);
	memcpy(to->databases, from->databases, sizeof(to->databases));
	server_reload(to, from->settings);
}

static void
copy_to_new_server(Server *server)
{
	Server *copy = free_slot(server);

	if (copy == NULL)
		return;
	*copy = *server;
	move_to_new_place(copy);
	copy_data(copy, server);
	copy->role = dice_one_in(&world.dice, 2) ? ROLE_PRIMARY : ROLE_STANDBY;
	copy->upstream = (int) (server - world.servers);
	trace(copy, "is the copy");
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
	clone->line = new_name();
	clone->host = new_name();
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

static void
replicate(Server *standby)
{
	const Server *upstream = &world.servers[standby->upstream];

	if (upstream != standby &&
		upstream->system_identifier == standby->system_identifier)
		memcpy(standby->databases, upstream->databases,
			   sizeof(standby->databases));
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
	*database_of(server, random_session(server)) = database;
	server_invalidate(server);
}

/* From any server, or from a template on this one; into a new server or not. */
static void
restore_dump(Server *server)
{
	Database dump = *database_of(server, random_session(server));
	Server *target = random_server();

	if (target->role == ROLE_NONE)
		install_server(target);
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
	replace_database(server, (Database){0});
}

static const struct
{
	const char *name;
	void (*happen)(Server *server);
	Needs needs;
	int weight;
	bool is_fault;
} events[] = {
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
	{"crashes", crash, ANY_SERVER, 15, true},
	{"has its file spoilt", spoil_file, ANY_SERVER, 3, true},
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

static int weights[COUNT_OF(events)];
static int total_weight;

/* A fault that is absent or rife reaches states that an even mix does not. */
void
events_begin(void)
{
	static const int factors[] = {0, 1, 1, 4};

	total_weight = 0;
	for (size_t i = 0; i < COUNT_OF(events); i++)
	{
		weights[i] = events[i].weight *
					 (events[i].is_fault ? DICE_PICK(&world.dice, factors) : 1);
		total_weight += weights[i];
	}
	install_server(&world.servers[0]);
}

static bool
is_fit(const Server *server, Needs needs)
{
	if (needs == A_RUNNING_PRIMARY)
		return server->role == ROLE_PRIMARY && server->running;
	return needs == A_STANDBY ? server->role == ROLE_STANDBY
							  : server->role != ROLE_NONE;
}

/* Throws again until some server is fit for the event, so no step is idle. */
void
events_step(void)
{
	for (;;)
	{
		int roll = dice_below(&world.dice, total_weight);
		Server *server = random_server();
		size_t i = 0;

		while (roll >= weights[i])
			roll -= weights[i++];
		if (is_fit(server, events[i].needs))
		{
			trace(server, "%s", events[i].name);
			events[i].happen(server);
			return;
		}
	}
}
