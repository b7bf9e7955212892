/*
 * world.c
 *	  Makes worlds and servers.  Layouts are tiny, so that ticks fill, machine
 *	  IDs run out, and two servers that share ticks soon repeat an ID.
 */
#include "world.h"

#define START_MS INT64_C(1800000000000)

World world;

static Layout
random_layout(void)
{
	static const int32_t ticks_ms[] = {1, 1, 1, 10, 250, 1000, 7000};
	Dice *dice = &world.dice;
	Layout layout = {.time_bits = 41};

	layout.tick_ms = DICE_PICK(dice, ticks_ms);
	layout.machine_bits = (uint8_t) dice_between(dice, 1, MAX_MACHINE_BITS);
	layout.region_bits = (uint8_t) dice_below(dice, layout.machine_bits);
	layout.sequence_bits = (uint8_t) dice_below(dice, 4);
	layout.sequence_first = dice_one_in(dice, 3);
	layout.epoch_ms = START_MS - dice_between(dice, 0, 100000000);
	if (dice_one_in(dice, 2))
		layout.epoch_ms -= 1500 * MS_PER_DAY;

	/* Some layouts begin and end while the world runs. */
	if (dice_one_in(dice, 10))
	{
		layout.time_bits = 1;
		while ((int64_t) layout.tick_ms << layout.time_bits < 60000)
			layout.time_bits++;
		layout.epoch_ms = START_MS - dice_between(dice, -1000, 30000);
	}
	return layout;
}

void
world_create(uint64_t seed)
{
	static const int pinned_one_in[] = {1, 2, 1000000};

	world = (World){.dice = {seed}, .now_us = START_MS * 1000};
	world.crash_in_write_one_in = 40;
	world.layouts[0] = random_layout();
	do
		world.layouts[1] = random_layout();
	while (layout_equal(&world.layouts[0], &world.layouts[1]));
	world.has_creation_times = !dice_one_in(&world.dice, 4);
	world.pinned_one_in = DICE_PICK(&world.dice, pinned_one_in);
}

void
world_pass_time(int64_t time_us)
{
	world.now_us += time_us;
	for (int i = 0; i < SERVER_COUNT; i++)
		world.servers[i].clock_offset_us +=
			time_us * world.servers[i].drift_ppm / 1000000;
}

Server *
random_server(void)
{
	return &world.servers[dice_below(&world.dice, SERVER_COUNT)];
}

Session *
random_session(Server *server)
{
	return &server->memory.sessions[dice_below(&world.dice, SESSION_COUNT)];
}

int
new_name(void)
{
	return ++world.last_name;
}

int32_t
random_pin(const Layout *layout)
{
	if (!dice_one_in(&world.dice, world.pinned_one_in))
		return NO_MACHINE_ID;
	return (int32_t) dice_edgy(&world.dice, 0,
							   max_of_bits(layout->machine_bits));
}

Settings
random_settings(void)
{
	static const int64_t leads_us[] = {0, 0, 0, 3000, 5000000};
	static const int64_t waits_us[] = {0, 1000000, 1000000};
	Dice *dice = &world.dice;
	Settings settings = {.region = ANY_REGION};

	settings.layout = dice_one_in(dice, 8);
	settings.pin = random_pin(&world.layouts[settings.layout]);
	if (dice_one_in(dice, 8))
		settings.region = dice_below(dice, 3);
	settings.max_lead_us = DICE_PICK(dice, leads_us);
	settings.max_wait_us = DICE_PICK(dice, waits_us);
	settings.random_start = dice_one_in(dice, 2);
	settings.runs_ahead = !dice_one_in(dice, 5);
	return settings;
}

/* Another folder on the same host, or the same path on another host. */
void
move_elsewhere(Server *server)
{
	server->running = false;
	server->instance = new_name();
	server->has_clones = false;
	server->directory = new_name();
	if (dice_one_in(&world.dice, 3))
		server->path = new_name();
	else
	{
		server->host = new_name();
		server->kernel = new_name();
		server->clock_offset_us = dice_between(&world.dice, -50000, 50000);
		server->drift_ppm = (int) dice_between(&world.dice, -5000, 5000);
	}
}

void
install_server(Server *server)
{
	*server = (Server){.role = ROLE_PRIMARY, .timeline = 1};
	server->system_identifier = (uint64_t) new_name();
	server->settings = random_settings();
	move_elsewhere(server);
}
