/*
 * recovery.h
 *	  The end of a fleet world, when the faults are over.
 */
#ifndef IDGEN_SIM_RECOVERY_H
#define IDGEN_SIM_RECOVERY_H

/* Fails unless every server that has room gets IDs, and goes on doing so. */
extern void recovery_await(void);

#endif
