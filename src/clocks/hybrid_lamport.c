/*
 * hybrid_lamport.c
 *	  The SQL functions of the server's hybrid clock and its Lamport clock.
 *	  They apply the rules in logical_clock.h to a SharedClock each, and change
 *	  only their own horizons in the state file.
 *
 * Flush before use.  A crash loses a clock's last value, and the clock then
 * starts from the horizon in the state file.  So no value may be issued at or
 * above that horizon.  The copy of it in shared memory changes only under the
 * file lock, and rises only after the file with the new one is on disk.  If the
 * write fails, the old horizon still holds.
 *
 * No lock for a value.  A backend reads the last value and then the horizon,
 * works out the next value, and stores it by compare-and-swap if it is below
 * that horizon.  The swap fails if another backend came between, so each value
 * is above all earlier ones.  The horizon that was read may be out of date,
 * which is safe while horizons only rise.  Only idgen_reset_hlc() lowers one:
 * see there.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"

#include "clocks/clocks.h"
#include "clocks/logical_clock.h"
#include "snowflake/session.h"
#include "snowflake/state_file.h"
#include "util/clock.h"
#include "util/errors.h"

#define DEFAULT_MAX_OFFSET_MS 500

static int max_offset_ms = DEFAULT_MAX_OFFSET_MS;

/* Has this backend been through resume() for the clock? */
static bool has_resumed[LOGICAL_CLOCK_COUNT];

static StateFile
read_state_file(void)
{
	Layout layout = shared_settings().layout;

	return state_file_read(&layout);
}

/*
 * Starts the clock from its horizon, unless another backend has just done so.
 * resumes_at_us is written last, because backends take it as the sign that the
 * rest is ready.
 */
static void
load_from_state_file(LogicalClock which)
{
	SharedClock *clock = &idgen_shared->clocks[which];

	shared_lock_file();
	if (pg_atomic_read_u64(&clock->resumes_at_us) == 0)
	{
		uint64 horizon = read_state_file().clock_horizons[which];
		int64 wait_ms = logical_resume_wait_ms(which, horizon, clock_wall_ms());

		pg_atomic_write_u64(&clock->last, horizon);
		pg_write_barrier();
		pg_atomic_write_u64(&clock->horizon, horizon);
		pg_write_barrier();
		pg_atomic_write_u64(&clock->resumes_at_us,
							(uint64) (clock_monotonic_us() + wait_ms * 1000));
	}
	shared_unlock_file();
}

/*
 * Readies a clock for this backend's first use, and waits out what is left of
 * logical_resume_wait_ms().  That wait is on the monotonic clock, so a step
 * back of the time cannot prolong it.
 */
static pg_noinline void
resume(LogicalClock which)
{
	pg_atomic_uint64 *resumes_at_us;
	int64 wait_us;

	shared_attach();
	resumes_at_us = &idgen_shared->clocks[which].resumes_at_us;
	if (pg_atomic_read_u64(resumes_at_us) == 0)
		load_from_state_file(which);
	while ((wait_us = (int64) pg_atomic_read_u64(resumes_at_us) -
					  clock_monotonic_us()) > 0)
		shared_wait(wait_us);
	pg_read_barrier();
	has_resumed[which] = true;
}

static uint64
last_value(LogicalClock which)
{
	return pg_atomic_read_u64(&idgen_shared->clocks[which].last);
}

/* Puts a horizon for this value on disk.  The caller holds the file lock. */
static void
flush_horizon(LogicalClock which, StateFile *file, uint64 value)
{
	file->clock_horizons[which] = logical_next_horizon(which, value);
	state_file_write(file);
}

/*
 * Moves the horizon if it is still due, and releases the caller's file lock.
 * It reads the last value again under that lock: one from before a reset would
 * put the horizon back in the future.
 */
static pg_noinline void
move_horizon_and_unlock(LogicalClock which, const ClockEvent *event)
{
	SharedClock *clock = &idgen_shared->clocks[which];
	uint64 value = Min(logical_next(last_value(which), event), LOGICAL_END);

	if (logical_horizon_due(which, pg_atomic_read_u64(&clock->horizon), value))
	{
		StateFile file = read_state_file();

		flush_horizon(which, &file, value);
		pg_atomic_write_u64(&clock->horizon, file.clock_horizons[which]);
	}
	shared_unlock_file();
}

/* For a value that has reached the horizon.  The caller must then try again. */
static pg_noinline void
wait_for_horizon(LogicalClock which, const ClockEvent *event, uint64 value)
{
	if (value >= LOGICAL_END)
		ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
				errmsg("the logical clock has reached the end of bigint"),
				which == LOGICAL_HYBRID
					? errhint("Correct the server's clock, and call "
							  "idgen_reset_hlc().")
					: errhint("A layout with fewer machine bits leaves more "
							  "for the counter."));
	shared_lock_file();
	move_horizon_and_unlock(which, event);
	CHECK_FOR_INTERRUPTS();
}

/*
 * Issues the clock's next value.  A retry keeps the event's time as it was
 * first read.  Otherwise a flush that took longer than the horizon's lead would
 * find the time past the new horizon again, and again.
 */
static inline uint64
advance(LogicalClock which, const ClockEvent *event)
{
	SharedClock *clock = &idgen_shared->clocks[which];
	uint64 last;
	uint64 next;
	uint64 horizon;

	for (;;)
	{
		/*
		 * Read in this order, so that the lower value that a reset stores is
		 * never checked against the higher horizon from before it.
		 */
		last = pg_atomic_read_u64(&clock->last);
		pg_read_barrier();
		horizon = pg_atomic_read_u64(&clock->horizon);

		next = logical_next(last, event);
		if (unlikely(next >= horizon))
			wait_for_horizon(which, event, next);
		else if (pg_atomic_compare_exchange_u64(&clock->last, &last, next))
			break;
	}

	/* Flush ahead of need, unless another backend is writing the file. */
	if (unlikely(logical_horizon_due(which, horizon, next)) &&
		LWLockConditionalAcquire(&idgen_shared->file_lock, LW_EXCLUSIVE))
		move_horizon_and_unlock(which, &(ClockEvent){0});
	return next;
}

/* NULL counts as nothing seen, because max() gives NULL for an empty table. */
static inline uint64
timestamp_argument(FunctionCallInfo fcinfo)
{
	int64 value = PG_ARGISNULL(0) ? 0 : PG_GETARG_INT64(0);

	if (unlikely(value < 0))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("logical timestamp %lld is negative", (long long) value),
				errdetail("No logical clock gives such a value."),
				errhint("Pass a value that the same kind of clock returned."));
	return (uint64) value;
}

/*
 * Refuses a value that would take the hybrid clock too far ahead of the time.
 */
static pg_noinline void
check_offset(uint64 seen)
{
	int64 ahead_ms = hlc_to_ms(seen) - clock_wall_ms();

	if (ahead_ms > max_offset_ms)
		ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
				errmsg("hybrid timestamp %llu is too far ahead of the clock",
					   (unsigned long long) seen),
				errdetail("It carries %s, which is %lld ms from now. "
						  "idgen.hlc_max_offset is %d ms.",
						  unix_ms_to_cstring(hlc_to_ms(seen)),
						  (long long) ahead_ms, max_offset_ms),
				errhint("Compare this server's clock with the sender's. If the "
						"sender's has leapt forward and come back, call "
						"idgen_reset_hlc() there."));
}

SQL_FUNCTION(hlc_next);
Datum
hlc_next(PG_FUNCTION_ARGS)
{
	uint64 seen = timestamp_argument(fcinfo);
	uint64 next;

	if (unlikely(!has_resumed[LOGICAL_HYBRID]))
		resume(LOGICAL_HYBRID);

	/*
	 * A "seen" that the clock has passed needs no check, and is left out of the
	 * event.  If a reset then sets the clock back, that value cannot undo the
	 * reset unchecked: the result is too low, and we go round again.
	 */
	do
	{
		ClockEvent event = {.physical = hlc_of_ms(clock_wall_ms())};

		if (seen > last_value(LOGICAL_HYBRID))
			event.seen = seen;
		if (event.seen > event.physical)
			check_offset(seen);
		next = advance(LOGICAL_HYBRID, &event);
	} while (unlikely(next <= seen));
	PG_RETURN_INT64((int64) next);
}

SQL_FUNCTION(hlc_time);
Datum
hlc_time(PG_FUNCTION_ARGS)
{
	return unix_ms_to_datum(hlc_to_ms(timestamp_argument(fcinfo)));
}

static void
check_lamport_limit(uint64 seen)
{
	uint64 limit = lamport_seen_limit(clock_wall_ms());

	if (seen > limit)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("Lamport timestamp %llu is implausibly large",
					   (unsigned long long) seen),
				errdetail("The limit rises with time, and is now %llu.",
						  (unsigned long long) limit),
				errhint("Pass a value that lamport_next() returned."));
}

SQL_FUNCTION(lamport_next);
Datum
lamport_next(PG_FUNCTION_ARGS)
{
	uint64 seen = timestamp_argument(fcinfo);
	ClockEvent event;

	session_check_if_stale();
	if (unlikely(!has_resumed[LOGICAL_LAMPORT]))
		resume(LOGICAL_LAMPORT);

	/* A "seen" that the clock has passed moves nothing, and needs no check. */
	if (seen > last_value(LOGICAL_LAMPORT))
		check_lamport_limit(seen);

	event = (ClockEvent){.seen = seen,
						 .machine_bits = last_check.machine_bits,
						 .machine_id = last_check.machine_id};
	PG_RETURN_INT64((int64) advance(LOGICAL_LAMPORT, &event));
}

/*
 * Brings the hybrid clock back to the present, if it is ahead.
 *
 * The shared horizon goes to zero first.  That sends other backends to wait for
 * the file lock, and lets state_file_write(), which never writes less than the
 * shared horizon, store a lower one.  A backend that has already read the old
 * horizon either swaps before we replace the last value, or fails to swap.  If
 * the write fails, the last value is unchanged, and the next call flushes a
 * horizon above it.
 */
SQL_FUNCTION(idgen_reset_hlc);
Datum
idgen_reset_hlc(PG_FUNCTION_ARGS)
{
	SharedClock *clock;
	StateFile file;
	uint64 last;
	uint64 now;

	refuse_if_read_only_primary("idgen_reset_hlc()");
	resume(LOGICAL_HYBRID);
	clock = &idgen_shared->clocks[LOGICAL_HYBRID];

	shared_lock_file();

	/* Read the time second, or a value issued in between would seem ahead. */
	last = last_value(LOGICAL_HYBRID);
	pg_memory_barrier();
	now = hlc_of_ms(clock_wall_ms());
	if (hlc_to_ms(last) > hlc_to_ms(now))
	{
		file = read_state_file();
		pg_atomic_write_u64(&clock->horizon, 0);
		flush_horizon(LOGICAL_HYBRID, &file, now);
		(void) pg_atomic_exchange_u64(&clock->last, now);
		pg_atomic_write_u64(&clock->horizon,
							file.clock_horizons[LOGICAL_HYBRID]);
	}
	shared_unlock_file();
	PG_RETURN_VOID();
}

void
clocks_define_settings(void)
{
	DefineCustomIntVariable("idgen.hlc_max_offset",
							"Sets how far ahead of the clock a timestamp given "
							"to hlc_next() may be.",
							NULL, &max_offset_ms, DEFAULT_MAX_OFFSET_MS, 0,
							INT_MAX, PGC_SIGHUP, SETTING_FLAGS | GUC_UNIT_MS,
							NULL, NULL, NULL);
}
