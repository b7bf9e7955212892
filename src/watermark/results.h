/*
 * results.h
 *	  Earlier watermarks, and which snapshots each of them holds for.
 */
#ifndef IDGEN_WATERMARK_RESULTS_H
#define IDGEN_WATERMARK_RESULTS_H

#include "watermark/moment.h"

/*
 * Saves a watermark that has just been computed, and that thus holds for every
 * snapshot from now on.  Returns the highest one of this database and era
 * that is known to hold at the given moment, or NO_ID.
 */
extern int64 results_exchange(int64 watermark, uint64 era, Moment then);

#endif
