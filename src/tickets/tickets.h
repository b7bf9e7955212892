/*
 * tickets.h
 *	  The parts of tickets: from a sequence in this database (local.c), or from
 *	  one on the coordinator (remote.c, with the keeper's half in refill.c).
 */
#ifndef IDGEN_TICKETS_TICKETS_H
#define IDGEN_TICKETS_TICKETS_H

#include "nodes/pg_list.h"

#include "tickets/cache.h"

/*
 * Takes a ticket of the named sequence, or raises an error.  The transaction
 * keeps a lock on the sequence.  While it has that, the caller may take more
 * tickets through the handle, but those do not notice a setval().
 */
extern int64 local_ticket(List *name, CacheHandle *handle);

/*
 * Takes a whole block.  Like a ticket, it is on this server's disk when this
 * returns, and on that of any standby that a commit would wait for.
 */
extern TicketBlock local_block(List *name);

/*
 * The same from the coordinator.  They wait for the keeper if nothing is
 * cached, and raise an error if it fails or takes too long.  They return false
 * if the server has no coordinator, which a reload can bring about during the
 * wait.
 */
extern bool remote_ticket(List *name, CacheHandle *handle, int64_t *ticket);
extern bool remote_block(List *name, TicketBlock *block);

/* The keeper's job of fetching tickets from the coordinator. */
extern const KeeperJob ticket_refill_job;

#endif
