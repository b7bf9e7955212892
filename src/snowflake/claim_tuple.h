/*
 * claim_tuple.h
 *	  Converts between a ClaimRow and a tuple of idgen_catalog.claims, of
 *	  idgen_catalog.leases, or of the one table that 0.1.0 has for both.
 */
#ifndef IDGEN_SNOWFLAKE_CLAIM_TUPLE_H
#define IDGEN_SNOWFLAKE_CLAIM_TUPLE_H

#include "access/htup.h"
#include "utils/relcache.h"

#include "snowflake/claims.h"

/* Where an open table has its columns. */
typedef struct ClaimColumns ClaimColumns;

/* Raises an error if this is not a table that we can read. */
extern ClaimColumns *claim_columns_find(Relation table);

/* Unless the table is trusted, only a row with a good seal is. */
extern ClaimRow claim_tuple_read(ClaimColumns *columns, HeapTuple tuple,
								 bool table_is_trusted);

/* Seals the row. */
extern HeapTuple claim_tuple_form(ClaimColumns *columns, const ClaimRow *row);

extern void raise_table_altered(const char *name);

#endif
