/*
 * errors.h
 *	  idgen's SQLSTATEs, and catching errors in a subtransaction.
 */
#ifndef IDGEN_UTIL_ERRORS_H
#define IDGEN_UTIL_ERRORS_H

/*
 * These tell a client whether a refusal may pass by itself, or needs an
 * operator.
 */
#define ERRCODE_IDGEN_RETRY	   ERRCODE_OBJECT_IN_USE
#define ERRCODE_IDGEN_OPERATOR ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE

/* For SQL objects that may be of another release than the library. */
#define FINISH_UPGRADE_HINT                                                    \
	"After an upgrade of idgen, restart the server and run ALTER EXTENSION "   \
	"idgen UPDATE."

/* Raises the error for an argument of more than max_size bytes. */
extern void raise_too_long(const char *argument, size_t max_size);

/*
 * Is the error being handled a cancel, a deadlock or another failure of the
 * whole transaction?  Call it only in PG_CATCH or an error context callback.
 */
extern bool error_is_cancel(void);

typedef void (*Subtransaction)(void *argument);

/*
 * Runs the step in a subtransaction that is always rolled back, and returns its
 * error or NULL.  An error for which error_is_cancel() holds is raised again
 * instead.  The step allocates in the caller's memory context.
 */
extern ErrorData *subtransaction_rehearse(Subtransaction step, void *argument);

#endif
