/*
 * keeper.h
 *	  A simulated keeper: what src/lease/keeper.c and keeper_link.c do with the
 *	  pure rules.
 */
#ifndef IDGEN_SIM_KEEPER_H
#define IDGEN_SIM_KEEPER_H

#include "world.h"

static inline bool
keeper_is_calling(const Server *server)
{
	return server->running &&
		   server->memory.keeper.call.request.kind != REQUEST_NONE;
}

/* Begins a round, or delivers its request, or takes the reply. */
extern void keeper_step(Server *server);

/* Takes a round to its end, with nothing in between. */
extern void keeper_do_round(Server *server);

/* Gives up on the call and its connection, so that no reply can arrive. */
extern void keeper_time_out(Server *server);

/* A session has waited so long for the round that it trusts the file. */
extern void keeper_take_too_long(Server *server);

/* On SIGTERM.  The keeper has exited once it no longer calls. */
extern void keeper_shut_down(Server *server);

/* As idgen_switch_machine_id() does.  Returns false if that has failed. */
extern bool keeper_give_up_lease(Server *server);

#endif
