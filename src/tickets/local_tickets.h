/*
 * local_tickets.h
 *	  Tickets from a sequence in this database.
 */
#ifndef IDGEN_LOCAL_TICKETS_H
#define IDGEN_LOCAL_TICKETS_H

#include "nodes/pg_list.h"

#include "tickets/dispenser.h"

/* The handle serves more, for as long as the sequence stays locked. */
extern int64 local_ticket(List *name, DispenserHandle *handle);

extern TicketBlock local_block(List *name);

#endif
