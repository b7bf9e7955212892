/*
 * adopt.c
 *	  Takes the locks for an adoption, and runs its statements with the caller's
 *	  rights in the caller's transaction.
 */
#include "postgres.h"

#include "adopt/adopt.h"
#include "adopt/index_names.h"
#include "adopt/locks.h"
#include "adopt/obstacles.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "state/generator.h"

typedef struct DryRun
{
	const Target *target;
	Adoption *adoption;
} DryRun;

static void
plan_dry_run(void *argument)
{
	DryRun *run = argument;

	run->adoption = adoption_plan(run->target, NULL);
}

Adoption *
adopt_dry_run(const Target *target)
{
	DryRun run = {target, NULL};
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

Adoption *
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
	(void) generator_take_one();
	return adoption;
}
