/*
 * subtransaction.c
 *	  Catches errors in the one safe way: by rolling back to before them.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "base/errors.h"
#include "base/subtransaction.h"

static ErrorData *
run(Subtransaction step, void *argument, bool keep)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;
	volatile bool cancelled = false;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		step(argument);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		cancelled = error_is_cancel();
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();

	if (keep && error == NULL)
		ReleaseCurrentSubTransaction();
	else
		RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (cancelled)
		ReThrowError(error);
	return error;
}

ErrorData *
subtransaction_try(Subtransaction step, void *argument)
{
	return run(step, argument, true);
}

ErrorData *
subtransaction_rehearse(Subtransaction step, void *argument)
{
	return run(step, argument, false);
}
