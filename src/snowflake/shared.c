/*
 * shared.c
 *	  Creates the shared memory, and makes every change of generation.
 *
 * Without preloading, the struct comes out of the server's spare shared memory,
 * if there is any: see util/named_memory.c.  Keep it small.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/shmem.h"

#include "snowflake/shared.h"
#include "util/clock.h"
#include "util/errors.h"
#include "util/named_memory.h"
#include "util/random.h"

/*
 * Raise the version with any change to Shared, or to another struct in shared
 * memory.  A library that is installed while the server runs finds the old
 * one's memory by its name, and then asks for a restart.  So never change the
 * name.
 */
#ifndef SHARED_VERSION /* a test builds the library with another */
#define SHARED_VERSION 10
#endif
#define SHARED_NAME "idgen"

#define STATE_TRANCHE "idgen"
#define FILE_TRANCHE  "idgen_state_file"

#define FILE_LOCK_POLL_US 500

StaticAssertDecl(sizeof(Shared) <= 1024, "shared state must stay small");

Shared *idgen_shared;
TimestampTz submitted_reload_time = DT_NOBEGIN;

static void
initialize(void *memory)
{
	Shared *shared = memory;
	uint64 first_generation;

	/* See check_mark.h.  The shift keeps all generations within a bigint. */
	random_fill_unpooled(&first_generation, sizeof(first_generation));

	LWLockInitialize(&shared->lock, compat_new_tranche(STATE_TRANCHE));
	LWLockInitialize(&shared->file_lock, compat_new_tranche(FILE_TRANCHE));
	pg_atomic_init_u64(&shared->generation, first_generation >> 2);
	pg_atomic_init_u64(&shared->waited_us, 0);
	pg_atomic_init_u64(&shared->refusals, 0);
	pg_atomic_init_u64(&shared->cursor, 0);
	pg_atomic_init_u64(&shared->last_stamp, 0);
	for (int i = 0; i < LOGICAL_CLOCK_COUNT; i++)
	{
		pg_atomic_init_u64(&shared->clocks[i].last, 0);
		pg_atomic_init_u64(&shared->clocks[i].horizon, 0);
	}
	pg_atomic_init_u32(&shared->record_tag, 0);
	pg_atomic_init_u32(&shared->ticket_segment, 0);
	pg_atomic_init_u64(&shared->hardware_address, 0);
	pg_atomic_init_u64(&shared->our_schema, 0);
	shared->version = SHARED_VERSION;
}

void
shared_attach(void)
{
	Shared *shared;

	if (idgen_shared != NULL)
		return;

	shared = named_memory_find(SHARED_NAME, sizeof(Shared), initialize);
	if (shared->version != SHARED_VERSION)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("idgen's shared memory has version %u, expected %d",
					   shared->version, SHARED_VERSION),
				errhint(HINT_RESTART));

	compat_register_tranche(&shared->lock, STATE_TRANCHE);
	compat_register_tranche(&shared->file_lock, FILE_TRANCHE);
	idgen_shared = shared;
}

void
shared_reserve(void)
{
	RequestAddinShmemSpace(sizeof(Shared));
}

void
shared_close_tick(void)
{
	uint64 cursor =
		pg_atomic_fetch_and_u64(&idgen_shared->cursor, ~CURSOR_LEFT_MASK);

	Assert(LWLockHeldByMeInMode(&idgen_shared->lock, LW_EXCLUSIVE));

	open_tick_count_taken(&idgen_shared->open_tick, cursor,
						  &idgen_shared->state.generator);
	idgen_shared->open_tick.run.count = 0;
}

void
shared_open_tick(const IdRequest *request, const Step *step)
{
	const SharedState *state = &idgen_shared->state;
	uint64 cursor = pg_atomic_read_u64(&idgen_shared->cursor);

	Assert(LWLockHeldByMeInMode(&idgen_shared->lock, LW_EXCLUSIVE));
	Assert((cursor & CURSOR_LEFT_MASK) == 0);

	cursor = open_tick_begin(&idgen_shared->open_tick, cursor,
							 &state->generator, request, step);
	pg_write_barrier();
	pg_atomic_write_u64(&idgen_shared->cursor, cursor);
}

/*
 * A session on the fast path may have compared the generation already.  Closing
 * the tick makes its compare-and-swap fail.  Hold "lock" exclusively.
 */
static void
advance_generation(void)
{
	shared_close_tick();
	pg_atomic_fetch_add_u64(&idgen_shared->generation, 1);
}

/*
 * Backends see a reload at different moments, so each submits its values with
 * their dates, and the most recent ones win.  See dated_settings.c.
 */
static void
submit_settings(void)
{
	DatedSettings ours = settings_read();
	const char *lost = settings_lost();
	SharedState state;
	bool changed;

	(void) shared_copy(&state);
	if (lost != NULL && state.settings_version == 0)
		ereport(
			ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
			errmsg("cannot tell the server's value of %s", lost),
			errdetail("This session was given an invalid value, or one "
					  "from a source that may not set it."),
			errhint("Correct it in the configuration file and reload, or on "
					"the server's command line and restart, or remove it from "
					"PGOPTIONS, ALTER ROLE or ALTER DATABASE and reconnect."));

	LWLockAcquire(&idgen_shared->lock, LW_EXCLUSIVE);

	/* With a reload pending, ours may be stale, and we come here again. */
	changed = idgen_shared->state.settings_version == 0;
	if (changed)
		idgen_shared->dated_settings = ours;
	else if (!ConfigReloadPending)
		changed = settings_update(&idgen_shared->dated_settings, &ours);
	if (changed)
	{
		idgen_shared->state.settings = idgen_shared->dated_settings.values;
		idgen_shared->state.settings_version++;
		advance_generation();
	}
	LWLockRelease(&idgen_shared->lock);

	submitted_reload_time = PgReloadTime;
}

uint64
shared_snapshot(SharedState *state)
{
	shared_attach();
	if (!shared_knows_our_settings())
		submit_settings();
	return shared_copy(state);
}

ServerSettings
shared_settings(void)
{
	SharedState state;

	(void) shared_snapshot(&state);
	return state.settings;
}

uint64
shared_copy(SharedState *state)
{
	uint64 generation;

	LWLockAcquire(&idgen_shared->lock, LW_SHARED);
	*state = idgen_shared->state;
	open_tick_count_taken(&idgen_shared->open_tick,
						  pg_atomic_read_u64(&idgen_shared->cursor),
						  &state->generator);
	generation = shared_generation();
	LWLockRelease(&idgen_shared->lock);
	return generation;
}

int64
shared_wait(int64 wait_us)
{
	int64 waited_us = clock_sleep(wait_us);

	pg_atomic_fetch_add_u64(&idgen_shared->waited_us, waited_us);
	CHECK_FOR_INTERRUPTS();
	return waited_us;
}

void
shared_set_lease_usable(bool is_usable)
{
	LWLockAcquire(&idgen_shared->lock, LW_EXCLUSIVE);
	if (idgen_shared->state.lease_is_usable != is_usable)
		advance_generation();
	idgen_shared->state.lease_is_usable = is_usable;
	LWLockRelease(&idgen_shared->lock);
}

void
shared_note_renewal(bool has_failed)
{
	LWLockAcquire(&idgen_shared->lock, LW_EXCLUSIVE);
	if (idgen_shared->state.renewal_fails != has_failed)
		advance_generation();
	idgen_shared->state.renewal_fails = has_failed;
	LWLockRelease(&idgen_shared->lock);
}

/*
 * A wait for an LWLock cannot be cancelled, and this one can be held as long as
 * a disk stalls.  So we poll.
 */
void
shared_lock_file(void)
{
	while (!LWLockConditionalAcquire(&idgen_shared->file_lock, LW_EXCLUSIVE))
		shared_wait(FILE_LOCK_POLL_US);
}

uint64
shared_stop_generator(SharedState *state)
{
	uint64 generation;

	Assert(LWLockHeldByMe(&idgen_shared->file_lock));

	LWLockAcquire(&idgen_shared->lock, LW_EXCLUSIVE);
	idgen_shared->state.is_running = false;
	advance_generation();
	*state = idgen_shared->state;
	generation = shared_generation();
	LWLockRelease(&idgen_shared->lock);
	return generation;
}

void
shared_start_generator(const Generator *generator, int64 clock_seen_ms)
{
	SharedState *state = &idgen_shared->state;

	Assert(LWLockHeldByMe(&idgen_shared->file_lock));
	LWLockAcquire(&idgen_shared->lock, LW_EXCLUSIVE);
	Assert(!state->is_running);
	advance_generation();
	state->generator = *generator;
	state->is_running = true;
	if (state->clock.wall_us == 0)
		state->clock.wall_us = clock_seen_ms * 1000;
	LWLockRelease(&idgen_shared->lock);
}

/*
 * The machine ID stays, so the sessions' checks hold, and so does the
 * generation.
 */
void
shared_extend_lease(const Lease *lease)
{
	Assert(LWLockHeldByMe(&idgen_shared->file_lock));

	LWLockAcquire(&idgen_shared->lock, LW_EXCLUSIVE);
	generator_follow_lease(&idgen_shared->state.generator, lease);
	LWLockRelease(&idgen_shared->lock);
}
