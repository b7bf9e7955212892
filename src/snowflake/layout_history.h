/*
 * layout_history.h
 *	  Whether a layout may be used, given those that made earlier IDs.  Another
 *	  layout can repeat those IDs and misreads them, so a change needs
 *	  idgen_accept_layout().
 *
 * The state file has the server's layout, and those that it has retired.  Each
 * row of idgen_leases has a layout and a layout_term, and the rows with the
 * highest term show the database's layout.  Those travel with a dump.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_LAYOUT_HISTORY_H
#define IDGEN_SNOWFLAKE_LAYOUT_HISTORY_H

#include "snowflake/state_format.h"

/* Returns an earlier layout that conflicts with this one, or NULL. */
extern const Layout *layout_history_conflict(const StateFile *file,
											 ClaimRows rows, const Holder *self,
											 const Layout *layout);

/*
 * Has this very server issued IDs under the layout, and not one that it got its
 * state file from?
 */
extern bool layout_history_in_use(const StateFile *file, const Holder *self,
								  const Layout *layout);

/* Has idgen_accept_layout() allowed another layout in place of this one? */
extern bool layout_history_is_retired(const StateFile *file,
									  const Layout *layout);

/* Retires, in the file, the earlier layouts that conflict with this one. */
extern void layout_history_accept(StateFile *file, ClaimRows rows,
								  const Layout *layout, Allocator allocate);

/*
 * Gives the layout_term for a new row.  Returns false if the rows show another
 * layout, so that a row must be added.
 */
extern bool layout_history_term(ClaimRows rows, const Layout *layout,
								int32_t *term);

#endif
