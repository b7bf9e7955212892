/*
 * machine_id.h
 *	  Which machine ID a server may stamp, and from when, given its settings,
 *	  its state record and one database's lease rows.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_MACHINE_ID_H
#define IDGEN_SNOWFLAKE_MACHINE_ID_H

#include "snowflake/generator.h"

typedef enum Command
{
	COMMAND_CHECK,
	COMMAND_TAKE_OVER,
	COMMAND_SWITCH,
	COMMAND_ACCEPT_LAYOUT
} Command;

typedef struct ServerFacts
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
	bool is_standby;
	uint64_t
		boot; /* choose_machine_id() needs it only if the record has a lease */
	ClaimRows rows;

	/* Has a keeper tried to renew the record's lease since the start? */
	bool lease_trusted;

	/* How far the running generator has stamped which machine ID, or 0. */
	int64_t used_until_ms;
	int32_t used_machine_id;

	/* Where its window began, or 0.  That may be all that is left of a file. */
	int64_t generator_floor_ms;

	int64_t now_ms;
	uint32_t random;
	Allocator allocate;
} ServerFacts;

typedef enum ChoiceResult
{
	/* Granted. */
	CHOICE_KEPT,
	CHOICE_INHERITED, /* a pin, from an earlier server in this place */
	CHOICE_TAKEN,	  /* a pin that nobody else holds, or an earlier ID */
	CHOICE_PICKED,
	CHOICE_LEASED,
	CHOICE_TAKEN_OVER,

	/* Refused, in the order of the checks: settings, layout, machine ID. */
	CHOICE_STANDBY,
	CHOICE_NO_MACHINE_BITS,
	CHOICE_PIN_OUT_OF_RANGE,
	CHOICE_REGION_OUT_OF_RANGE,
	CHOICE_NAMED_OUT_OF_RANGE,
	CHOICE_NAMED_IN_FLEET,
	CHOICE_LAYOUT_CONFLICT,
	CHOICE_NO_LEASE, /* the keeper may yet bring one */
	CHOICE_HELD_BY_OTHER,
	CHOICE_HORIZON_LOST,
	CHOICE_NONE_FREE,
	CHOICE_PIN_UNCHANGED
} ChoiceResult;

typedef struct Choice
{
	ChoiceResult result;

	/* Flush the record before acting on the outcome, even on a refusal. */
	bool file_changed;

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

	Holder other_holder; /* for CHOICE_HELD_BY_OTHER */

	/* For CHOICE_LAYOUT_CONFLICT. */
	Layout earlier_layout;
	bool layout_in_use;
} Choice;

static inline bool
choice_succeeded(const Choice *choice)
{
	return choice->result <= CHOICE_TAKEN_OVER;
}

static inline int32_t
choice_allowed_count(const Choice *choice)
{
	return choice->allowed.last - choice->allowed.first + 1;
}

/* Fills in what the generator remembers, whether it is running or not. */
extern void facts_note_generator(const Generator *generator,
								 ServerFacts *facts);

/* Updates the record to match.  Checking again afterwards changes nothing. */
extern Choice choose_machine_id(const ServerFacts *facts, StateFile *file);

/* Was the lease taken by this very server, and not by one that it copies? */
extern bool lease_is_ours(const ServerFacts *facts, const Lease *lease);

/* Has this directory joined a fleet, and not left it with a machine ID? */
extern bool is_fleet_member(const ServerFacts *facts, const Lease *lease);

/* Is the server in a fleet, or not yet out of one? */
static inline bool
needs_lease(const ServerFacts *facts, const Lease *lease)
{
	return facts->has_coordinator || is_fleet_member(facts, lease);
}

/* Do the settings and the record allow a lease on this machine ID? */
extern bool may_lease(const ServerFacts *facts, const StateFile *file,
					  int32_t machine_id);

/* Is the record's lease ours, and one that we would ask for? */
extern bool lease_suits(const ServerFacts *facts, const StateFile *file);

#endif
