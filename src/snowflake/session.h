/*
 * session.h
 *	  A session's check that it may issue IDs, which is first_call() on a real
 *	  server.  The session remembers the result.  It checks again after a
 *	  reload, a change of idgen_leases or a new generation, and whenever it
 *	  can write a claim that the database still lacks.
 */
#ifndef IDGEN_SNOWFLAKE_SESSION_H
#define IDGEN_SNOWFLAKE_SESSION_H

#include "snowflake/claim_table.h"
#include "snowflake/first_call.h"
#include "snowflake/shared.h"

/* What the session's last successful check saw and chose. */
typedef struct SessionCheck
{
	uint64 generation;
	uint64 table_version;
	TimestampTz reload_time;
	bool lacks_row; /* the server's claim has yet to be written here */
	int32 machine_id;
	Layout layout;
} SessionCheck;

extern SessionCheck last_check;

/*
 * Does the last check still hold, as far as the session alone can tell?  The
 * caller must also compare the generation, at the moment that it takes its IDs.
 */
static inline bool
session_check_is_current(void)
{
	return last_check.reload_time == PgReloadTime &&
		   last_check.table_version == claim_table_version &&
		   (!last_check.lacks_row || !claim_table_writable());
}

extern void session_check_init(void);

/*
 * Leaves the generator running and returns its machine ID, or raises an error.
 * It may wait for a flush, a lease or a lock on a table, so the caller
 * must be in a transaction and hold no LWLock.
 */
extern int32 session_check(Command command, int32 named_machine_id);

/* The same for COMMAND_CHECK, unless another session has done it for us. */
extern void session_refresh(void);

static inline void
session_check_if_stale(void)
{
	if (unlikely(!session_check_is_current() ||
				 shared_generation() != last_check.generation))
		session_refresh();
}

/*
 * Like session_check(), but does not wait for a lease, and leaves a refusal in
 * the result.  What that points to lasts until the next check.
 */
extern FirstCall session_try(Command command);

/*
 * Goes through first_call() without changing anything, and leaves in "state"
 * the copy of shared memory that it worked on.  On an embedded standby it
 * answers as if the server had been promoted.
 */
extern FirstCall session_dry_run(SharedState *state, bool reads_rows);

/* Raises the error for a refused choice, and otherwise does nothing. */
extern void raise_if_choice_refused(const FirstCall *call);

/* The facts for the keeper: all but a command, rows and lease_ttl_ms. */
extern ServerFacts gather_facts(const SharedState *state);

/* Raises an error in a read-only transaction, except on a standby. */
extern void refuse_if_read_only_primary(const char *function);

#endif
