/*
 * uuid.c
 *	  The SQL functions that make and read UUIDs and ULIDs.  They touch one word
 *	  of shared memory, the last stamp.  None needs a machine ID or writes to
 *	  disk, so they work on a standby too.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "formats/stamp.h"
#include "snowflake/shared.h"
#include "util/clock.h"
#include "util/random.h"

typedef void (*StampWriter)(uint64_t stamp, uint64_t random, uint8_t *id);

SQL_FUNCTION(uuid_v4_opaque);
Datum
uuid_v4_opaque(PG_FUNCTION_ARGS)
{
	pg_uuid_t *uuid = palloc(sizeof(pg_uuid_t));

	random_fill(uuid->data, UUID_LEN);

	/* The version and the variant: RFC 9562, section 5.4. */
	uuid->data[6] = (uuid->data[6] & 0x0f) | 0x40;
	uuid->data[8] = (uuid->data[8] & 0x3f) | 0x80;
	PG_RETURN_UUID_P(uuid);
}

static pg_noinline void
warn_of_lost_order(uint64 last)
{
	ereport(
		WARNING, errmsg("new UUIDs and ULIDs sort before earlier ones"),
		errdetail("The clock is more than a day behind the last of them, "
				  "which carries %s.",
				  unix_ms_to_cstring((int64) (last >> STAMP_FRACTION_BITS))),
		errhint("They are still unique. Check that the clock is now right."));
}

/*
 * Returns the server's next stamp.  A compare-and-swap on the last one orders
 * the version 7 UUIDs and ULIDs of all sessions, without a lock.
 */
static uint64
ordered_stamp_next(void)
{
	uint64 now = stamp_of_clock(clock_wall_us());
	uint64 last;
	uint64 next;

	if (unlikely(idgen_shared == NULL))
		shared_attach();

	last = pg_atomic_read_u64(&idgen_shared->last_stamp);
	do
	{
		/*
		 * The clock may have leapt forward since we read it, and another
		 * backend stamped the new time.  Read it again before giving up the
		 * order.
		 */
		if (unlikely(stamp_is_far_ahead(last, now)))
			now = stamp_of_clock(clock_wall_us());
		next = stamp_next(last, now);
	} while (!pg_atomic_compare_exchange_u64(&idgen_shared->last_stamp, &last,
											 next));

	if (unlikely(next < last))
		warn_of_lost_order(last);
	return next;
}

static inline Datum
make_id(StampWriter write, uint64 stamp)
{
	pg_uuid_t *id = palloc(sizeof(pg_uuid_t));
	uint64 random;

	random_fill(&random, sizeof(random));
	write(stamp, random, id->data);
	PG_RETURN_UUID_P(id);
}

/*
 * The stamp for a given time.  Old rows often share a time, so the fraction of
 * the millisecond is random, which makes a repeat less likely.
 */
static uint64
stamp_at(TimestampTz at)
{
	int64 unix_ms = timestamptz_to_unix_ms(at);
	uint16 fraction;

	if (unix_ms < 0 || unix_ms > STAMP_MAX_MS)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("time %s is out of range for a UUID or ULID",
					   timestamptz_to_str(at)),
				errdetail("They hold times from 1970 to August 10889."),
				errhint("For an earlier time, pass greatest(time, 'epoch')."));
	random_fill(&fraction, sizeof(fraction));
	return stamp_of(unix_ms, fraction);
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
