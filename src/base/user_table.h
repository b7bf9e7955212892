/*
 * user_table.h
 *	  The tables and columns that the migration functions are given.
 */
#ifndef IDGEN_USER_TABLE_H
#define IDGEN_USER_TABLE_H

#include "catalog/pg_attribute.h"
#include "storage/lockdefs.h"
#include "utils/relcache.h"

/* These raise an error unless it is the caller's table, or a column of it. */
extern Relation user_table_open(Oid table, LOCKMODE lock);
extern Form_pg_attribute user_table_column(Relation table, const char *name);

/* Qualified and quoted. */
extern char *user_table_name(Oid table);

extern bool type_is_bigint(Oid type);
extern bool type_is_time(Oid type);

#endif
