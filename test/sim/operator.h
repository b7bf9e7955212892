/*
 * operator.h
 *	  An operator who does what the hints say, and no more.
 */
#ifndef IDGEN_SIM_OPERATOR_H
#define IDGEN_SIM_OPERATOR_H

#include "server.h"

extern void operator_follow_hint(Server *server, Session *session,
								 const Attempt *attempt);

/* With the faults over, gets an ID from every primary, or fails. */
extern void operator_restore_service(void);

#endif
