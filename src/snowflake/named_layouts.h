/*
 * named_layouts.h
 *	  The layouts that calls of snowflake_next(layout) name, most of them in
 *	  defaults.  A table can reach a new server without its database's claims,
 *	  by a schema-only dump and a subscription.  Its default then is all that
 *	  tells how its IDs were made.
 *
 * A named layout only guards, and IDs always have the server's.  It passes if
 * it is the server's, or one that idgen_accept_layout() has replaced.
 *
 * Until a database has drawn an ID, its defaults speak for all of it: one that
 * does not pass stops every generator and reader there.  Afterwards it stops
 * only its own calls, so that whoever can create a table cannot stop the rest.
 *
 * All of this needs a transaction and shared memory, so hold no LWLock.
 */
#ifndef IDGEN_SNOWFLAKE_NAMED_LAYOUTS_H
#define IDGEN_SNOWFLAKE_NAMED_LAYOUTS_H

#include "snowflake/state_format.h"

/* Advances when this backend hears that a default may have changed. */
extern uint64 named_layouts_version;

extern void named_layouts_init(void);

/*
 * Each raises an error unless the layouts pass on a server with this one: that
 * of a call, those in the defaults of a database that has drawn no ID, and
 * those in the default of a column whose table the caller has locked.
 */
extern void named_layouts_check_call(const Layout *server, const Layout *named);
extern void named_layouts_check_database(const Layout *server);
extern void named_layouts_check_column(const Layout *server, Oid table,
									   const char *column);

/*
 * Lets the layout pass that the error for a default names, on the whole server.
 * Returns it, or NULL if every default passes.
 */
extern const Layout *named_layouts_accept(const Layout *server);

/*
 * For idgen_status: what to do about a default that names another layout, or
 * NULL if there is none.  It waits for no table.
 */
extern const char *named_layouts_advice(const Layout *server,
										const StateFile *file, ClaimRows rows);

#endif
