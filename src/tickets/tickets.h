/*
 * tickets.h
 *	  Tickets from a sequence in this database, or on the coordinator.
 */
#ifndef IDGEN_TICKETS_TICKETS_H
#define IDGEN_TICKETS_TICKETS_H

#include "nodes/pg_list.h"

#include "tickets/cache.h"

/* The handle serves more, for as long as the sequence stays locked. */
extern int64 local_ticket(List *name, DispenserHandle *handle);

extern TicketBlock local_block(List *name);

/* Both return false if the server has no coordinator, or has just left it. */
extern bool remote_ticket(List *name, DispenserHandle *handle, int64_t *ticket);
extern bool remote_block(List *name, TicketBlock *block);

typedef struct SupplyTerms
{
	const char *conninfo;
	uint64 coordinator_hash;
	int timeout_ms;
	bool (*should_stop)(void);

	/* Each sequence is looked at once for each value of this. */
	uint64 round;

	/* If so, time-outs are worth it only for a caller who waits. */
	bool is_cut_off;
} SupplyTerms;

/* Works for a moment at most.  Returns whether there may be more to do. */
extern bool supply_tickets(const SupplyTerms *terms);

extern void supply_disconnect(void);

#endif
