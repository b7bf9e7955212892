/*
 * oracle.h
 *	  Judges an embedded world by what really happened in it.  It stops the
 *	  program at the first guarantee that is broken.
 */
#ifndef IDGEN_SIM_ORACLE_H
#define IDGEN_SIM_ORACLE_H

#include "world.h"

extern const Oracle embedded_oracle;

extern void oracle_reset(void);

/* Is there room for more events, and for the repairs at the end? */
extern bool oracle_has_room(void);

extern void oracle_check_generators(void);

/*
 * For a take-over: what an operator can find out about the other holders, and a
 * note that they have been stopped for good.
 */
extern int64_t oracle_last_id_ms(int32_t machine_id);
extern bool oracle_database_has_all(Server *server, const Session *session,
									int32_t machine_id);
extern bool oracle_may_return_to(const Server *server, int32_t machine_id);
extern void oracle_others_stopped(const Server *successor, int32_t machine_id);

/* A recent ID of any server in this layout, or NO_ID. */
extern int64_t oracle_recent_id(int layout);

#endif
