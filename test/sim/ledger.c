/*
 * ledger.c
 *	  Remembers every ID of a world, and checks that each lies between its
 *	  generator's floor and horizon.
 *
 * No ID may repeat unless the world's oracle excuses it.  A server's IDs must
 * rise across restarts and clock steps, and no generator's horizon may pass the
 * one on disk.
 */
#include "ledger.h"

#include <inttypes.h>

#include "disk.h"

/* A power of two, and far more than one world can issue. */
#define ID_TABLE_SIZE (1 << 16)

typedef struct Issued
{
	int64_t id;
	uint32_t world_number; /* an entry of an earlier world is free */
	uint16_t layout;
	uint16_t issuer;
} Issued;

Tally *tally;

static Issued issued[ID_TABLE_SIZE];
static uint32_t world_number;
static bool has_repeats;

void
ledger_reset(Tally *world_tally)
{
	tally = world_tally;
	tally->worlds++;
	world_number++;
	has_repeats = false;
}

static void
remember_id(const Server *server, Issued entry, Excuse is_excused)
{
	uint64_t slot = dice_bits(&(Dice){(uint64_t) entry.id}) % ID_TABLE_SIZE;

	for (; issued[slot].world_number == world_number;
		 slot = (slot + 1) % ID_TABLE_SIZE)
	{
		if (issued[slot].id != entry.id || issued[slot].layout != entry.layout)
			continue;
		if (!is_excused(issued[slot].issuer, entry.issuer))
			fail(server, "an ID is issued twice");
		tally->excused_repeats++;
		tally->worlds_with_repeats += !has_repeats;
		has_repeats = true;
	}
	issued[slot] = entry;
	tally->ids++;
}

void
ledger_enter(const Server *server, const Run *run, int64_t id_before,
			 int issuer, Excuse is_excused)
{
	if (run->first_id <= id_before || run->stride < 1)
		fail(server, "an ID is not greater than the one before");
	for (int64_t i = 0; i < run->count; i++)
		remember_id(server,
					(Issued){run->first_id + i * run->stride, world_number,
							 (uint16_t) server->settings.layout,
							 (uint16_t) issuer},
					is_excused);
}

static void
check_id(const Server *server, int64_t id)
{
	const Generator *generator = &server->memory.generator;
	const Layout *layout = layout_in_use(server);
	IdFields fields = layout_split(layout, id);

	if (fields.machine_id != generator->machine_id ||
		fields.tick < floor_tick_of(generator) ||
		fields.tick >= generator->horizon_tick ||
		fields.tick > layout_last_tick(layout))
		fail(server, "an ID lies outside the generator's bounds");
}

void
check_run(const Server *server, const Run *run, int64_t after_id)
{
	trace(server, "issues %" PRId64 " from %" PRId64 " on machine ID %d",
		  run->count, run->first_id, server->memory.generator.machine_id);
	if (!server->memory.is_running || run->count < 1)
		fail(server, "a run comes from a stopped generator, or is empty");
	if (run->first_id <= after_id)
		fail(server, "an ID is not greater than the one that it was given");
	for (int64_t i = 0; i < run->count; i++)
		check_id(server, run->first_id + i * run->stride);
}

bool
can_issue(const Server *server)
{
	const Memory *memory = &server->memory;

	return server->running && memory->is_running &&
		   memory->generator.horizon_tick > floor_tick_of(&memory->generator);
}

void
check_horizon(const Server *server)
{
	/* Decoding is slow, so keep the result until the file changes. */
	static struct
	{
		uint32_t world_number;
		const uint8_t *bytes;
		StateFile file;
	} decoded[SERVER_COUNT];
	const Generator *generator = &server->memory.generator;
	const File *file = &server->disk.flushed;
	ptrdiff_t i = server - world.servers;
	const Horizon *horizon;

	if (server->disk.tampered)
		return;
	if (decoded[i].world_number != world_number ||
		decoded[i].bytes != file->bytes)
		(void) disk_read(file, &generator->layout, &decoded[i].file);
	decoded[i].world_number = world_number;
	decoded[i].bytes = file->bytes;

	horizon = state_file_horizon(&decoded[i].file, generator->machine_id);
	if (horizon == NULL ||
		horizon->until_ms <
			layout_tick_start_ms(&generator->layout, generator->horizon_tick))
		fail(server, "the generator's horizon is past the flushed one");
}
