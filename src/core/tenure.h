/*
 * tenure.h
 *	  Who holds a machine ID, as a server's record tells it.
 */
#ifndef IDGEN_CORE_TENURE_H
#define IDGEN_CORE_TENURE_H

#include "decision.h"

/* The lines of the decision table, from the mildest to the strictest. */
typedef enum Tenure
{
	TENURE_NOBODY,
	TENURE_SELF,
	TENURE_PLACE,
	TENURE_LOST,
	TENURE_STRANGER
} Tenure;

/* For TENURE_STRANGER, also gives the holder, unless that is NULL. */
extern Tenure tenure_of(const Situation *situation, const Record *record,
						int32_t machine_id, Holder *rival_holder);

/* Does the record show this server as the holder, and in its present mode? */
extern bool tenure_is_settled(const Situation *situation, const Record *record,
							  const Decision *decision);

/* Then the fleet may have lent this machine ID to others since its last use. */
extern bool tenure_left_with_another(const Record *record, int32_t machine_id);

#endif
