/*
 * backfill.h
 *	  Gives IDs to the rows that have none.  Connect to SPI first.
 */
#ifndef IDGEN_BACKFILL_H
#define IDGEN_BACKFILL_H

/* Returns how many rows it filled. */
extern int64 backfill(Oid table, const char *id_column,
					  const char *time_column);

#endif
