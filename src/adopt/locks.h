/*
 * locks.h
 *	  Locks many relations without deadlocking the sessions that use them.
 */
#ifndef IDGEN_ADOPT_LOCKS_H
#define IDGEN_ADOPT_LOCKS_H

#include "nodes/pg_list.h"

/* Takes ACCESS EXCLUSIVE locks on a list of OIDs, or raises an error. */
extern void lock_together(const List *relations);

#endif
