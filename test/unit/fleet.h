/*
 * fleet.h
 *	  What the unit tests of leases share.
 */
#ifndef IDGEN_UNIT_FLEET_H
#define IDGEN_UNIT_FLEET_H

#include "check.h"
#include "lease/request.h"
#include "util/calendar.h"

#define NOW_MS	INT64_C(1800000000000)
#define TTL_MS	INT64_C(60000)
#define YEAR_MS (365 * MS_PER_DAY)

/* Machine IDs 0 to 3 are region 0, and 4 to 6 region 1. */
#define FLEET_LAYOUT "default machine=3 region=1"

/* The machine ID that a model member leases. */
#define HELD 2

#define TOKEN(number) ((Token){{(number)}})

/* The row of a server that needs no lease. */
extern ClaimRow embedded_row(const char *name, int32_t machine_id);

/* A coordinator's row for a lease that ends TTL_MS after NOW_MS. */
extern ClaimRow lease_row(const char *name, int32_t machine_id);

/* An automatic server at NOW_MS that has a coordinator. */
extern ServerFacts new_member(void);

/* A file with a lease for TTL_MS under TOKEN(1), and a horizon of 0. */
extern StateFile file_with_lease(const ServerFacts *member, int32_t machine_id);

#endif
