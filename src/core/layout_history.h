/*
 * layout_history.h
 *	  Whether a layout may be used, given those that made earlier IDs.  Another
 *	  layout can repeat them and misreads them, so a change needs consent.
 */
#ifndef IDGEN_CORE_LAYOUT_HISTORY_H
#define IDGEN_CORE_LAYOUT_HISTORY_H

#include "record.h"

/* A row of idgen_leases. */
typedef struct LeaseRow
{
	Claim claim;
	Layout layout;
	int32_t layout_term; /* the highest marks the database's layout */
	const char *label;	 /* or NULL */
} LeaseRow;

typedef struct LeaseRows
{
	LeaseRow *items;
	int count;
} LeaseRows;

/* Returns an earlier layout that stands against this one, or NULL. */
extern const Layout *layout_history_conflict(const Record *record,
											 LeaseRows rows, const Holder *self,
											 const Layout *layout);

/* Is this the layout of the server's own IDs, and not of an inherited file? */
extern bool layout_history_in_use(const Record *record, const Holder *self,
								  const Layout *layout);

/* Retires the earlier layouts that stand against this one. */
extern void layout_history_accept(Record *record, LeaseRows rows,
								  const Layout *layout, Allocator allocate);

/* Gives the term for a new row.  False if the table needs one to be current. */
extern bool layout_history_term(LeaseRows rows, const Layout *layout,
								int32_t *term);

#endif
