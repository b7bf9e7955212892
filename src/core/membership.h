/*
 * membership.h
 *	  What the lease in a state record means to the server that reads it.
 */
#ifndef IDGEN_CORE_MEMBERSHIP_H
#define IDGEN_CORE_MEMBERSHIP_H

#include "record.h"
#include "situation.h"

/* Was the lease taken by this very server, and not by one that it copies? */
extern bool lease_is_ours(const Situation *situation, const Lease *lease);

/* Has this directory joined a fleet, and not left it with a machine ID? */
extern bool is_fleet_member(const Situation *situation, const Lease *lease);

/* Do the settings and the record allow a lease on this machine ID? */
extern bool may_lease(const Situation *situation, const Record *record,
					  int32_t machine_id);

/* Is the record's lease ours, and one that we would ask for? */
extern bool lease_suits(const Situation *situation, const Record *record);

#endif
