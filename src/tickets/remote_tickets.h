/*
 * remote_tickets.h
 *	  Tickets from a sequence on the coordinator.
 */
#ifndef IDGEN_REMOTE_TICKETS_H
#define IDGEN_REMOTE_TICKETS_H

#include "nodes/pg_list.h"

#include "tickets/dispenser.h"

/* Both return false if the server has no coordinator, or has just left it. */
extern bool remote_ticket(List *name, DispenserHandle *handle, int64_t *ticket);
extern bool remote_block(List *name, TicketBlock *block);

#endif
