/*
 * adopt.c
 *	  idgen_adopt(), which makes a column default to snowflake_next().  Takes
 *	  the locks for an adoption, and runs its statements with the caller's
 *	  rights in the caller's transaction.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "commands/defrem.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"

#include "migrate/adopt.h"
#include "migrate/migrate.h"
#include "snowflake/named_layouts.h"
#include "snowflake/snowflake.h"
#include "util/clock.h"
#include "util/sql_function.h"

#define MAX_ROUNDS 200

#define ADOPT_COLUMNS 2

typedef struct Round
{
	List *relations;
	int held; /* how many, from the first */
} Round;

typedef struct PlanArguments
{
	const Target *target;
	Adoption *adoption;
} PlanArguments;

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

/*
 * Takes ACCESS EXCLUSIVE locks on a list of OIDs, or raises an error.
 *
 * An application takes its locks in any order, so no order of ours is safe.
 * We wait at length only while we hold nothing.  For the other locks we give
 * up long before a deadlock check could pick a victim, and begin again with
 * the one that was busy.
 */
static void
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

static Oid
find_successor(const PartitionIndex *old)
{
	Oid root = DatumGetObjectId(
		DirectFunctionCall1(regclassin, CStringGetDatum(old->root)));
	Relation partition = table_open(old->partition, NoLock);
	List *indexes = RelationGetIndexList(partition);
	ListCell *cell;

	table_close(partition, NoLock);
	foreach (cell, indexes)
	{
		if (list_member_oid(get_partition_ancestors(lfirst_oid(cell)), root))
			return lfirst_oid(cell);
	}
	elog(ERROR, "index \"%s\" was not rebuilt", old->name);
}

static char *
rename_index(Oid index, const char *name)
{
	char *statement = psprintf("ALTER INDEX %s RENAME TO %s",
							   user_table_name(index), quote_identifier(name));

	run_sql(statement);
	return statement;
}

/*
 * Gives the indexes of partitions their names back, and returns the statements
 * that it ran.  ALTER TABLE makes a partition's index anew from its parent's,
 * and chooses the name itself.  So these statements alone cannot be planned.
 */
static List *
index_names_restore(const List *indexes)
{
	List *statements = NIL;
	ListCell *cell;

	foreach (cell, indexes)
	{
		const PartitionIndex *old = lfirst(cell);
		Oid index = find_successor(old);
		Oid schema = get_rel_namespace(index);
		Oid namesake = get_relname_relid(old->name, schema);

		if (namesake == index)
			continue;

		/* That is another new index, whose own turn is still to come. */
		if (OidIsValid(namesake))
			statements =
				lappend(statements,
						rename_index(namesake,
									 ChooseRelationName(old->name, NULL, "new",
														schema, true)));
		statements = lappend(statements, rename_index(index, old->name));
	}
	return statements;
}

static void
plan_dry_run(void *argument)
{
	PlanArguments *run = argument;

	run->adoption = adoption_plan(run->target, NULL);
}

/* Returns what an adoption would do, and keeps no lock. */
static Adoption *
adopt_dry_run(const Target *target)
{
	PlanArguments run = {target, NULL};
	ErrorData *refusal = subtransaction_rehearse(plan_dry_run, &run);

	if (refusal != NULL)
		ReThrowError(refusal);
	return run.adoption;
}

/*
 * The dry run tells what to lock, and refuses without holding anyone up.  Only
 * a plan that was made under its own locks can be trusted.
 */
static Adoption *
plan_under_locks(const Target *target)
{
	Adoption *adoption = adopt_dry_run(target);
	List *held = NIL;
	List *wanted;

	while ((wanted = list_difference_oid(adoption->locks, held)) != NIL)
	{
		lock_together(wanted);
		held = list_concat(held, wanted);
		adoption = adoption_plan(target, adoption);
	}
	return adoption;
}

static void
run_stage(const Adoption *adoption, Stage stage)
{
	ListCell *cell;

	foreach (cell, adoption->statements[stage])
		run_sql(lfirst(cell));
}

static void
run_step(void *statement)
{
	run_sql(statement);
}

/* Only trying tells whether a definition works with a bigint. */
static void
create_dependents(const Adoption *adoption, const Target *target)
{
	List *obstacles = NIL;
	ListCell *statement;
	ListCell *object;

	forboth(statement, adoption->statements[STAGE_CREATE], object,
			adoption->created)
	{
		ErrorData *error = subtransaction_try(run_step, lfirst(statement));

		if (error == NULL)
			continue;
		if (ERRCODE_TO_CATEGORY(error->sqlerrcode) !=
			ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)
			ReThrowError(error);
		obstacles =
			lappend(obstacles, obstacle_from_error(lfirst(object), error));
	}
	raise_if_obstacles(target, obstacles);
}

static Adoption *
adopt(const Target *target)
{
	Adoption *adoption = plan_under_locks(target);
	int settings;

	if (adoption->locks == NIL)
		return adoption;

	settings = catalog_settings_begin();
	run_stage(adoption, STAGE_DROP);
	catalog_settings_end(settings);

	/* This and ANALYZE call users' functions, which may need their path. */
	run_stage(adoption, STAGE_WIDEN);

	settings = catalog_settings_begin();
	adoption->statements[STAGE_WIDEN] =
		list_concat(adoption->statements[STAGE_WIDEN],
					index_names_restore(adoption->partition_indexes));
	create_dependents(adoption, target);
	run_stage(adoption, STAGE_RESTORE);
	catalog_settings_end(settings);

	run_stage(adoption, STAGE_ANALYZE);

	/* Our check holds for this layout alone; an ID commits the server to it. */
	(void) issue_id();
	return adoption;
}

static void
return_row(FunctionCallInfo fcinfo, const char *kind, const char *message)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum values[ADOPT_COLUMNS] = {CStringGetTextDatum(kind),
								   CStringGetTextDatum(message)};
	bool nulls[ADOPT_COLUMNS] = {false};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

SQL_FUNCTION(idgen_adopt);
Datum
idgen_adopt(PG_FUNCTION_ARGS)
{
	Target target = {.table = PG_GETARG_OID(0),
					 .column = NameStr(*PG_GETARG_NAME(1)),
					 .plain_generator = sibling_function(
						 fcinfo->flinfo->fn_oid, "snowflake_next", NULL, 0),
					 .layout_generator = named_layouts_function()};
	bool dry_run = PG_GETARG_BOOL(2);
	Adoption *adoption;
	ListCell *cell;

	if (!dry_run)
	{
		PreventCommandIfReadOnly("idgen_adopt()");
		require_read_committed("idgen_adopt()");
	}
	InitMaterializedSRF(fcinfo, 0);
	require_result_columns(
		fcinfo, ((ReturnSetInfo *) fcinfo->resultinfo)->setDesc, ADOPT_COLUMNS);
	SPI_connect();

	adoption = dry_run ? adopt_dry_run(&target) : adopt(&target);
	if (adoption->locks == NIL)
		ereport(NOTICE, errmsg("column \"%s\" of table \"%s\" is already "
							   "adopted, so there is nothing to do",
							   target.column, get_rel_name(target.table)));

	for (int stage = 0; stage < STAGE_COUNT; stage++)
	{
		foreach (cell, adoption->statements[stage])
			return_row(fcinfo, "statement",
					   psprintf("%s;", (char *) lfirst(cell)));
	}
	foreach (cell, adoption->warnings)
		return_row(fcinfo, "warning", lfirst(cell));

	SPI_finish();
	return (Datum) 0;
}
