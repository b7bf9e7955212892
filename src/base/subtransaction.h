/*
 * subtransaction.h
 *	  Runs a step that may fail, and lets the transaction go on.
 */
#ifndef IDGEN_SUBTRANSACTION_H
#define IDGEN_SUBTRANSACTION_H

typedef void (*Subtransaction)(void *argument);

/*
 * Both return the step's error or NULL, but raise a cancel or a deadlock.  What
 * the step allocates lasts.  A rehearsal keeps nothing else, not even locks.
 */
extern ErrorData *subtransaction_try(Subtransaction step, void *argument);
extern ErrorData *subtransaction_rehearse(Subtransaction step, void *argument);

#endif
