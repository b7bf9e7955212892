/*
 * errors.h
 *	  idgen's SQLSTATEs, and catching errors in a subtransaction.
 */
#ifndef IDGEN_UTIL_ERRORS_H
#define IDGEN_UTIL_ERRORS_H

/* Clients tell these two apart, to know whether to try again. */
#define ERRCODE_IDGEN_RETRY	   ERRCODE_OBJECT_IN_USE
#define ERRCODE_IDGEN_OPERATOR ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE

/* A holder that hears this from its coordinator must stop at once. */
#define ERRCODE_IDGEN_NO_SUCH_LEASE ERRCODE_UNDEFINED_OBJECT

/* For SQL objects that may be of another release than the library. */
#define FINISH_UPGRADE_HINT                                                    \
	"After an upgrade of idgen, restart the server and run ALTER EXTENSION "   \
	"idgen UPDATE."

extern void raise_too_long(const char *argument, size_t max_size);

/* Was the error being handled an interruption, and so no refusal of ours? */
extern bool error_is_cancel(void);

typedef void (*Subtransaction)(void *argument);

/*
 * Both return the step's error or NULL, but raise a cancel or a deadlock.  What
 * the step allocates lasts.  A rehearsal keeps nothing else, not even locks.
 */
extern ErrorData *subtransaction_try(Subtransaction step, void *argument);
extern ErrorData *subtransaction_rehearse(Subtransaction step, void *argument);

#endif
