/*
 * order.h
 *	  Checks where IDs lie in time, in any world: above those of their database,
 *	  and no further ahead of the clock than they were.
 */
#ifndef IDGEN_SIM_ORDER_H
#define IDGEN_SIM_ORDER_H

#include "world.h"

/* The history of a file whose horizon the server is about to move. */
extern FileHistory order_note_clock(const Server *server);

/* Before a choice is written.  Fails if it gives up the order for no reason. */
extern void order_check_choice(Server *server, const Session *session,
							   const FirstCall *call);

/* After a check that has succeeded. */
extern void order_note_check(Server *server, const Session *session,
							 const Choice *choice);

extern void order_check_run(Server *server, const Session *session,
							const Run *run, int64_t clock_read_us,
							int64_t after_id);

#endif
