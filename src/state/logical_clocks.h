/*
 * logical_clocks.h
 *	  The server's hybrid clock and its Lamport clock.
 */
#ifndef IDGEN_LOGICAL_CLOCKS_H
#define IDGEN_LOGICAL_CLOCKS_H

/* "seen" is 0 if there is none. */
extern uint64 hybrid_clock_next(uint64 seen);
extern uint64 lamport_clock_next(uint64 seen);

/* Brings it back to the present, if it is ahead. */
extern void hybrid_clock_reset(void);

#endif
