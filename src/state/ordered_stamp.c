/*
 * ordered_stamp.c
 *	  Applies the rule in core/stamp.h to one word of shared memory.
 */
#include "postgres.h"

#include "base/clock.h"
#include "core/stamp.h"
#include "state/ordered_stamp.h"
#include "state/shared.h"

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

uint64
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
		/* Our reading may be from before a leap that another has stamped. */
		if (unlikely(stamp_is_stranded(last, now)))
			now = stamp_of_clock(clock_wall_us());
		next = stamp_next(last, now);
	} while (!pg_atomic_compare_exchange_u64(&idgen_shared->last_stamp, &last,
											 next));

	if (unlikely(next < last))
		warn_of_lost_order(last);
	return next;
}
