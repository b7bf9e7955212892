/*
 * calls.h
 *	  The keeper's errands, as SQL calls on the coordinator.
 */
#ifndef IDGEN_CALLS_H
#define IDGEN_CALLS_H

#include "base/remote.h"
#include "core/errand.h"
#include "core/stock.h"

typedef struct Coordinator
{
	Remote remote;					  /* has the reason for any failure */
	char schema[2 * NAMEDATALEN + 2]; /* of the extension there, quoted */
} Coordinator;

typedef enum Answer
{
	ANSWER_TERMS,
	ANSWER_NO_LEASE, /* see errand_conclude() */
	ANSWER_NONE
} Answer;

extern bool coordinator_connect(Coordinator *coordinator, const char *conninfo);
extern void coordinator_disconnect(Coordinator *coordinator);
extern Answer coordinator_call(Coordinator *coordinator, const Errand *errand,
							   Terms *terms);

/* The name is in UTF-8.  The source is 0 if there is no such sequence. */
extern bool coordinator_find_sequence(Coordinator *coordinator,
									  const char *name, uint32 *source);
extern bool coordinator_take_block(Coordinator *coordinator, const char *name,
								   uint32 *source, TicketBlock *block);

#endif
