/*
 * sequence_page.h
 *	  Reads and changes the one row of a sequence, for what nextval() and
 *	  setval() cannot do.  The caller must have the sequence open.
 */
#ifndef IDGEN_UTIL_SEQUENCE_PAGE_H
#define IDGEN_UTIL_SEQUENCE_PAGE_H

#include "commands/sequence.h"
#include "storage/bufpage.h"
#include "utils/relcache.h"

/* The page must be locked, or be a private copy. */
extern Form_pg_sequence_data sequence_row_in_page(Relation sequence, Page page);

extern int64 sequence_read(Relation sequence);

/*
 * Like setval(), but only if the sequence still has the expected value.  It
 * writes WAL and takes no transaction ID, so it also works in a transaction
 * that is read-only or parallel, and does not make the commit wait.  Not for a
 * standby.
 */
extern bool sequence_swap(Relation sequence, int64 expected, int64 value);

#endif
