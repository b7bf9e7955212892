/*
 * machine_id.h
 *	  Which machine ID a server may stamp, and from when, given its settings,
 *	  its state record and one database's lease rows.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_MACHINE_ID_H
#define IDGEN_SNOWFLAKE_MACHINE_ID_H

#include "snowflake/state_format.h"

typedef enum Command
{
	COMMAND_CHECK,
	COMMAND_TAKE_OVER,
	COMMAND_SWITCH,
	COMMAND_ACCEPT_LAYOUT
} Command;

typedef struct Situation
{
	Command command;
	int32_t named_machine_id; /* to take over, or NO_MACHINE_ID */

	int32_t pin; /* or NO_MACHINE_ID for automatic */
	int32_t region;
	Layout layout;
	int64_t max_lead_ms;
	bool has_coordinator;
	int64_t lease_ttl_ms;

	Holder self;
	uint64_t boot; /* decide() needs it only if the record has a lease */
	LeaseRows rows;

	/* Has a keeper tried to renew the record's lease since the start? */
	bool lease_vetted;

	/* How far the running generator has stamped which machine ID, or 0. */
	int64_t used_until_ms;
	int32_t used_machine_id;

	/* Where its window began, or 0.  That may be all that is left of a file. */
	int64_t window_floor_ms;

	int64_t now_ms;
	uint32_t random;
	Allocator allocate;
} Situation;

typedef enum Outcome
{
	/* Granted. */
	OUTCOME_KEPT,
	OUTCOME_KEPT_IN_PLACE, /* a pin, from an earlier server in this place */
	OUTCOME_TAKEN,		   /* a pin that nobody else holds, or an earlier ID */
	OUTCOME_PICKED,
	OUTCOME_LEASED,
	OUTCOME_TAKEN_OVER,

	/* Refused, in the order of the checks: settings, layout, machine ID. */
	OUTCOME_NO_MACHINE_BITS,
	OUTCOME_PIN_OUT_OF_RANGE,
	OUTCOME_REGION_OUT_OF_RANGE,
	OUTCOME_NAMED_OUT_OF_RANGE,
	OUTCOME_NAMED_IN_FLEET,
	OUTCOME_LAYOUT_CONFLICT,
	OUTCOME_NO_LEASE, /* the keeper may yet bring one */
	OUTCOME_HELD_BY_STRANGER,
	OUTCOME_HORIZON_LOST,
	OUTCOME_NONE_FREE,
	OUTCOME_PIN_UNCHANGED
} Outcome;

typedef struct Decision
{
	Outcome outcome;

	/* Flush the record before acting on the outcome, even on a refusal. */
	bool record_changed;

	/* Does the server need a lease: is it in a fleet, or not yet out of one? */
	bool in_fleet;

	/* The machine IDs that the settings allow, and how many nobody has had. */
	MachineRange allowed;
	int32_t free_count;

	int32_t machine_id; /* the one granted or refused, or NO_MACHINE_ID */
	int64_t floor_ms;
	int64_t until_ms; /* the end of the lease, or FOREVER_MS */

	/* What the table lacks to show the grant. */
	Claims new_rows;
	int32_t layout_term;

	Holder rival; /* for OUTCOME_HELD_BY_STRANGER */

	/* For OUTCOME_LAYOUT_CONFLICT. */
	Layout earlier_layout;
	bool layout_in_use;
} Decision;

static inline bool
decision_granted(const Decision *decision)
{
	return decision->outcome <= OUTCOME_TAKEN_OVER;
}

static inline int32_t
decision_allowed_count(const Decision *decision)
{
	return decision->allowed.last - decision->allowed.first + 1;
}

/* Updates the record to match.  Checking again afterwards changes nothing. */
extern Decision decide(const Situation *situation, Record *record);

/* Was the lease taken by this very server, and not by one that it copies? */
extern bool lease_is_ours(const Situation *situation, const Lease *lease);

/* Has this directory joined a fleet, and not left it with a machine ID? */
extern bool is_fleet_member(const Situation *situation, const Lease *lease);

/* Do the settings and the record allow a lease on this machine ID? */
extern bool may_lease(const Situation *situation, const Record *record,
					  int32_t machine_id);

/* Is the record's lease ours, and one that we would ask for? */
extern bool lease_suits(const Situation *situation, const Record *record);

#endif
