/*
 * ordered_stamp.h
 *	  Orders the version 7 UUIDs and the ULIDs of all sessions.
 */
#ifndef IDGEN_ORDERED_STAMP_H
#define IDGEN_ORDERED_STAMP_H

/* Never waits, and needs neither a machine ID nor the state file. */
extern uint64 ordered_stamp_next(void);

#endif
