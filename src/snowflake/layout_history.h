/*
 * layout_history.h
 *	  Whether a layout may be used, given those that made earlier IDs.  Another
 *	  layout can repeat them and misreads them, so a change needs consent.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_LAYOUT_HISTORY_H
#define IDGEN_SNOWFLAKE_LAYOUT_HISTORY_H

#include "snowflake/state_format.h"

/* Returns an earlier layout that stands against this one, or NULL. */
extern const Layout *layout_history_conflict(const StateFile *file,
											 ClaimRows rows, const Holder *self,
											 const Layout *layout);

/* The same for the table alone.  Only a record can show what is retired. */
extern const Layout *layout_history_table_conflict(ClaimRows rows,
												   const Layout *layout,
												   const StateFile *file);

/* Is this the layout of the server's own IDs, and not of an inherited file? */
extern bool layout_history_in_use(const StateFile *file, const Holder *self,
								  const Layout *layout);

/* Retires the earlier layouts that stand against this one. */
extern void layout_history_accept(StateFile *file, ClaimRows rows,
								  const Layout *layout, Allocator allocate);

/* Gives the term for a new row.  False if the table needs one to be current. */
extern bool layout_history_term(ClaimRows rows, const Layout *layout,
								int32_t *term);

#endif
