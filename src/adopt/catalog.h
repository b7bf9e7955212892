/*
 * catalog.h
 *	  Runs the queries in src/adopt/sql, which read the catalogs and write the
 *	  statements and warnings of an adoption.  Connect to SPI first.
 */
#ifndef IDGEN_ADOPT_CATALOG_H
#define IDGEN_ADOPT_CATALOG_H

#include "nodes/pg_list.h"

/* The build makes a macro of each file: widen.sql is WIDEN_SQL. */
#include "adopt/queries.inc"

typedef struct Target
{
	Oid table;
	const char *column;
	Oid generator; /* snowflake_next() */
} Target;

/*
 * Settings under which definitions are written and read back exactly, whatever
 * the session's are.  Give the result to catalog_settings_end().
 */
extern int catalog_settings_begin(void);
extern void catalog_settings_end(int level);

/* Each row is an array of strings, of which none is NULL. */
extern List *catalog_rows(const Target *target, const char *query);

/* The first column alone. */
extern List *catalog_strings(const Target *target, const char *query);

#endif
