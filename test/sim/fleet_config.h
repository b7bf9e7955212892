/*
 * fleet_config.h
 *	  What sets one fleet world apart from another, besides its mix of events.
 */
#ifndef IDGEN_SIM_FLEET_CONFIG_H
#define IDGEN_SIM_FLEET_CONFIG_H

#include "world.h"

#define YEAR_US (INT64_C(365) * 24 * 3600 * 1000000)

typedef struct FleetConfig
{
	int64_t short_ttl_ms;
	int64_t long_ttl_ms;
	int64_t max_lead_us;

	/* No clock is further from the true time, unless it is a year ahead. */
	int64_t skew_us;

	/*
	 * Whose clock can leap a year: the coordinator's, or else the servers'. If
	 * both did, nobody could tell that they were wrong.
	 */
	bool coordinator_leaps;

	/* Each of these can excuse a repeat, so most worlds have none. */
	bool has_outsiders;
	bool has_memory_clones;
	bool has_restores;
	bool forgets_holds;

	/* So far.  A member whose IDs are ahead asks for more than its setting. */
	int64_t longest_asked_ms;
} FleetConfig;

extern FleetConfig fleet_config;

static inline bool
is_a_year_ahead(const Server *server)
{
	return server->clock_offset_us > YEAR_US / 2;
}

/* Also shrinks the world's layout. */
extern void fleet_config_choose(void);

extern Settings random_fleet_settings(void);
extern int64_t random_clock_offset_us(void);

/* By any clock, all leases with an end are over after so long. */
extern int64_t longest_lease_ms(void);

#endif
