/*
 * leap.h
 *	  A leap of the clock and its return, with no other fault between.
 */
#ifndef IDGEN_SIM_LEAP_H
#define IDGEN_SIM_LEAP_H

#include "world.h"

/* From just over a day to some years. */
extern int64_t random_leap_us(void);

/*
 * Fails unless the server comes back to the clock by itself, with one change of
 * machine ID.  Does nothing if it is not a server that should.
 */
extern void leap_and_return(Server *server);

#endif
