/*
 * standby.h
 *	  Holds a ticket back until a synchronous standby has its block.
 */
#ifndef IDGEN_TICKETS_STANDBY_H
#define IDGEN_TICKETS_STANDBY_H

#include "access/xlogdefs.h"

/*
 * If this session's commits would wait for synchronous standbys, waits until
 * those have flushed the WAL up to the LSN, which must be flushed here already.
 * A cancel raises the usual error.  Hold no lock that others need for tickets.
 */
extern void standby_await(XLogRecPtr lsn);

#endif
