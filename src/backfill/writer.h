/*
 * writer.h
 *	  Stores the IDs of a backfill in their rows.
 */
#ifndef IDGEN_BACKFILL_WRITER_H
#define IDGEN_BACKFILL_WRITER_H

#include "backfill/job.h"
#include "backfill/row_sort.h"

/* Takes IDs sorted BY_PLACE.  Returns how many rows it found and filled. */
extern int64 write_ids(const Job *job, RowSort *ids);

#endif
