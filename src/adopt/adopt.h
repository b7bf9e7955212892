/*
 * adopt.h
 *	  Makes a column default to snowflake_next().  Connect to SPI first.
 */
#ifndef IDGEN_ADOPT_H
#define IDGEN_ADOPT_H

#include "adopt/plan.h"

/* Each returns what it would do or has done.  A dry run keeps no lock. */
extern Adoption *adopt_dry_run(const Target *target);
extern Adoption *adopt(const Target *target);

#endif
