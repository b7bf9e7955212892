/*
 * results.h
 *	  Earlier watermarks, and which snapshots each of them holds for.
 */
#ifndef IDGEN_WATERMARK_RESULTS_H
#define IDGEN_WATERMARK_RESULTS_H

#include "utils/snapshot.h"

/*
 * The number of transactions below the snapshot's xmax that it sees as running.
 * On one primary, the xmax and this number tell what a snapshot sees.
 */
extern int snapshot_count_running(Snapshot snapshot);

/*
 * Saves a watermark that has just been computed, and that thus holds for every
 * snapshot from now on.  Returns the highest one of this database and era
 * that is known to hold for the given snapshot, or NO_ID.
 */
extern int64 results_exchange(int64 watermark, uint64 era, Snapshot snapshot);

#endif
