/*
 * sightings.h
 *	  Which holders a server has been shown on which machine IDs, by the rows,
 *	  the records and its own choices.  Only the oracles use this.
 */
#ifndef IDGEN_SIM_SIGHTINGS_H
#define IDGEN_SIM_SIGHTINGS_H

#include "world.h"

/* Lists have the latest first, and share their tails. */
typedef struct Sighting
{
	const struct Sighting *earlier;
	int32_t machine_id;
	Holder holder;
	bool is_choice; /* made with this state file */
} Sighting;

/* Those of the state file, and those of the session's database. */
extern const Sighting *sightings_of(Server *server, const Session *session);

/* What the state file may know once it has this choice. */
extern const Sighting *sightings_after(Server *server, const Session *session,
									   const FirstCall *call);

/* Has a holder been seen on the machine ID that is just this to the server? */
extern bool is_sighted(const Sighting *list, const Server *server,
					   int32_t machine_id, HolderMatch match);

/* The latest choice of a machine ID, or of any for NO_MACHINE_ID; or NULL. */
extern const Sighting *last_choice(const Sighting *list, int32_t machine_id);

/* Do the server's settings allow a machine ID on which none has been seen? */
extern bool has_unclaimed_id(const Sighting *list, const Server *server);

/* Is it the last machine ID of the state file, or of the database? */
extern bool was_last_in_use(Server *server, const Session *session,
							int32_t machine_id);

#endif
