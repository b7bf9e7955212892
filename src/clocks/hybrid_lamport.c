/*
 * hybrid_lamport.c
 *	  Applies the rule in core/logical_clock.h to shared memory and the state
 *	  file.  A clock advances by compare-and-swap.  Its ceiling changes only
 *	  under the file lock, and rises only after the file has it.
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

/* Has this backend seen the clock resume since the server started? */
static bool has_resumed[LOGICAL_CLOCK_COUNT];

static StateFile
read_state_file(void)
{
	Layout layout = shared_settings().layout;

	return state_file_read(&layout);
}

static void
load(LogicalClock which)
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

/* The wait is by the monotonic clock, so a step back cannot prolong it. */
static pg_noinline void
resume(LogicalClock which)
{
	pg_atomic_uint64 *resumes_at_us;
	int64 wait_us;

	shared_attach();
	resumes_at_us = &idgen_shared->clocks[which].resumes_at_us;
	if (pg_atomic_read_u64(resumes_at_us) == 0)
		load(which);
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

static void
flush_horizon(LogicalClock which, StateFile *file, uint64 value)
{
	file->clock_horizons[which] = logical_next_horizon(which, value);
	state_file_write(file);
}

/* Looks at the clock afresh: a value from before a reset would undo that. */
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

static pg_noinline void
make_room(LogicalClock which, const ClockEvent *event, uint64 value)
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

/* The event's time stays as it was read, so that a slow flush catches up. */
static inline uint64
advance(LogicalClock which, const ClockEvent *event)
{
	SharedClock *clock = &idgen_shared->clocks[which];
	uint64 last;
	uint64 next;
	uint64 horizon;

	for (;;)
	{
		/* In this order, a reset's new value never meets the old ceiling. */
		last = pg_atomic_read_u64(&clock->last);
		pg_read_barrier();
		horizon = pg_atomic_read_u64(&clock->horizon);

		next = logical_next(last, event);
		if (unlikely(next >= horizon))
			make_room(which, event, next);
		else if (pg_atomic_compare_exchange_u64(&clock->last, &last, next))
			break;
	}

	if (unlikely(logical_horizon_due(which, horizon, next)) &&
		LWLockConditionalAcquire(&idgen_shared->file_lock, LW_EXCLUSIVE))
		move_horizon_and_unlock(which, &(ClockEvent){0});
	return next;
}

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

/* For both clocks, a "seen" that we have passed moves nothing, and is fine. */
static uint64
hybrid_clock_next(uint64 seen)
{
	uint64 next;

	if (unlikely(!has_resumed[LOGICAL_HYBRID]))
		resume(LOGICAL_HYBRID);

	/* If a reset comes between, an unchecked "seen" must not undo it. */
	do
	{
		ClockEvent event = {.physical = hlc_of_ms(clock_wall_ms())};

		if (seen > last_value(LOGICAL_HYBRID))
			event.seen = seen;
		if (event.seen > event.physical)
			check_offset(seen);
		next = advance(LOGICAL_HYBRID, &event);
	} while (unlikely(next <= seen));
	return next;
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

static uint64
lamport_clock_next(uint64 seen)
{
	session_check_if_stale();
	if (unlikely(!has_resumed[LOGICAL_LAMPORT]))
		resume(LOGICAL_LAMPORT);
	if (seen > last_value(LOGICAL_LAMPORT))
		check_lamport_limit(seen);

	return advance(LOGICAL_LAMPORT,
				   &(ClockEvent){.seen = seen,
								 .machine_bits = last_check.machine_bits,
								 .machine_id = last_check.machine_id});
}

/* If the write fails, the clock is as it was, and its next call flushes. */
static void
hybrid_clock_reset(void)
{
	SharedClock *clock;
	StateFile file;
	uint64 last;
	uint64 now;

	resume(LOGICAL_HYBRID);
	clock = &idgen_shared->clocks[LOGICAL_HYBRID];

	shared_lock_file();

	/* In this order, or values issued in between would seem to be ahead. */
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
}

/* NULL counts as nothing seen, as max() gives it for an empty table. */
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

SQL_FUNCTION(hlc_next);
Datum
hlc_next(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64((int64) hybrid_clock_next(timestamp_argument(fcinfo)));
}

SQL_FUNCTION(hlc_time);
Datum
hlc_time(PG_FUNCTION_ARGS)
{
	return unix_ms_to_datum(hlc_to_ms(timestamp_argument(fcinfo)));
}

SQL_FUNCTION(lamport_next);
Datum
lamport_next(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64((int64) lamport_clock_next(timestamp_argument(fcinfo)));
}

SQL_FUNCTION(idgen_reset_hlc);
Datum
idgen_reset_hlc(PG_FUNCTION_ARGS)
{
	refuse_if_read_only_primary("idgen_reset_hlc()");
	hybrid_clock_reset();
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
