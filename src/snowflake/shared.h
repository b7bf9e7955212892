/*
 * shared.h
 *	  The one generator of a server, in shared memory, and its two locks.
 */
#ifndef IDGEN_SNOWFLAKE_SHARED_H
#define IDGEN_SNOWFLAKE_SHARED_H

#include "port/atomics.h"
#include "storage/lwlock.h"
#include "utils/timestamp.h"

#include "snowflake/clock_watch.h"
#include "snowflake/generator.h"
#include "snowflake/settings.h"

#define COORDINATOR_SLOTS 4

/* All that "lock" protects. */
typedef struct SharedState
{
	Generator generator;
	bool is_running;
	ClockWatch clock;
	ServerSettings settings;
	uint64 settings_version; /* 0 until there are any */
	bool lease_trusted;		 /* see ServerFacts */

	/* If the last write of the state file failed: how, and when (monotonic). */
	int write_sqlstate;
	int64 write_failed_us;
} SharedState;

typedef struct CoordinatorStart
{
	uint64 coordinator_id;
	int64 time_ms;
} CoordinatorStart;

/* See logical_clocks.c. */
typedef struct SharedClock
{
	pg_atomic_uint64 last;
	pg_atomic_uint64 horizon;
	pg_atomic_uint64 resumes_at_us; /* monotonic; 0 until the file is read */
} SharedClock;

typedef struct Shared
{
	uint32 version;

	/* Nothing sleeps, allocates, does I/O or raises an error under this. */
	LWLock lock;

	/*
	 * Advances, under "lock", whenever the window opens or closes, or the
	 * settings or lease_trusted change.  A backend may issue IDs only in the
	 * generation that it has checked.
	 */
	pg_atomic_uint64 generation;

	/*
	 * Written under "lock", and read without.  While it is open,
	 * state.generator lags behind: close it first, or use shared_copy().
	 */
	OpenTick open_tick;
	SharedState state;

	/* The source of state.settings.  Under "lock". */
	DatedSettings published;

	/* When coordinators were first called, the latest first.  Under "lock". */
	CoordinatorStart coordinator_starts[COORDINATOR_SLOTS];

	/* For writing the state file and changing the window.  Comes first. */
	LWLock file_lock;

	pg_atomic_uint64 waited_us;
	pg_atomic_uint64 refusals;

	/* These change with each ID, so they lie far from what each ID reads. */
	pg_atomic_uint64 cursor;	 /* of open_tick */
	pg_atomic_uint64 last_stamp; /* of a version 7 UUID or a ULID */
	SharedClock clocks[LOGICAL_CLOCK_COUNT];

	/* The dsm_handle of the tickets, or 0.  Set under AddinShmemInitLock. */
	pg_atomic_uint32 ticket_segment;
} Shared;

/* NULL until shared_attach(), which shared_snapshot() calls. */
extern Shared *idgen_shared;

/* The PgReloadTime of the settings that this backend last offered. */
extern TimestampTz offered_reload_time;

static inline uint64
shared_generation(void)
{
	return pg_atomic_read_u64(&idgen_shared->generation);
}

/* Has this backend seen no reload since its last shared_snapshot()? */
static inline bool
shared_knows_our_settings(void)
{
	return offered_reload_time == PgReloadTime;
}

extern void shared_reserve(void);
extern void shared_attach(void);

/* ShmemInitStruct(), with hints for its errors.  Hold AddinShmemInitLock. */
extern void *shared_find(const char *name, Size size, bool *found);

/* Both return the generation.  The first offers our settings beforehand. */
extern uint64 shared_snapshot(SharedState *state);
extern uint64 shared_copy(SharedState *state);

/* The settings of a snapshot. */
extern ServerSettings shared_settings(void);

/* Hold "lock" for these.  Open only after generator_step() has issued IDs. */
extern void shared_close_tick(void);
extern void shared_open_tick(int64 max_lead_us);

/* Sleeps, counts the time, and obeys interrupts.  Returns the time. */
extern int64 shared_wait(int64 wait_us);

extern void shared_trust_lease(bool trusted);

/* When this coordinator was first called, which may be now. */
extern int64 shared_coordinator_start_ms(uint64 coordinator_id);

extern void shared_lock_file(void);

static inline void
shared_unlock_file(void)
{
	LWLockRelease(&idgen_shared->file_lock);
}

/* Hold file_lock for these.  Closing also gives the final state. */
extern uint64 shared_stop_generator(SharedState *state);
extern void shared_start_generator(const Generator *generator,
								   int64 clock_seen_ms);
extern void shared_extend_lease(const Lease *lease);

#endif
