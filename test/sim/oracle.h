/*
 * oracle.h
 *	  Judges a world by what really happened in it.  It stops the program at the
 *	  first broken promise.
 */
#ifndef IDGEN_SIM_ORACLE_H
#define IDGEN_SIM_ORACLE_H

#include "world.h"

/* Over all worlds. */
typedef struct Tally
{
	int64_t ids;
	int64_t tenures;
	int64_t excused_repeats;
} Tally;

extern Tally tally;

extern void oracle_reset(void);

/* Is there room for more events, and for the repairs at the end? */
extern bool oracle_has_room(void);

/* Reports from a server.  The first gives the testimony of the new file. */
extern Testimony oracle_decided(Server *server, const Session *session,
								const Decision *decision);
extern void oracle_commanded(const Server *server, Command command);
extern void oracle_opened(Server *server);
extern void oracle_checked(Server *server, const Session *session);
extern void oracle_issued(Server *server, Session *session, const Run *run,
						  int64_t clock_read_us, int64_t after_id);

extern void oracle_check_windows(void);

/* What an operator can find out before a take-over, and then does. */
extern int64_t oracle_last_id_ms(int32_t machine_id);
extern bool oracle_may_return_to(const Server *server, int32_t machine_id);
extern void oracle_fenced(const Server *successor, int32_t machine_id);

/* A recent ID of any server in this layout, or NO_ID. */
extern int64_t oracle_recent_id(int layout);

#endif
