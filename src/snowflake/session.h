/*
 * session.h
 *	  The check that each backend makes before its first ID, and again whenever
 *	  the server's state or this database's idgen_leases has changed.
 */
#ifndef IDGEN_SNOWFLAKE_SESSION_H
#define IDGEN_SNOWFLAKE_SESSION_H

#include "snowflake/claim_table.h"
#include "snowflake/shared.h"

typedef enum RowState
{
	ROW_COMMITTED,
	ROW_PENDING, /* this transaction has done what it can */
	ROW_MISSING	 /* rolled back, or the transaction could not write */
} RowState;

/* What this backend last found in order. */
typedef struct SessionCheck
{
	uint64 generation;
	uint64 table_version;
	TimestampTz reload_time;
	RowState row;
	int32 machine_id;
	int machine_bits;
} SessionCheck;

extern SessionCheck last_check;

/* The caller must still compare the generation as it takes its IDs. */
static inline bool
session_check_is_current(void)
{
	return last_check.reload_time == PgReloadTime &&
		   last_check.table_version == claim_table_version &&
		   (last_check.row != ROW_MISSING || !claim_table_writable());
}

extern void session_check_init(void);

/* Leaves the window open and returns its machine ID, or raises an error. */
extern int32 session_check(Command command, int32 named_machine_id);

static inline void
session_check_if_stale(void)
{
	if (unlikely(!session_check_is_current() ||
				 shared_generation() != last_check.generation))
		session_check(COMMAND_CHECK, NO_MACHINE_ID);
}

/* For COMMAND_SWITCH, which in a fleet needs a new lease first. */
extern int32 session_check_switching(void);

/* Succeeds even if the machine ID is refused, which has its own remedies. */
extern Layout session_check_accepting_layout(void);

extern void refuse_if_read_only_primary(const char *function);

typedef struct Assessment
{
	ServerFacts facts;
	Choice choice;
	StateFile file;	  /* as the decision leaves it */
	int64 horizon_ms; /* on disk, of the granted machine ID, or 0 */
} Assessment;

/* With no command and no rows. */
extern ServerFacts gather_facts(const SharedState *state);

extern Assessment assess(const SharedState *state, ClaimRows rows,
						 Command command, int32 named_machine_id);

extern bool assessment_calls_for_change(const Assessment *assessment,
										const SharedState *state);

#endif
