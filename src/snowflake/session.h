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
typedef struct LeaseCheck
{
	uint64 generation;
	uint64 table_version;
	TimestampTz reload_time;
	RowState row;
	int32 machine_id;
	int machine_bits;
} LeaseCheck;

extern LeaseCheck last_lease_check;

/* The caller must still compare the generation as it takes its IDs. */
static inline bool
lease_check_is_current(void)
{
	return last_lease_check.reload_time == PgReloadTime &&
		   last_lease_check.table_version == lease_table_version &&
		   (last_lease_check.row != ROW_MISSING || !lease_table_writable());
}

extern void lease_check_init(void);

/* Leaves the window open and returns its machine ID, or raises an error. */
extern int32 lease_check(Command command, int32 named_machine_id);

static inline void
lease_check_if_stale(void)
{
	if (unlikely(!lease_check_is_current() ||
				 shared_generation() != last_lease_check.generation))
		lease_check(COMMAND_CHECK, NO_MACHINE_ID);
}

/* For COMMAND_SWITCH, which in a fleet needs a new lease first. */
extern int32 lease_check_switching(void);

/* Succeeds even if the machine ID is refused, which has its own remedies. */
extern Layout lease_check_accepting_layout(void);

extern void refuse_if_read_only_primary(const char *function);

typedef struct Assessment
{
	Situation situation;
	Decision decision;
	Record record;	  /* as the decision leaves it */
	int64 horizon_ms; /* on disk, of the granted machine ID, or 0 */
} Assessment;

/* With no command and no rows. */
extern Situation situation_of(const ServerState *state);

extern Assessment assess(const ServerState *state, LeaseRows rows,
						 Command command, int32 named_machine_id);

extern bool assessment_calls_for_change(const Assessment *assessment,
										const ServerState *state);

#endif
