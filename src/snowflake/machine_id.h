/*
 * machine_id.h
 *	  Chooses the machine ID that a server may use, and the earliest time for
 *	  its IDs, from its settings, its state file and one database's claims.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_MACHINE_ID_H
#define IDGEN_SNOWFLAKE_MACHINE_ID_H

#include "snowflake/generator.h"

/* The last three are the functions that an operator calls after a refusal. */
typedef enum Command
{
	COMMAND_CHECK,		  /* a call for an ID */
	COMMAND_TAKE_OVER,	  /* idgen_take_over() */
	COMMAND_SWITCH,		  /* idgen_switch_machine_id() */
	COMMAND_ACCEPT_LAYOUT /* idgen_accept_layout() */
} Command;

/*
 * What a database's sequences say of the IDs that were last drawn in it. Unlike
 * a claim, any transaction can write them.  All zero if they say nothing.
 */
typedef struct DatabaseRecord
{
	InheritedHorizon horizon;

	/* Who drew them, unless that was a member of a fleet. */
	uint32_t holder_digest;
	int32_t machine_id;

	/* Have we been promoted since, from that server or one of its standbys? */
	bool is_from_earlier_timeline;
} DatabaseRecord;

static inline bool
record_has_machine_id(const DatabaseRecord *record, int32_t machine_id)
{
	return record->holder_digest != 0 && record->machine_id == machine_id;
}

/*
 * The record can name a holder that has no row, because its transactions were
 * read-only or parallel, or it has only created the extension.  If that is
 * another server, this adds a claim for it, and returns true.
 */
extern bool record_merge_holder(const DatabaseRecord *record,
								const Holder *self, Claims *claims,
								Allocator allocate);

/* All that a choice depends on, besides the state file. */
typedef struct ServerFacts
{
	Command command;
	int32_t named_machine_id; /* to take over, or NO_MACHINE_ID */

	/* The settings. */
	int32_t pin; /* idgen.machine_id, or NO_MACHINE_ID for automatic */
	int32_t region;
	Layout layout;
	int64_t max_lead_ms;
	bool runs_ahead; /* idgen.on_clock_behind is not "refuse" */
	bool has_coordinator;
	int64_t lease_ttl_ms; /* only for the keeper */

	Holder self;
	bool is_standby;
	uint64_t boot; /* see holder_boot(); needed only if there is a lease */
	ClaimRows rows;

	/*
	 * The first has the trusted values.  The second has all of them if any is
	 * untrusted, and is otherwise zero.
	 */
	DatabaseRecord record;
	DatabaseRecord untrusted_record;

	/*
	 * May the lease in the file be used?  After a restart, only once the keeper
	 * has tried to renew it, since the coordinator may say that it is lost.
	 */
	bool lease_is_usable;

	bool renewal_fails; /* the keeper's last round did */

	/* The end of the generator's IDs or 0, and the machine ID that they had. */
	int64_t used_until_ms;
	int32_t used_machine_id;

	/*
	 * The generator's floor, or 0.  If the file has been removed, this is all
	 * that remembers the IDs from before the generator was started.
	 */
	int64_t generator_floor_ms;

	int64_t now_ms;
	uint32_t random;
	Allocator allocate;
} ServerFacts;

typedef enum ChoiceResult
{
	/* The server may use the machine ID. */
	CHOICE_KEPT,	   /* the one that it has */
	CHOICE_INHERITED,  /* a pin that a predecessor held */
	CHOICE_TAKEN,	   /* a free pin, or a machine ID of its own again */
	CHOICE_PICKED,	   /* automatic: see pick.c */
	CHOICE_LEASED,	   /* that of a new lease */
	CHOICE_TAKEN_OVER, /* by idgen_take_over() */

	/*
	 * Refused.  The order is that of the checks: settings, layout, machine ID.
	 */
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
	CHOICE_HORIZON_AHEAD, /* the database's, which is not trusted */
	CHOICE_NONE_FREE,
	CHOICE_PIN_UNCHANGED
} ChoiceResult;

typedef struct Choice
{
	ChoiceResult result;

	/* If so, flush the file before acting on the result, even on a refusal. */
	bool file_changed;

	/* See needs_lease(). */
	bool in_fleet;

	/* The machine IDs that the settings allow, and how many nobody has had. */
	MachineRange allowed;
	int32_t free_count;

	int32_t machine_id; /* the one chosen or refused, or NO_MACHINE_ID */
	int64_t floor_ms;	/* the earliest time for its IDs */
	int64_t until_ms;	/* the end of the lease, or FOREVER_MS */

	/* The database's horizon if the floor has had to allow for it, or 0. */
	int64_t inherited_ms;

	/* New IDs return to the clock, below earlier ones. */
	bool gives_up_order;

	/*
	 * The claims that this database's idgen_leases lacks, and their
	 * layout_term.
	 */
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

/* Did we draw the record's last IDs, and keep the state file that has them? */
static inline bool
record_is_our_own(const DatabaseRecord *record, const ServerFacts *facts,
				  const Choice *choice)
{
	return choice->result == CHOICE_KEPT &&
		   record->holder_digest == holder_digest(&facts->self);
}

/* Fills in what the generator remembers, whether it is running or not. */
extern void facts_note_generator(const Generator *generator,
								 ServerFacts *facts);

/*
 * Makes the choice, and records it in "file", which is only memory.  If the
 * choice succeeds, its floor is above all use of the machine ID that the file,
 * the database and the generator know of.  After COMMAND_CHECK, choosing again
 * on the updated file gives the same machine ID and changes nothing.  After
 * another command, the caller must follow up with COMMAND_CHECK, and after a
 * take-over only that second choice may start the generator.
 */
extern Choice choose_machine_id(const ServerFacts *facts, StateFile *file);

/*
 * Was the lease taken by this very server, and not by one that it is a copy of?
 */
extern bool lease_is_ours(const ServerFacts *facts, const Lease *lease);

/* Has this directory joined a fleet, and not left it with a machine ID? */
extern bool is_fleet_member(const ServerFacts *facts, const Lease *lease);

/*
 * Is idgen.coordinator set, or was it removed before the coordinator was told
 * that the server is leaving?
 */
static inline bool
needs_lease(const ServerFacts *facts, const Lease *lease)
{
	return facts->has_coordinator || is_fleet_member(facts, lease);
}

/* Do the settings and the claims allow a lease on this machine ID? */
extern bool may_lease(const ServerFacts *facts, const StateFile *file,
					  int32_t machine_id);

/* Is the file's lease ours, and one that we would ask for? */
extern bool lease_suits(const ServerFacts *facts, const StateFile *file);

#endif
