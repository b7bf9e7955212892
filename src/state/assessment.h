/*
 * assessment.h
 *	  Gathers what the decision table needs and runs it, changing nothing.
 */
#ifndef IDGEN_ASSESSMENT_H
#define IDGEN_ASSESSMENT_H

#include "core/decision.h"
#include "state/shared.h"

typedef struct Assessment
{
	Situation situation;
	Decision decision;
	Record record;	  /* as the decision leaves it */
	int64 horizon_ms; /* on disk, of the granted machine ID, or 0 */
} Assessment;

/* With no command and no rows. */
extern Situation situation_of(const ServerState *state);

extern Assessment assess(const ServerState *state, LeaseRows rows,
						 Command command, int32 named_machine_id);

extern bool assessment_calls_for_change(const Assessment *assessment,
										const ServerState *state);

#endif
