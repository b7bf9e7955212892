/*
 * watermark.c
 *	  snowflake_watermark(): the ID up to which a statement sees every row that
 *	  will ever commit.  Start reading at compute_answer().
 *
 * No later ID is at or below the generator's position, and no open transaction
 * has one below its bound (snowflake/bounds.h).  The lower of the two is the
 * watermark for a snapshot that is taken afterwards.  Ours was taken before,
 * which results.c makes up for.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "snowflake/bounds.h"
#include "snowflake/record.h"
#include "snowflake/session.h"
#include "snowflake/snowflake.h"
#include "util/clock.h"
#include "util/errors.h"
#include "watermark/results.h"
#include "watermark/watermark.h"

/* How far the IDs of this database have got. */
typedef struct Progress
{
	int64 passed;  /* every later ID is greater */
	int64 issuing; /* an ID that is drawn now is not less */

	/*
	 * Earlier results count only in their own era, as IDs can be lower in the
	 * next.  It changes with the generation, and when an inherited horizon
	 * appears, changes or is overwritten.
	 */
	uint64 era;
} Progress;

/* Tells one statement's snapshot from the others of its transaction. */
typedef struct SnapshotKey
{
	uint64 command; /* as wide as the rest, so that there is no padding */
	Moment moment;
} SnapshotKey;

typedef struct Answer
{
	SnapshotKey key;
	int64 watermark;
	int64 issuing;
} Answer;

/* The answers that this transaction has been given, or NULL. */
static HTAB *answers;

static void
on_transaction_event(XactEvent event, void *arg)
{
	answers = NULL;
}

void
watermark_init(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
}

/*
 * Until a database's first ID after a start, a promotion or a restore, the
 * generator may know nothing of its rows.  They are below the horizon in its
 * record, and that ID will be above the clock.  So if the clock is past the
 * horizon, the horizon divides the two.  Otherwise it depends on the choice of
 * a machine ID, which we rehearse.
 *
 * If that ID would have to wait for idgen's tables, or would be refused, the
 * database is issuing nothing, and so no last_seen is too high yet.
 */
static Progress
progress_before_first_id(int64 horizon_ms, int64 now_ms)
{
	Progress progress = {.passed = NO_ID, .issuing = PG_INT64_MAX};
	const Layout *layout;
	int64 below_horizon;

	if (!claim_table_try_lock())
		return progress;

	layout = server_layout();
	below_horizon = layout_floor(layout, horizon_ms) - 1;
	progress.passed = Min(below_horizon, layout_floor(layout, now_ms) - 1);
	if (horizon_ms > now_ms)
	{
		SharedState state;
		FirstCall call = session_dry_run(&state, true);
		int64 rehearsed;

		if (!choice_succeeded(&call.choice))
			return progress;
		rehearsed = generator_passed_id(&call.generator);
		progress.passed = Max(progress.passed, Min(rehearsed, below_horizon));
	}
	progress.issuing = progress.passed;
	return progress;
}

static Progress
read_progress(void)
{
	int64 now_ms = clock_wall_ms();
	SharedState state;
	uint64 generation = shared_snapshot(&state);
	bool has_started = layout_is_valid(&state.generator.layout);
	const Layout *layout =
		has_started ? &state.generator.layout : &state.settings.layout;
	bool has_our_tag;
	uint64 horizon = record_peek(COUNTER_SNOWFLAKE, &has_our_tag);
	Progress progress = {.passed = NO_ID, .issuing = NO_ID};

	/*
	 * Another counter may have drawn our tag, and an old horizon can match it
	 * by chance.  So ignore the tag until the generator has started.
	 */
	if (has_started && has_our_tag)
		horizon = 0;
	if (horizon != 0)
		progress =
			progress_before_first_id(record_value_to_ms(horizon), now_ms);
	if (has_started)
		progress.passed =
			Max(progress.passed, generator_passed_id(&state.generator));

	progress.issuing = Max(progress.issuing, progress.passed);
	progress.issuing = Max(progress.issuing, layout_floor(layout, now_ms));
	progress.era = generation + horizon;
	return progress;
}

static Answer
compute_answer(SnapshotKey key)
{
	/* In this order, or an ID could be drawn unseen between the two. */
	Progress progress = read_progress();
	int64 bound = bounds_lowest().id;
	int64 latest = Min(progress.passed, bound - 1);

	return (Answer){.key = key,
					.watermark =
						results_exchange(latest, progress.era, key.moment),
					.issuing = progress.issuing};
}

static Snapshot
snapshot_of_statement(void)
{
	PreventCommandIfParallelMode("snowflake_watermark()");
	if (!ActiveSnapshotSet())
		elog(ERROR, "no active snapshot set");

	if (GetActiveSnapshot()->takenDuringRecovery)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("cannot tell the watermark during recovery"),
				errdetail("A standby does not know which transactions have "
						  "drawn IDs on its primary."),
				errhint("Poll the primary. If this server has been promoted, "
						"begin a new transaction."));
	return GetActiveSnapshot();
}

/*
 * A statement calls us for each partition, or for each row of a sequential
 * scan.  If the watermark rose in between, it could return a row and leave out
 * an earlier one.  So each snapshot gets one answer.
 *
 * The next statement must get a new one even if its snapshot sees the same,
 * because a transaction that has written nothing ends without a trace in
 * snapshots.  Marking the command ID as used gives that statement another.
 */
static Answer *
answer_for_statement(void)
{
	Snapshot snapshot = snapshot_of_statement();
	SnapshotKey key = {.moment = moment_of(snapshot)};
	Answer *answer;

	if (!IsolationUsesXactSnapshot())
	{
		key.command = snapshot->curcid;
		(void) GetCurrentCommandId(true);
	}

	if (answers == NULL)
		answers = hash_create("idgen watermarks", 4,
							  &(HASHCTL){.keysize = sizeof(SnapshotKey),
										 .entrysize = sizeof(Answer),
										 .hcxt = TopTransactionContext},
							  HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);

	answer = hash_search(answers, &key, HASH_FIND, NULL);
	if (answer == NULL)
	{
		Answer computed = compute_answer(key);

		answer = hash_search(answers, &key, HASH_ENTER, NULL);
		*answer = computed;
	}
	return answer;
}

static void
check_last_seen(Answer *answer, int64 last_seen)
{
	/* The server may have caught up since the answer was computed. */
	if (last_seen > answer->issuing)
		answer->issuing = read_progress().issuing;

	if (last_seen > answer->issuing)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("last seen ID %lld is above the IDs that this server is "
					   "issuing",
					   (long long) last_seen),
				errdetail("They have reached %lld, so a poll would miss new "
						  "rows. The server may have returned from a leap of "
						  "the clock, or lost IDs in a failover or a restore.",
						  (long long) answer->issuing),
				errhint("Poll again from an ID that was drawn before that, and "
						"skip the rows that you have."));
}

SQL_FUNCTION(snowflake_watermark);
Datum
snowflake_watermark(PG_FUNCTION_ARGS)
{
	Answer *answer = answer_for_statement();

	if (PG_NARGS() > 0)
		check_last_seen(answer, PG_GETARG_INT64(0));
	PG_RETURN_INT64(answer->watermark);
}

/*
 * A scan tests its cheapest condition first, and skips the others if that
 * fails.  Once IDs have fallen below last_seen, "id > last_seen" fails for
 * every row, so the error above would never come.  A cost just below zero puts
 * the comparison with us ahead of any other comparison.
 */
SQL_FUNCTION(snowflake_watermark_support);
Datum
snowflake_watermark_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestCost))
		PG_RETURN_POINTER(NULL);

	((SupportRequestCost *) request)->startup = 0;
	((SupportRequestCost *) request)->per_tuple = -cpu_operator_cost / 100;
	PG_RETURN_POINTER(request);
}
