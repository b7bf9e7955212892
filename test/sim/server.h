/*
 * server.h
 *	  A simulated server: what src/snowflake/ does with the pure rules.
 */
#ifndef IDGEN_SIM_SERVER_H
#define IDGEN_SIM_SERVER_H

#include "world.h"

typedef enum AttemptResult
{
	ATTEMPT_DONE,
	ATTEMPT_BUSY, /* held up, or a write failed; try again */
	ATTEMPT_WAIT,
	ATTEMPT_FAR_AHEAD, /* never returned: the call checks, and goes on */
	ATTEMPT_CLOCK_BEHIND,
	ATTEMPT_OUTSIDE_LAYOUT,
	ATTEMPT_LEASE_ENDED,
	ATTEMPT_ON_STANDBY,
	ATTEMPT_DAMAGED,
	ATTEMPT_REFUSED
} AttemptResult;

typedef struct Attempt
{
	AttemptResult result;
	int64_t wait_us; /* until the next ID is due */
	Choice choice;	 /* for ATTEMPT_REFUSED */
} Attempt;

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

/* Returns false if the file is damaged, unless the server may do without. */
extern bool server_read(const Server *server, StateFile *file);

/* Returns false if the write has failed, or the power with it. */
extern bool server_write(Server *server, const StateFile *file,
						 const FileHistory *history);

/* Finishes the move of the horizon that is under way, if any. */
extern void server_finish_write(Server *server);

extern Attempt session_check(Server *server, Session *session, Command command,
							 int32_t named_machine_id);

/* One attempt of a call, or the rest of one that was held up. */
extern Attempt session_draw(Server *server, Session *session, int64_t count,
							int64_t after_id);

/* A whole call, with its flushes and waits.  For when the faults are over. */
extern bool session_gets_ids(Server *server, Session *session, int64_t count);

extern void session_end_transaction(Server *server, Session *session,
									bool commit);

extern ClaimRows rows_joined(ClaimRows first, ClaimRows second);

#endif
