/*
 * server.h
 *	  What src/state does with the core, on a simulated server.
 */
#ifndef IDGEN_SIM_SERVER_H
#define IDGEN_SIM_SERVER_H

#include "world.h"

typedef enum Answer
{
	ANSWER_DONE,
	ANSWER_BUSY, /* held up, or a write failed; try again */
	ANSWER_WAIT,
	ANSWER_CLOCK_BEHIND,
	ANSWER_OUTSIDE_LAYOUT,
	ANSWER_LEASE_ENDED,
	ANSWER_ON_STANDBY,
	ANSWER_DAMAGED,
	ANSWER_REFUSED
} Answer;

typedef struct Reply
{
	Answer answer;
	int64_t wait_us; /* until the next ID is due */
	Choice choice;	 /* for ANSWER_REFUSED */
} Reply;

/* Takes note of a promotion or a new host name. */
extern void server_identify(Server *server);

extern void server_start(Server *server);
extern void server_crash(Server *server, bool power_lost);
extern void server_reload(Server *server, Settings settings);

/* Tells the sessions that idgen_leases has changed. */
extern void server_invalidate(Server *server);

extern ServerFacts server_facts(const Server *server);
extern void server_advance_generation(Server *server);
extern void server_stop_generator(Server *server);

/* Returns false if the write has failed, or the power with it. */
extern bool server_write(Server *server, const StateFile *file,
						 const Testimony *testimony);

/* Finishes the move of the horizon that is under way, if any. */
extern void server_finish_write(Server *server);

extern Reply session_check(Server *server, Session *session, Command command,
						   int32_t named_machine_id);

/* One attempt of a call, or the rest of one that was held up. */
extern Reply session_draw(Server *server, Session *session, int64_t count,
						  int64_t after_id);
extern void session_end_transaction(Server *server, Session *session,
									bool commit);

extern ClaimRows rows_joined(ClaimRows first, ClaimRows second);

#endif
