/*
 * sequence_page.h
 *	  Reads and changes the one row of a sequence, for what nextval() and
 *	  setval() cannot do.  The caller must have the sequence open.
 */
#ifndef IDGEN_UTIL_SEQUENCE_PAGE_H
#define IDGEN_UTIL_SEQUENCE_PAGE_H

#include "access/xlogdefs.h"
#include "commands/sequence.h"
#include "utils/relcache.h"

/* Returns a copy of the row, and the LSN of its page if that is wanted. */
extern FormData_pg_sequence_data sequence_read(Relation sequence,
											   XLogRecPtr *lsn_or_null);

/*
 * Like setval(), but only if the sequence still has the expected value.  It
 * writes WAL and takes no transaction ID, so it also works in a transaction
 * that is read-only or parallel, and does not make the commit wait.  Not for a
 * standby.  log_count must not be positive.
 */
extern bool sequence_swap(Relation sequence, int64 expected, int64 value,
						  int64 log_count);

/* Makes the next nextval() write WAL. */
extern void sequence_clear_log_count(Relation sequence);

#endif
