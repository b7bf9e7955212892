/*
 * decision.h
 *	  Which machine ID a server may stamp, and from when, given its settings,
 *	  its state record and one database's lease rows.
 */
#ifndef IDGEN_CORE_DECISION_H
#define IDGEN_CORE_DECISION_H

#include "layout_history.h"
#include "situation.h"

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

#endif
