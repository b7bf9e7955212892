/*
 * errors.c
 *	  Errors that several subjects raise, and the one safe way to catch an
 *	  error: by rolling back to before it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"

#include "util/errors.h"

bool
error_is_cancel(void)
{
	return geterrcode() == ERRCODE_QUERY_CANCELED ||
		   ERRCODE_TO_CATEGORY(geterrcode()) == ERRCODE_TRANSACTION_ROLLBACK;
}

void
raise_too_long(const char *argument, size_t max_size)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s is too long", argument),
			errdetail("The limit is %zu bytes.", max_size),
			errhint("Check that it is the value that you meant to pass."));
}

/*
 * Only a rollback releases the locks, pins and other resources that a failed
 * step held, so the step gets a subtransaction of its own.
 */
ErrorData *
subtransaction_rehearse(Subtransaction step, void *argument)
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

	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;

	if (cancelled)
		ReThrowError(error);
	return error;
}
