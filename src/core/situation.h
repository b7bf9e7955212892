/*
 * situation.h
 *	  All that a server's choices depend on, besides its state record.
 */
#ifndef IDGEN_CORE_SITUATION_H
#define IDGEN_CORE_SITUATION_H

#include "lease_row.h"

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

#endif
