/*
 * moment.h
 *	  A snapshot's place in the order in which a primary's transactions end.
 *
 * Each end either raises the xmax of later snapshots, or lowers the number of
 * transactions below xmax that they list as running.  The server has a counter
 * of ends, xactCompletionCount, but clears it in the copy of a snapshot that a
 * statement runs with.
 */
#ifndef IDGEN_WATERMARK_MOMENT_H
#define IDGEN_WATERMARK_MOMENT_H

#include "utils/snapshot.h"

typedef struct Moment
{
	uint64 xmax; /* with its epoch */
	uint64 running;
} Moment;

/* The snapshot must not be from recovery. */
extern Moment moment_of(Snapshot snapshot);

/* Does a snapshot of this moment see all that one of the other sees? */
static inline bool
moment_has_reached(Moment moment, Moment other)
{
	if (moment.xmax != other.xmax)
		return moment.xmax > other.xmax;
	return moment.running <= other.running;
}

#endif
