/*
 * results.c
 *	  Keeps each database's earlier watermarks in shared memory.
 *
 * A statement takes its snapshot before it calls us.  A transaction that
 * commits in between is not visible to it, and no longer has a bound.  So a new
 * watermark is good for the caller only if no transaction has ended since its
 * snapshot.  Otherwise the caller gets one that was computed before its
 * snapshot, and leaves the new one for the next poll.  That may come through
 * another connection, which is why the results are shared.
 *
 * A lower watermark is never wrong, so forgetting a result only delays rows.
 */
#include "postgres.h"

#include "compat.h"

#include "port/pg_bitutils.h"

#include "snowflake/layout.h"
#include "util/named_memory.h"
#include "watermark/results.h"

#define RESULTS_NAME "idgen_watermarks"

/* Beyond that, a new database replaces the one that was added first. */
#define MAX_DATABASES 1024

#define RECENT_COUNT 16
#define OLDER_COUNT	 16

typedef struct Result
{
	int64 watermark;
	Moment since;
	uint64 era;
} Result;

/*
 * The first results are the most recent ones.  Each of the others is replaced
 * half as often as the one before it, so that a snapshot of any age finds a
 * result that is not much older.
 */
typedef struct History
{
	uint32 saved;
	Result results[RECENT_COUNT + OLDER_COUNT];
} History;

typedef struct Histories
{
	LWLock lock; /* protects all, and no other lock is taken under it */
	uint64 added;
	Oid databases[MAX_DATABASES];
	History items[MAX_DATABASES];
} Histories;

static Histories *histories;

/*
 * Other sessions can push ours out of the history between our next snapshot and
 * our next call.
 */
static Result own_last_result;

static void
initialize(void *memory)
{
	LWLockInitialize(&((Histories *) memory)->lock,
					 compat_new_tranche(RESULTS_NAME));
}

static void
attach(void)
{
	if (histories != NULL)
		return;
	histories =
		named_memory_find_large(RESULTS_NAME, sizeof(Histories), initialize);
	compat_register_tranche(&histories->lock, RESULTS_NAME);
}

/* The result's watermark if it holds at this moment, or else NO_ID. */
static int64
watermark_at(const Result *result, uint64 era, Moment moment)
{
	return result->era == era && moment_has_reached(moment, result->since)
			   ? result->watermark
			   : NO_ID;
}

static int64
highest_at(const History *history, uint64 era, Moment moment)
{
	int64 highest = NO_ID;

	for (size_t i = 0; i < lengthof(history->results); i++)
	{
		int64 watermark = watermark_at(&history->results[i], era, moment);

		highest = Max(highest, watermark);
	}
	return highest;
}

static void
save(History *history, const Result *result)
{
	uint32 number = ++history->saved;

	history->results[number % RECENT_COUNT] = *result;
	if (number % RECENT_COUNT == 0)
	{
		int level = pg_rightmost_one_pos32(number / RECENT_COUNT |
										   1 << (OLDER_COUNT - 1));

		history->results[RECENT_COUNT + level] = *result;
	}
}

/* Hold the lock. */
static History *
history_of_database(void)
{
	int index;

	for (index = 0; index < MAX_DATABASES; index++)
	{
		if (histories->databases[index] == MyDatabaseId)
			return &histories->items[index];
	}

	index = (int) (histories->added++ % MAX_DATABASES);
	histories->databases[index] = MyDatabaseId;
	memset(&histories->items[index], 0, sizeof(History));
	return &histories->items[index];
}

int64
results_exchange(int64 watermark, uint64 era, Moment then)
{
	Result result = {.watermark = watermark,
					 .since = moment_of(GetLatestSnapshot()),
					 .era = era};
	int64 own = watermark_at(&own_last_result, era, then);
	int64 known;
	History *history;

	attach();
	LWLockAcquire(&histories->lock, LW_EXCLUSIVE);
	history = history_of_database();

	/*
	 * Never go below an earlier result.  A writer whose swap has failed can
	 * publish a bound that is lower than any ID it will get.
	 */
	known = highest_at(history, era, result.since);
	if (result.watermark > known)
		save(history, &result);
	else
		result.watermark = known;

	known = highest_at(history, era, then);
	LWLockRelease(&histories->lock);

	own_last_result = result;
	return Max(known, own);
}
