/*
 * identity.h
 *	  Who this server is, as a holder of machine IDs.
 */
#ifndef IDGEN_IDENTITY_H
#define IDGEN_IDENTITY_H

#include "core/holder.h"

/* On a standby, it matches no server, just as it will once promoted. */
extern Holder identity_of_server(void);

/* See holder_boot(). */
extern uint64 identity_of_boot(const Holder *self);

#endif
