/*
 * hybrid_lamport.c
 *	  The SQL functions of the server's hybrid clock and its Lamport clock.
 *	  They apply the rules in logical_clock.h to a SharedClock each, and change
 *	  only their own horizons, in the state file and the database's record.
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
 * which is safe while horizons only rise.  Only return_to_clock() lowers one:
 * see there.
 *
 * No going back to a leap.  The hybrid clock can return from a leap while a
 * backend that has read the time is held up.  To go on from that reading would
 * repeat the leap's values.  But a return lowers the horizon too, under the
 * file lock.  So whoever raises the horizon first checks the reason under that
 * lock: see move_horizon_and_unlock() and follow_inherited().
 *
 * Whoever would take a clock beyond its reach waits first, and holds nothing
 * that others need meanwhile.  So a cancel leaves the clock as it was.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"

#include "clocks/clocks.h"
#include "clocks/logical_clock.h"
#include "snowflake/record.h"
#include "snowflake/session.h"
#include "snowflake/state_file.h"
#include "util/clock.h"
#include "util/errors.h"

#define DEFAULT_MAX_OFFSET_MS 500

/*
 * A backend compares the Lamport clock with its reach whenever it has advanced
 * it by this much, which is 64 events under the default layout.
 */
#define LAMPORT_STRIDE (UINT64CONST(1) << 16)

/* See await_turn_to_flush(). */
#define JUMP_INTERVAL_US 100000

static int max_offset_ms = DEFAULT_MAX_OFFSET_MS;

StaticAssertDecl(HLC_COUNTER_BITS == RECORD_LOW_BITS,
				 "a hybrid timestamp must be a time as the record has them");

/* Has this backend been through start() for the clock? */
static bool has_started[LOGICAL_CLOCK_COUNT];

/* lamport_reach(), as this backend last worked it out. */
static uint64 known_reach;

static StateFile
read_state_file(void)
{
	Layout layout = shared_settings().layout;

	return state_file_read(&layout);
}

/* Not shared_wait(): the server is well, so idgen_status must not count it. */
static int64
sleep_and_check(int64 wait_us)
{
	int64 waited_us = clock_sleep(wait_us);

	CHECK_FOR_INTERRUPTS();
	return waited_us;
}

/* Starts the clock from its horizon, unless another backend has done so. */
static pg_noinline void
start(LogicalClock which)
{
	SharedClock *clock;

	shared_attach();
	clock = &idgen_shared->clocks[which];

	/* Once it has a horizon, there is no need to wait for the lock. */
	if (pg_atomic_read_u64(&clock->horizon) == 0)
	{
		shared_lock_file();
		if (!clock->is_started)
		{
			clock->start = read_state_file().clock_horizons[which];
			clock->is_started = true;
			pg_atomic_write_u64(&clock->last, clock->start);
			pg_write_barrier();
			pg_atomic_write_u64(&clock->horizon, clock->start);
		}
		shared_unlock_file();
	}
	pg_read_barrier();
	has_started[which] = true;
}

static uint64
last_value(LogicalClock which)
{
	return pg_atomic_read_u64(&idgen_shared->clocks[which].last);
}

static inline ClockPosition
position_of(LogicalClock which, uint64 value, const ClockEvent *event)
{
	return (ClockPosition){.value = Min(value, LOGICAL_END),
						   .start = idgen_shared->clocks[which].start,
						   .physical = which == LOGICAL_HYBRID ? event->physical
															   : known_reach};
}

/* Puts a new horizon on disk.  The caller holds the file lock. */
static void
flush_horizon(LogicalClock which, StateFile *file, ClockPosition at)
{
	file->clock_horizons[which] = logical_next_horizon(which, at);
	if (which == LOGICAL_HYBRID)
		clock_history_note(&file->clock, hlc_to_ms(at.physical));
	state_file_write(file);
}

/*
 * Moves the horizon if it is still due.  The caller holds the file lock.  It
 * reads the last value again under that lock: one from before a reset would put
 * the horizon back in the future.
 */
static void
move_horizon(LogicalClock which, const ClockEvent *event)
{
	SharedClock *clock = &idgen_shared->clocks[which];
	ClockPosition at =
		position_of(which, logical_next(last_value(which), event), event);

	if (logical_horizon_due(which, pg_atomic_read_u64(&clock->horizon), at))
	{
		StateFile file = read_state_file();

		flush_horizon(which, &file, at);
		pg_atomic_write_u64(&clock->horizon, file.clock_horizons[which]);
	}
}

/*
 * The same for an event from before the caller took the file lock, which we
 * release.  Returns false, and moves nothing, if the event's time is outdated.
 */
static pg_noinline bool
move_horizon_and_unlock(LogicalClock which, const ClockEvent *event)
{
	bool is_current =
		which != LOGICAL_HYBRID ||
		!hlc_is_outdated(event->physical, hlc_of_ms(clock_wall_ms()));

	if (is_current)
		move_horizon(which, event);
	shared_unlock_file();
	return is_current;
}

static void
check_not_at_end(LogicalClock which, uint64 value)
{
	if (value >= LOGICAL_END)
		ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
				errmsg("the logical clock has reached the end of bigint"),
				which == LOGICAL_HYBRID
					? errhint("Correct the server's clock, and call "
							  "idgen_reset_hlc().")
					: errhint("A layout with fewer machine bits leaves more "
							  "for the counter."));
}

/*
 * For a value that has reached the horizon.  Returns whether the caller may try
 * again with the same event.
 */
static pg_noinline bool
wait_for_horizon(LogicalClock which, const ClockEvent *event, uint64 value)
{
	bool is_current;

	check_not_at_end(which, value);
	shared_lock_file();
	is_current = move_horizon_and_unlock(which, event);
	CHECK_FOR_INTERRUPTS();
	return is_current;
}

/*
 * Issues the clock's next value.  A retry keeps the event's time as it was
 * first read.  Otherwise a flush that took longer than the horizon's lead would
 * find the time past the new horizon again, and again.
 *
 * The hybrid clock gives 0 if that time is outdated.  The caller must then
 * start over, as it has also judged the event's "seen" by that time.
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
		{
			if (!wait_for_horizon(which, event, next))
				return 0;
		}
		else if (pg_atomic_compare_exchange_u64(&clock->last, &last, next))
			break;
	}

	/* Flush ahead of need, unless another backend is writing the file. */
	if (unlikely(logical_horizon_due(which, horizon,
									 position_of(which, next, event))) &&
		LWLockConditionalAcquire(&idgen_shared->file_lock, LW_EXCLUSIVE))
		(void) move_horizon_and_unlock(
			which, &(ClockEvent){.physical = event->physical});
	return next;
}

/* During a return to the clock, the shared horizon is zero for a moment. */
static uint64
own_horizon(LogicalClock which)
{
	return Max(pg_atomic_read_u64(&idgen_shared->clocks[which].horizon),
			   last_value(which) + 1);
}

static uint64
hybrid_horizon(void)
{
	return own_horizon(LOGICAL_HYBRID);
}

static uint64
lamport_horizon(void)
{
	return own_horizon(LOGICAL_LAMPORT);
}

/*
 * Brings the hybrid clock back to the present.  The caller holds the file lock.
 *
 * The shared horizon goes to zero first.  That sends other backends to wait for
 * the file lock, and lets state_file_write(), which never writes less than the
 * shared horizon, store a lower one.  A backend that has already read the old
 * horizon either swaps before we replace the last value, or fails to swap.  If
 * the write fails, the last value is unchanged, and the next call flushes a
 * horizon above it.
 */
static void
return_to_clock(StateFile *file, uint64 now)
{
	SharedClock *clock = &idgen_shared->clocks[LOGICAL_HYBRID];

	pg_atomic_write_u64(&clock->horizon, 0);
	flush_horizon(LOGICAL_HYBRID, file,
				  (ClockPosition){.value = now, .physical = now});
	(void) pg_atomic_exchange_u64(&clock->last, now);
	pg_atomic_write_u64(&clock->horizon, file->clock_horizons[LOGICAL_HYBRID]);
}

/* Reads the time second, or a value issued in between would seem ahead. */
static int64
read_last_ms_and_time(int64 *now_ms)
{
	uint64 last = last_value(LOGICAL_HYBRID);

	pg_memory_barrier();
	*now_ms = clock_wall_ms();
	return hlc_to_ms(last);
}

/* The day's rule, which needs the state file. */
static pg_noinline void
consider_return(int64 now_ms)
{
	static int64 declined_ms;
	StateFile file;
	int64 last_ms;
	bool has_come_back;

	if (llabs(now_ms - declined_ms) < RECONSIDER_AFTER_MS)
		return;

	shared_lock_file();
	file = read_state_file();
	last_ms = read_last_ms_and_time(&now_ms);
	has_come_back = clock_history_shows_leap(&file.clock, last_ms, now_ms);
	if (has_come_back)
		return_to_clock(&file, hlc_of_ms(now_ms));
	else if (is_far_ahead(last_ms, now_ms))
		declined_ms = now_ms;
	shared_unlock_file();

	if (has_come_back)
		ereport(LOG, errmsg("idgen's hybrid clock returns to the clock's time"),
				errdetail("Its last value carries %s.",
						  unix_ms_to_cstring(last_ms)),
				errhidestmt(true));
}

/*
 * Raises the hybrid clock to a horizon that the database has inherited, if the
 * day's rule allows.  It decides under the file lock, because a return or a
 * reset in between could give up that very horizon.
 */
static pg_noinline void
follow_inherited(uint64 inherited)
{
	SharedClock *clock = &idgen_shared->clocks[LOGICAL_HYBRID];
	InheritedHorizon horizon = record_describe(COUNTER_HYBRID, inherited);
	ClockHistory history;
	int64 last_ms;
	int64 now_ms;

	shared_lock_file();
	history = state_file_peek(&(Layout){0}).clock;
	last_ms = read_last_ms_and_time(&now_ms);
	if (clock_history_follows(&history, horizon, last_ms, now_ms))
	{
		ClockEvent event = {.seen = inherited, .physical = hlc_of_ms(now_ms)};
		uint64 last = last_value(LOGICAL_HYBRID);

		check_not_at_end(LOGICAL_HYBRID, logical_next(last, &event));
		move_horizon(LOGICAL_HYBRID, &event);
		while (last < inherited &&
			   !pg_atomic_compare_exchange_u64(&clock->last, &last, inherited))
			continue;
	}
	shared_unlock_file();
}

/* Puts the hybrid clock where this transaction's values must start from. */
static inline void
prepare_hybrid_clock(void)
{
	uint64 inherited;

	if (unlikely(!has_started[LOGICAL_HYBRID]))
		start(LOGICAL_HYBRID);
	inherited = record_inherited(COUNTER_HYBRID);
	if (unlikely(inherited > last_value(LOGICAL_HYBRID)))
		follow_inherited(inherited);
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

static pg_noinline void
raise_too_far_ahead(uint64 seen, int64 now_ms)
{
	ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
			errmsg("hybrid timestamp %llu is too far ahead of the clock",
				   (unsigned long long) seen),
			errdetail("It carries %s, which is %lld ms from now. "
					  "idgen.hlc_max_offset is %d ms.",
					  unix_ms_to_cstring(hlc_to_ms(seen)),
					  (long long) (hlc_to_ms(seen) - now_ms), max_offset_ms),
			errhint("Compare this server's clock with the sender's. If the "
					"sender's has leapt forward and come back, call "
					"idgen_reset_hlc() there."));
}

/*
 * Rows keep the values that they got during a leap.  To refuse those would stop
 * every update of such a row, and to follow them would undo the return.  So
 * hlc_next() answers one by itself, and leaves the clock and the record alone.
 */
static pg_noinline bool
is_from_own_leap(uint64 seen, int64 now_ms)
{
	StateFile file = read_state_file();

	return seen < LOGICAL_END &&
		   clock_history_has_left(&file.clock, hlc_to_ms(seen), now_ms);
}

SQL_FUNCTION(hlc_next);
Datum
hlc_next(PG_FUNCTION_ARGS)
{
	uint64 seen = timestamp_argument(fcinfo);
	uint64 next = 0;
	int64 waited_us = 0;

	prepare_hybrid_clock();

	/*
	 * A "seen" that the clock has passed needs no check, and is left out of the
	 * event.  If a reset then sets the clock back, that value cannot undo the
	 * reset unchecked: the result is too low, and we go round again.  The
	 * same happens if advance() finds the time outdated.
	 */
	do
	{
		int64 now_ms = clock_wall_ms();
		int64 ahead_ms = hlc_to_ms(seen) - now_ms;
		int64 wait_ms = ahead_ms - hlc_reach_ms(max_offset_ms);
		ClockEvent event = {.physical = hlc_of_ms(now_ms)};

		if (unlikely(
				is_far_ahead(hlc_to_ms(last_value(LOGICAL_HYBRID)), now_ms)))
			consider_return(now_ms);
		if (seen > last_value(LOGICAL_HYBRID))
			event.seen = seen;
		if (unlikely(event.seen > event.physical && ahead_ms > max_offset_ms))
		{
			if (is_from_own_leap(seen, now_ms))
				PG_RETURN_INT64((int64) seen + 1);
			raise_too_far_ahead(seen, now_ms);
		}

		/* The wait has an end even if the time stands still. */
		if (unlikely(event.seen > event.physical && wait_ms > 0) &&
			waited_us / 1000 < max_offset_ms)
			waited_us += sleep_and_check(wait_ms * 1000);
		else
			next = advance(LOGICAL_HYBRID, &event);
	} while (unlikely(next <= seen));

	record_cover(COUNTER_HYBRID, next, hybrid_horizon);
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

/* Waits until the value is within the Lamport clock's reach, or for so long. */
static void
await_reach(uint64 value, int64 left_us)
{
	for (;;)
	{
		known_reach = lamport_reach(clock_wall_ms());
		if (value <= known_reach || left_us <= 0)
			return;
		left_us -=
			sleep_and_check(Min(lamport_rise_us(value - known_reach), left_us));
	}
}

/*
 * Each of a series of jumps can need a new horizon, and would keep the file
 * lock from the Snowflakes.  So such jumps all wait for the next of a few
 * moments in each second, when the flush for a high one serves the lower ones.
 */
static void
await_turn_to_flush(void)
{
	int64 left_us = JUMP_INTERVAL_US - clock_monotonic_us() % JUMP_INTERVAL_US;

	while (left_us > 0)
		left_us -= sleep_and_check(left_us);
}

/* Returns once a caller may move the Lamport clock up to this value. */
static pg_noinline void
await_lamport_jump(uint64 seen)
{
	SharedClock *clock = &idgen_shared->clocks[LOGICAL_LAMPORT];

	check_lamport_limit(seen);
	await_reach(seen, LAMPORT_MARGIN_MS * INT64CONST(1000));
	if (logical_horizon_due(LOGICAL_LAMPORT,
							pg_atomic_read_u64(&clock->horizon),
							position_of(LOGICAL_LAMPORT, seen, NULL)))
		await_turn_to_flush();
}

/*
 * Calls at full speed are faster than the reach rises, so from there they would
 * carry the clock past the limit.  A backend that finds the clock beyond its
 * reach therefore waits after each stride.  The time in which the reach covers
 * a stride of every backend is enough, even if the clock has stepped back.
 */
static inline void
keep_lamport_pace(int machine_bits)
{
	static uint64 stride_left;
	uint64 step = UINT64CONST(1) << machine_bits;

	if (unlikely(stride_left < step))
	{
		uint64 stride = Max(LAMPORT_STRIDE, step);

		await_reach(last_value(LOGICAL_LAMPORT),
					lamport_rise_us(stride * (uint64) MaxBackends));
		stride_left = stride;
	}
	stride_left -= step;
}

SQL_FUNCTION(lamport_next);
Datum
lamport_next(PG_FUNCTION_ARGS)
{
	uint64 seen = timestamp_argument(fcinfo);
	uint64 untrusted;
	uint64 inherited;
	uint64 next;

	session_check_if_stale();
	if (unlikely(!has_started[LOGICAL_LAMPORT]))
		start(LOGICAL_LAMPORT);
	keep_lamport_pace(last_check.layout.machine_bits);

	/*
	 * A horizon that the database's owner may have set counts as a "seen".  To
	 * refuse an absurd one would stop the database, so that is ignored.
	 */
	untrusted = record_untrusted(COUNTER_LAMPORT);
	if (unlikely(untrusted > seen) &&
		untrusted <= lamport_seen_limit(clock_wall_ms()))
		seen = untrusted;

	/* A "seen" that the clock has passed moves nothing, and needs no check. */
	if (seen > last_value(LOGICAL_LAMPORT))
		await_lamport_jump(seen);

	/*
	 * Follow an inherited horizon, unless it is above the highest limit that
	 * there will ever be.  No Lamport clock can have left such a one.
	 */
	inherited = record_inherited(COUNTER_LAMPORT);
	if (unlikely(inherited > seen) &&
		inherited <= lamport_seen_limit(FOREVER_MS))
		seen = inherited;

	/* The machine ID may have changed during a wait. */
	session_check_if_stale();
	next = advance(LOGICAL_LAMPORT,
				   &(ClockEvent){.seen = seen,
								 .machine_bits = last_check.layout.machine_bits,
								 .machine_id = last_check.machine_id});
	record_cover(COUNTER_LAMPORT, next, lamport_horizon);
	PG_RETURN_INT64((int64) next);
}

/*
 * The databases' records still have the old horizon.  The file notes that it
 * has been given up, or the clock would inherit it again after a restart.
 */
SQL_FUNCTION(idgen_reset_hlc);
Datum
idgen_reset_hlc(PG_FUNCTION_ARGS)
{
	int64 last_ms;
	int64 now_ms;

	refuse_if_read_only_primary("idgen_reset_hlc()");
	prepare_hybrid_clock();

	shared_lock_file();
	last_ms = read_last_ms_and_time(&now_ms);
	if (last_ms > now_ms)
	{
		StateFile file = read_state_file();

		file.clock.given_up_ms =
			Max(file.clock.given_up_ms, last_ms + HORIZON_DISTANCE_MS);
		return_to_clock(&file, hlc_of_ms(now_ms));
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
