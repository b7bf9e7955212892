/*
 * untrusted.h
 *	  What becomes of rows and of a record that a database's owner may have
 *	  written.  Most often they come from a dump, and are true.  So they must
 *	  keep that database's IDs apart from those of the servers that they name,
 *	  and yet do no harm to the other databases if they are false.
 *
 * Therefore the machine ID and the floor are chosen without them, and they do
 * not enter the state file.  They can then do four things:
 *
 *	- refuse the choice, in their own database;
 *	- make an automatic server leave the first machine ID that it has had;
 *	- decide among a few machine IDs that were picked at random;
 *	- name the holders that a pick or a take-over displaces.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_UNTRUSTED_H
#define IDGEN_SNOWFLAKE_UNTRUSTED_H

#include "snowflake/machine_id.h"

/*
 * Returns an untrusted claim that keeps us from the machine ID, or NULL.  Those
 * of predecessors do if "ignored" is HOLDER_SELF.  With a lease, only those of
 * servers that have none do.
 */
extern const Claim *untrusted_conflict(const ServerFacts *facts,
									   const StateFile *file,
									   int32_t machine_id, bool has_lease,
									   HolderMatch ignored);

/* Should an automatic server give up its machine ID for such a claim? */
extern bool untrusted_moves_us(const ServerFacts *facts, const StateFile *file);

/*
 * The latest sign that the machine ID was used: FOREVER_MS if it may be in use
 * now, or 0 if there is none.
 */
extern int64_t untrusted_last_seen_ms(const ServerFacts *facts,
									  int32_t machine_id);

/*
 * Puts the holders of a machine ID into the file, for our claim to displace.
 * None of their times gets there.
 */
extern void untrusted_admit(const ServerFacts *facts, StateFile *file,
							int32_t machine_id);

/*
 * Does the record show IDs of the chosen machine ID that new ones could repeat?
 * The choice must have its floor.
 */
extern bool untrusted_horizon_is_ahead(const ServerFacts *facts,
									   const Choice *choice);

#endif
