/*
 * uuid.c
 *	  The SQL functions that make and read UUIDs and ULIDs.  They touch one word
 *	  of shared memory, the last stamp, and its horizon in the database's
 *	  record.  None needs a machine ID or a flush, and they work on a standby.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "formats/formats.h"
#include "formats/stamp.h"
#include "snowflake/record.h"
#include "snowflake/shared.h"
#include "util/clock.h"
#include "util/random.h"

/* A reading of the clock that is this far above the last stamp is checked. */
#define LONG_JUMP (UINT64CONST(1000) << STAMP_FRACTION_BITS)

SQL_FUNCTION(uuid_v4_opaque);
Datum
uuid_v4_opaque(PG_FUNCTION_ARGS)
{
	pg_uuid_t *uuid = palloc(sizeof(pg_uuid_t));

	random_fill(uuid->data, UUID_LEN);
	uuid_mark_opaque(uuid->data);
	PG_RETURN_UUID_P(uuid);
}

StaticAssertDecl(STAMP_FRACTION_BITS == RECORD_LOW_BITS,
				 "a stamp must be a time as the record has them");

/*
 * The clock's stamp, for a caller that has just read the last stamp.  If a swap
 * then finds that unchanged, the stamps have not returned since this reading.
 */
static pg_noinline uint64
read_clock_again(void)
{
	pg_memory_barrier();
	return stamp_of_clock(clock_wall_us());
}

/*
 * Stamps that are over a day ahead return to the clock, unless that is plainly
 * the wrong one.  Unlike the hybrid clock they ask for no sign of a leap: they
 * never write the state file, so it may have none.
 */
static pg_noinline void
consider_return(uint64 last, int64 now_ms)
{
	static int64 declined_ms;
	uint64 now;

	if (llabs(now_ms - declined_ms) < RECONSIDER_AFTER_MS)
		return;
	if (record_should_follow(COUNTER_STAMP, last, 0))
	{
		declined_ms = now_ms;
		return;
	}

	/* Read the clock again, as another backend may have seen it leap since. */
	do
	{
		now = read_clock_again();
		if (!is_far_ahead(record_value_to_ms(last), record_value_to_ms(now)))
			return;
	} while (
		!pg_atomic_compare_exchange_u64(&idgen_shared->last_stamp, &last, now));

	ereport(
		WARNING, errmsg("new UUIDs and ULIDs sort before earlier ones"),
		errdetail("The clock is more than a day behind the last of them, "
				  "which carries %s.",
				  unix_ms_to_cstring(record_value_to_ms(last))),
		errhint("They are still unique. Check that the clock is now right."));
}

/*
 * Raises the last stamp to a horizon that the database has inherited, if the
 * day's rule allows.  A return from a leap can leave that horizon far ahead,
 * and the rule must then be asked again.  To ask at each turn would take so
 * long that the swap might never succeed on a busy server.
 */
static pg_noinline void
follow_inherited(uint64 inherited)
{
	uint64 last = pg_atomic_read_u64(&idgen_shared->last_stamp);
	bool has_asked = false;
	bool was_far = false;

	while (last < inherited)
	{
		uint64 now = read_clock_again();
		bool is_far = is_far_ahead(record_value_to_ms(inherited),
								   record_value_to_ms(Max(last, now)));

		if ((!has_asked || is_far != was_far) &&
			!record_should_follow(COUNTER_STAMP, inherited, last))
			return;
		has_asked = true;
		was_far = is_far;
		if (pg_atomic_compare_exchange_u64(&idgen_shared->last_stamp, &last,
										   inherited))
			return;
	}
}

/*
 * A compare-and-swap on the last stamp orders the version 7 UUIDs and ULIDs of
 * all sessions, without a lock.
 *
 * If this backend was held up, "now" can be from a leap that the stamps have
 * since returned from.  So a long jump takes a new reading.  A busy server
 * makes no long jumps, and reads the clock once.
 */
static inline uint64
advance_to(uint64 now)
{
	uint64 last = pg_atomic_read_u64(&idgen_shared->last_stamp);
	uint64 next;

	do
	{
		if (unlikely(now > last + LONG_JUMP))
			now = read_clock_again();
		next = stamp_next(last, now);
	} while (!pg_atomic_compare_exchange_u64(&idgen_shared->last_stamp, &last,
											 next));
	return next;
}

static uint64
own_horizon(void)
{
	int64 last_ms =
		record_value_to_ms(pg_atomic_read_u64(&idgen_shared->last_stamp));

	return record_value_of_ms(last_ms + horizon_room(HORIZON_DISTANCE_MS,
													 last_ms - clock_wall_ms(),
													 0));
}

static pg_attribute_always_inline uint64
ordered_stamp_next(void)
{
	uint64 now = stamp_of_clock(clock_recent_us());
	uint64 inherited;
	uint64 last;
	uint64 next;

	if (unlikely(idgen_shared == NULL))
		shared_attach();
	inherited = record_inherited(COUNTER_STAMP);
	last = pg_atomic_read_u64(&idgen_shared->last_stamp);

	if (unlikely(
			is_far_ahead(record_value_to_ms(last), record_value_to_ms(now))))
		consider_return(last, record_value_to_ms(now));
	if (unlikely(inherited != 0))
		follow_inherited(inherited);

	next = advance_to(now);
	record_cover(COUNTER_STAMP, next, own_horizon);
	return next;
}

static inline void
fill_id(StampWriter write, uint64 stamp, uint8 id[UUID_LEN])
{
	uint64 random;

	random_fill(&random, sizeof(random));
	write(stamp, random, id);
}

static inline Datum
make_id(StampWriter write, uint64 stamp)
{
	pg_uuid_t *id = palloc(sizeof(pg_uuid_t));

	fill_id(write, stamp, id->data);
	PG_RETURN_UUID_P(id);
}

/*
 * The stamp for a given time.  Old rows often share a time, so the bits below
 * the microsecond are random, which makes a repeat less likely.
 */
static uint64
stamp_at(TimestampTz at)
{
	int64 unix_ms = timestamptz_to_unix_ms(at);
	uint8 random;

	if (unix_ms < 0 || unix_ms > STAMP_MAX_MS)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("time %s is out of range for a UUID or ULID",
					   timestamptz_to_str(at)),
				errdetail("They hold times from 1970 to August 10889."),
				errhint("For an earlier time, pass greatest(time, 'epoch')."));
	random_fill(&random, sizeof(random));
	return stamp_within_microsecond(at - SetEpochTimestamp(), random);
}

/*
 * The lowest ID of a time's millisecond.  A time out of range gives the lowest
 * or the highest ID, so that a range in a query can have an open end.
 */
static Datum
floor_at(StampWriter write, TimestampTz at)
{
	pg_uuid_t *id = palloc(sizeof(pg_uuid_t));
	int64 unix_ms = timestamptz_to_unix_ms(at);

	if (unix_ms > STAMP_MAX_MS)
		memset(id->data, 0xff, UUID_LEN);
	else
		write(stamp_of(Max(unix_ms, 0), 0), 0, id->data);
	PG_RETURN_UUID_P(id);
}

void
uuid_v7_fill(uint8 id[UUID_LEN])
{
	fill_id(stamp_write_uuid, ordered_stamp_next(), id);
}

SQL_FUNCTION(uuid_v7_next);
Datum
uuid_v7_next(PG_FUNCTION_ARGS)
{
	return make_id(stamp_write_uuid, ordered_stamp_next());
}

SQL_FUNCTION(uuid_v7_at);
Datum
uuid_v7_at(PG_FUNCTION_ARGS)
{
	return make_id(stamp_write_uuid, stamp_at(PG_GETARG_TIMESTAMPTZ(0)));
}

SQL_FUNCTION(uuid_v7_floor);
Datum
uuid_v7_floor(PG_FUNCTION_ARGS)
{
	return floor_at(stamp_write_uuid, PG_GETARG_TIMESTAMPTZ(0));
}

SQL_FUNCTION(uuid_v7_time);
Datum
uuid_v7_time(PG_FUNCTION_ARGS)
{
	const pg_uuid_t *uuid = PG_GETARG_UUID_P(0);

	if (!stamp_is_in_uuid(uuid->data))
		PG_RETURN_NULL();
	return unix_ms_to_datum(stamp_read_ms(uuid->data));
}

SQL_FUNCTION(ulid_next);
Datum
ulid_next(PG_FUNCTION_ARGS)
{
	return make_id(stamp_write_ulid, ordered_stamp_next());
}

SQL_FUNCTION(ulid_at);
Datum
ulid_at(PG_FUNCTION_ARGS)
{
	return make_id(stamp_write_ulid, stamp_at(PG_GETARG_TIMESTAMPTZ(0)));
}

SQL_FUNCTION(ulid_floor);
Datum
ulid_floor(PG_FUNCTION_ARGS)
{
	return floor_at(stamp_write_ulid, PG_GETARG_TIMESTAMPTZ(0));
}

SQL_FUNCTION(ulid_time);
Datum
ulid_time(PG_FUNCTION_ARGS)
{
	return unix_ms_to_datum(stamp_read_ms(PG_GETARG_UUID_P(0)->data));
}
