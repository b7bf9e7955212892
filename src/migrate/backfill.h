/*
 * backfill.h
 *	  The parts of idgen_backfill(): sorting references to rows within
 *	  maintenance_work_mem, and storing IDs in those rows.
 */
#ifndef IDGEN_MIGRATE_BACKFILL_H
#define IDGEN_MIGRATE_BACKFILL_H

#include "storage/itemptr.h"

#include "snowflake/layout.h"

typedef struct Job
{
	Oid table;
	Oid root; /* the topmost table that it has the ID column from, or itself */
	const char *id_column;
	const char *time_column;
	Layout layout;
} Job;

typedef struct RowRef
{
	int64 value; /* its time, and later its ID */
	int64 place; /* see row_place() */
	Oid table;
} RowRef;

typedef enum RowOrder
{
	BY_VALUE,
	BY_PLACE
} RowOrder;

typedef struct RowSort RowSort;

/*
 * One integer sorts faster than two keys.  The tables' numbers only keep their
 * rows together, so it does no harm that they wrap.
 */
static inline int64
row_place(int table_number, ItemPointer ctid)
{
	return (int64) (table_number & PG_INT16_MAX) << 48 |
		   (int64) ItemPointerGetBlockNumber(ctid) << 16 |
		   ItemPointerGetOffsetNumber(ctid);
}

static inline ItemPointerData
row_ctid(int64 place)
{
	return (ItemPointerData){.ip_blkid = {.bi_hi = (uint16) (place >> 32),
										  .bi_lo = (uint16) (place >> 16)},
							 .ip_posid = (OffsetNumber) place};
}

extern RowSort *row_sort_begin(RowOrder order);
extern void row_sort_put(RowSort *sort, const RowRef *row);

/* The first call does the sorting. */
extern bool row_sort_get(RowSort *sort, RowRef *row);
extern void row_sort_end(RowSort *sort);

/* Takes IDs sorted BY_PLACE.  Returns how many rows it found and filled. */
extern int64 write_ids(const Job *job, RowSort *ids);

#endif
