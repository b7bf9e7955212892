/*
 * row_sort.h
 *	  Sorts references to rows within maintenance_work_mem, spilling to disk.
 */
#ifndef IDGEN_BACKFILL_ROW_SORT_H
#define IDGEN_BACKFILL_ROW_SORT_H

#include "storage/itemptr.h"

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

#endif
