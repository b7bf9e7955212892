/*
 * locks.c
 *	  An application takes its locks in any order, so no order of ours is safe.
 *	  We wait at length only while we hold nothing.  For the other locks we give
 *	  up long before a deadlock check could pick a victim, and begin again with
 *	  the one that was busy.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/lsyscache.h"

#include "adopt/locks.h"
#include "base/clock.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "base/user_table.h"

#define MAX_ROUNDS 200

typedef struct Round
{
	List *relations;
	int held; /* how many, from the first */
} Round;

static int64
patience_us(void)
{
	return Min(DeadlockTimeout, 1000) * INT64CONST(1000) / 20;
}

static void
lock_by(Oid relation, int64 deadline_us)
{
	int64 left_ms = (deadline_us - clock_monotonic_us()) / 1000;
	int level = NewGUCNestLevel();

	set_for_nest_level("lock_timeout", psprintf("%d", (int) Max(left_ms, 1)));
	LockRelationOid(relation, AccessExclusiveLock);

	/* The timer can go off just as the lock is granted. */
	CHECK_FOR_INTERRUPTS();
	AtEOXact_GUC(true, level);
}

static void
run_round(void *argument)
{
	Round *round = argument;
	int64 deadline_us;

	LockRelationOid(linitial_oid(round->relations), AccessExclusiveLock);
	deadline_us = clock_monotonic_us() + patience_us();
	for (round->held = 1; round->held < list_length(round->relations);
		 round->held++)
		lock_by(list_nth_oid(round->relations, round->held), deadline_us);
}

/* We never got its lock, so it may be gone. */
static const char *
name_of_busy(Oid relation)
{
	return get_rel_name(relation) != NULL ? user_table_name(relation)
										  : "a dropped relation";
}

void
lock_together(const List *relations)
{
	List *order = list_copy(relations);
	int64 start_us = clock_monotonic_us();

	for (int rounds = 1;; rounds++)
	{
		Round round = {order, 0};
		ErrorData *error = subtransaction_try(run_round, &round);
		Oid busy;

		if (error == NULL)
			return;
		if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
			ReThrowError(error);

		busy = list_nth_oid(order, round.held);
		if (round.held == 0 || rounds == MAX_ROUNDS ||
			(LockTimeout > 0 &&
			 (clock_monotonic_us() - start_us) / 1000 >= LockTimeout))
			ereport(
				ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("could not lock all that the adoption changes"),
				errdetail("Other sessions kept %s busy.", name_of_busy(busy)),
				errhint("Try again at a quieter time, or with a longer "
						"lock_timeout."));
		order = lcons_oid(busy, list_delete_oid(order, busy));

		/* Let those that queued behind us get their work done. */
		(void) clock_sleep(patience_us());
		CHECK_FOR_INTERRUPTS();
	}
}
