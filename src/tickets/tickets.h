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

/* The keeper's job of fetching tickets from the coordinator. */
extern const KeeperJob ticket_refill_job;

#endif
