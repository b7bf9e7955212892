/*
 * first_call.h
 *	  What a session does before its first ID, and again after any change: it
 *	  finds out which machine ID the server may use, and starts the generator.
 *
 * The sequence is written once, in first_call().  The caller supplies the
 * operations that read or write anything, so that a real session, the dry run
 * behind idgen_status and the simulation all run the same code.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_FIRST_CALL_H
#define IDGEN_SNOWFLAKE_FIRST_CALL_H

#include "snowflake/machine_id.h"

/*
 * An attempt is repeated only because another process has just changed
 * something, so a few are the rule.  The limit leaves room for a session that
 * keeps losing the race for the file lock against hundreds of others.
 */
#define FIRST_CALL_MAX_ATTEMPTS 10000

/* One run of first_call().  The caller sets the first two fields. */
typedef struct FirstCall
{
	Command command;
	int32_t named_machine_id; /* to take over, or NO_MACHINE_ID */

	/* In a take-over, and in the check that follows it. */
	bool trusts_horizon;

	/* A copy of shared memory, and what this database has on record. */
	uint64_t generation;
	Generator generator;
	bool is_running;
	ClaimRows rows;
	DatabaseRecord record;
	DatabaseRecord untrusted_record;

	ServerFacts facts;
	StateFile file; /* with the choice recorded in it */
	Choice choice;

	/* The chosen machine ID's horizon as the file had it, or 0. */
	int64_t saved_horizon_ms;
} FirstCall;

/*
 * An operation that fails does not return: the server raises an error, which
 * releases the file lock.  If the generator was stopped by then, it stays
 * stopped, and the next session in each database goes through first_call()
 * again.
 */
typedef struct FirstCallOps
{
	/* Then nothing is written, and looking again would show no change. */
	bool is_dry_run;

	/*
	 * Fills in generation, generator, is_running, and then the rows and
	 * records.
	 */
	void (*look)(FirstCall *call);

	/* Fills in facts, from the settings and the clock, and then file. */
	void (*read_state_file)(FirstCall *call);

	/*
	 * Takes the file lock, stops the generator, and brings generation and
	 * generator up to date.  If the generation had already moved on, it leaves
	 * all as it was and returns false.
	 */
	bool (*lock_and_stop)(FirstCall *call);

	/* Returns only when the file is on disk. */
	void (*write_state_file)(FirstCall *call);

	/* Puts call->generator to use, and increments call->generation. */
	void (*start_generator)(FirstCall *call);

	void (*unlock)(FirstCall *call);

	/* Is call->generation still the server's? */
	bool (*is_current)(FirstCall *call);

	/* Returns true when it is worth looking again, or false not to wait. */
	bool (*wait_for_lease)(FirstCall *call);

	/*
	 * Puts the machine ID on record, and adds choice.new_rows to the claims
	 * if the transaction can write.
	 */
	void (*add_claims)(FirstCall *call);
} FirstCallOps;

/*
 * Leaves the result in call->choice.  If that has succeeded, the state file
 * names the machine ID, and the session may issue IDs for as long as the
 * server's generation is call->generation.  Returns false if it ran out of
 * attempts.  The caller must hold no lock of idgen's.
 */
extern bool first_call(const FirstCallOps *ops, FirstCall *call);

/* Starts a generator on the machine ID of a choice that has succeeded. */
extern void generator_start_chosen(Generator *generator,
								   const ServerFacts *facts,
								   const Choice *choice);

/* Must the state file or the generator change before the choice holds? */
extern bool choice_needs_change(const Generator *generator, bool is_running,
								const ServerFacts *facts, const Choice *choice);

#endif
