/*
 * bounds.h
 *	  A transaction's bound: a value that none of its IDs is below.  It is
 *	  published before the first of them is taken from the generator, and lasts
 *	  until the transaction ends.
 *
 * So whoever reads the generator, and then the bounds, knows of every open
 * transaction that has an ID from before that reading.  The watermark rests on
 * this.
 */
#ifndef IDGEN_SNOWFLAKE_BOUNDS_H
#define IDGEN_SNOWFLAKE_BOUNDS_H

#include "storage/lock.h"

#define NO_BOUND PG_INT64_MAX

typedef struct Bound
{
	int64 id; /* or NO_BOUND, and then the rest is zero */

	/* The transaction has a process, or else it is prepared. */
	int pid;
	VirtualTransactionId prepared;
} Bound;

/* The lowest ID that this process has published in this transaction. */
extern int64 published_bound;

extern void bounds_init(void);

/* Finds or creates the shared memory, or raises an error.  Hold no LWLock. */
extern void bounds_attach(void);

extern void bounds_publish(int64 id);

/*
 * Call this before other sessions can see that the ID has been taken.  It needs
 * bounds_attach(), and cannot fail.
 */
static inline void
bounds_cover(int64 id)
{
	if (unlikely(id < published_bound))
		bounds_publish(id);
}

/*
 * The lowest bound in this database, that of our own transaction included.  If
 * a transaction is passed over because it has ended, any snapshot that is taken
 * afterwards sees that.  A standby cannot tell, so call it only on a primary.
 */
extern Bound bounds_lowest(void);

/* Returns InvalidTransactionId unless the transaction is still prepared. */
extern TransactionId bound_prepared_xid(const Bound *bound);

#endif
