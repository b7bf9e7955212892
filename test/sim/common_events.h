/*
 * common_events.h
 *	  What is done to servers in any world, with a coordinator or without.
 */
#ifndef IDGEN_SIM_COMMON_EVENTS_H
#define IDGEN_SIM_COMMON_EVENTS_H

#include "world.h"

extern void start(Server *server);
extern void end_transaction(Server *server);
extern void damage_or_remove_file(Server *server);
extern void replicate(Server *standby);

/* A new container around the data directory, or a new path to it. */
extern void relocate(Server *server);

/* A slot for a new server, or NULL.  A server that is there may be retired. */
extern Server *free_slot(const Server *source);

extern void copy_data(Server *to, const Server *from);

/* Makes a primary or a standby.  Returns it, or NULL if there is no slot. */
extern Server *copy_to_free_slot(Server *server);

#endif
