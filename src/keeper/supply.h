/*
 * supply.h
 *	  The keeper's second job: fetching blocks of tickets.
 */
#ifndef IDGEN_SUPPLY_H
#define IDGEN_SUPPLY_H

typedef struct SupplyTerms
{
	const char *conninfo;
	uint64 coordinator_hash;
	int timeout_ms;
	bool (*should_stop)(void);

	/* Each sequence is looked at once for each value of this. */
	uint64 round;

	/* If so, time-outs are worth it only for a caller who waits. */
	bool is_cut_off;
} SupplyTerms;

/* Works for a moment at most.  Returns whether there may be more to do. */
extern bool supply_tickets(const SupplyTerms *terms);

extern void supply_disconnect(void);

#endif
