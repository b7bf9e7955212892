/*
 * horizon.h
 *	  Moves the horizon: the time on disk that no ID has passed.
 */
#ifndef IDGEN_HORIZON_H
#define IDGEN_HORIZON_H

/* For a tick past the horizon.  Waits its turn. */
extern void horizon_move_now(uint64 generation, int64 tick);

/* For a tick halfway there.  Leaves it to another backend that is at it. */
extern void horizon_move_ahead(uint64 generation, int64 tick);

#endif
