/*
 * shared.h
 *	  idgen's shared memory, with the server's one generator and its two locks.
 *	  Other subjects keep a few words here too, so that one version number
 *	  covers all.
 *
 * "lock" protects the generator, the settings and the keeper's status.  It is
 * held for moments: nothing sleeps, allocates, does I/O or raises an error
 * under it.
 *
 * "file_lock" is held to write the state file, and to stop or start the
 * generator.  It is held through a flush, but never while waiting for a lock on
 * a table or for the coordinator.  A running generator goes on issuing IDs
 * below its horizon meanwhile.
 *
 * The order of locks is: one on a table or sequence, then file_lock, then lock.
 */
#ifndef IDGEN_SNOWFLAKE_SHARED_H
#define IDGEN_SNOWFLAKE_SHARED_H

#include "port/atomics.h"
#include "storage/lwlock.h"
#include "utils/timestamp.h"

#include "snowflake/clock_watch.h"
#include "snowflake/generator.h"
#include "snowflake/settings.h"

/* All that "lock" protects. */
typedef struct SharedState
{
	Generator generator;
	bool is_running;
	ClockWatch clock;
	ServerSettings settings;
	uint64 settings_version; /* 0 until there are any */
	bool lease_is_usable;	 /* see ServerFacts */
	bool renewal_fails;		 /* likewise */

	/* If the last write of the state file failed: how, and when (monotonic). */
	int write_sqlstate;
	int64 write_failed_us;
} SharedState;

/* A hybrid or Lamport clock: see src/clocks/hybrid_lamport.c. */
typedef struct SharedClock
{
	pg_atomic_uint64 last;
	pg_atomic_uint64 horizon;

	/* Under file_lock: whether the file has been read, and what it had. */
	bool is_started;
	uint64 start;
} SharedClock;

typedef struct Shared
{
	uint32 version;

	LWLock lock;

	/*
	 * Advances, under "lock", whenever the generator stops or starts, or the
	 * settings, lease_is_usable or renewal_fails change.  A session may issue
	 * IDs only in the generation that it has checked, so advancing it sends
	 * every session through first_call() again.
	 */
	pg_atomic_uint64 generation;

	/*
	 * Written under "lock", and read without.  While it is open,
	 * state.generator does not know what has been taken from it.  So close it
	 * first, or use shared_copy().
	 */
	OpenTick open_tick;
	SharedState state;

	/* The source of state.settings.  Under "lock". */
	DatedSettings dated_settings;

	LWLock file_lock;

	pg_atomic_uint64 waited_us;
	pg_atomic_uint64 refusals;

	/*
	 * These change with each ID.  They lie far from the fields that each ID
	 * only reads, so that those stay in the processors' caches.
	 */
	pg_atomic_uint64 cursor;	 /* of open_tick */
	pg_atomic_uint64 last_stamp; /* of a version 7 UUID or a ULID */
	SharedClock clocks[LOGICAL_CLOCK_COUNT];

	/* Marks the horizons in the databases as ours: see record.c. */
	pg_atomic_uint32 record_tag;

	/* The dsm_handle of the tickets, or 0.  Set under AddinShmemInitLock. */
	pg_atomic_uint32 ticket_segment;

	/* 0 until it has been looked up, and then constant: see identity.c. */
	pg_atomic_uint64 hardware_address;

	/* The OIDs of a database and of our schema in it: see catalog.c. */
	pg_atomic_uint64 our_schema;
} Shared;

/* NULL until shared_attach(), which shared_snapshot() calls. */
extern Shared *idgen_shared;

/* The PgReloadTime of the settings that this backend last submitted. */
extern TimestampTz submitted_reload_time;

static inline uint64
shared_generation(void)
{
	return pg_atomic_read_u64(&idgen_shared->generation);
}

/* Has this backend seen no reload since its last shared_snapshot()? */
static inline bool
shared_knows_our_settings(void)
{
	return submitted_reload_time == PgReloadTime;
}

/* For shared_preload_libraries, from the shmem_request_hook. */
extern void shared_reserve(void);

/* Finds or creates the memory, or raises an error.  All below needs it. */
extern void shared_attach(void);

/* Copies the state, and returns its generation.  Takes "lock". */
extern uint64 shared_copy(SharedState *state);

/*
 * The same, but first attaches, and submits this backend's settings if it has
 * seen a reload.  That can raise an error, so hold no LWLock.
 */
extern uint64 shared_snapshot(SharedState *state);

/* The settings of such a snapshot. */
extern ServerSettings shared_settings(void);

/*
 * Takes the open tick off offer, and brings the generator up to date.  Hold
 * "lock" exclusively.
 */
extern void shared_close_tick(void);

/*
 * Offers the rest of the tick.  Hold "lock" exclusively, and call it only right
 * after generator_step() has issued IDs.
 */
extern void shared_open_tick(const IdRequest *request, const Step *step);

/*
 * Sleeps for at most so long, obeys interrupts, and returns the time that it
 * took, which idgen_status adds up.
 */
extern int64 shared_wait(int64 wait_us);

/* Sets lease_is_usable.  Takes "lock". */
extern void shared_set_lease_usable(bool is_usable);

/* Sets renewal_fails.  Takes "lock". */
extern void shared_note_renewal(bool has_failed);

/* Takes file_lock.  The wait can be cancelled. */
extern void shared_lock_file(void);

static inline void
shared_unlock_file(void)
{
	LWLockRelease(&idgen_shared->file_lock);
}

/*
 * Once this returns, no session issues an ID.  Gives the final state, and
 * returns the new generation.  Hold file_lock.
 */
extern uint64 shared_stop_generator(SharedState *state);

/*
 * Puts a generator to use, in a new generation.  Hold file_lock since the stop,
 * and flush the state file first. clock_seen_ms is the last reading of the
 * clock that the file has, or 0; it shows a step back across a restart.
 */
extern void shared_start_generator(const Generator *generator,
								   int64 clock_seen_ms);

/*
 * Lets the generator run to the end of a renewed lease.  Hold file_lock, and
 * flush the state file first.
 */
extern void shared_extend_lease(const Lease *lease);

#endif
