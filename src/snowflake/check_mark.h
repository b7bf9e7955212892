/*
 * check_mark.h
 *	  A session that has checked its database leaves the generation in the
 *	  sequence idgen_catalog.checked_generation.  Later sessions of that
 *	  generation then read neither the claims nor the state file.  So their
 *	  first ID costs the same however many holders are known, and waits for no
 *	  lock on a table.
 *
 * Generations start at a random number, so a mark means nothing after a restart
 * or on another server.  Whoever changes the claims or leases by SQL erases it.
 */
#ifndef IDGEN_SNOWFLAKE_CHECK_MARK_H
#define IDGEN_SNOWFLAKE_CHECK_MARK_H

/* What a check must know from before it reads the tables. */
typedef struct MarkAttempt
{
	bool is_possible;
	int64 old_value;
} MarkAttempt;

extern bool check_mark_is_set(uint64 generation);

/*
 * Call the first before reading the tables, and the second if the check has
 * succeeded.  That does nothing if the tables may have changed in between, or
 * if a change of them had not yet been committed.
 */
extern MarkAttempt check_mark_prepare(void);
extern void check_mark_set(MarkAttempt attempt, uint64 generation);

/* Also keeps the mark from being set until this transaction has ended. */
extern void check_mark_erase(void);

#endif
