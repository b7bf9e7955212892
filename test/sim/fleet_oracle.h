/*
 * fleet_oracle.h
 *	  Judges the IDs of a world with a coordinator.
 */
#ifndef IDGEN_SIM_FLEET_ORACLE_H
#define IDGEN_SIM_FLEET_ORACLE_H

#include "world.h"

extern const Oracle fleet_oracle;

extern void fleet_oracle_reset(void);
extern bool fleet_oracle_has_room(void);
extern void fleet_oracle_check_generators(void);

/* Reports from a keeper.  Each returns the history of the new state file. */
extern FileHistory fleet_oracle_prepared(const Server *server,
										 const LeaseRequest *request);
extern FileHistory fleet_oracle_replied(const Server *server,
										const StateFile *file,
										const Call *call);

/* Before the server's memory is copied. */
extern void fleet_oracle_cloning(Server *server);

/* Has it been told of a lease, and not of having left the fleet? */
extern bool fleet_oracle_is_member(const Server *server);

/* Can it stamp whatever time its clock shows? */
extern bool fleet_oracle_is_unbounded(const Server *server);

#endif
