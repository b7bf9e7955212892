/*
 * migrate.h
 *	  What adoptions and backfills share: running statements, and checking
 *	  users' tables.
 */
#ifndef IDGEN_MIGRATE_MIGRATE_H
#define IDGEN_MIGRATE_MIGRATE_H

#include "catalog/pg_attribute.h"
#include "executor/spi.h"
#include "storage/lockdefs.h"
#include "utils/guc.h"
#include "utils/relcache.h"

/* Runs a statement that has no parameters, or raises an error. */
static inline void
run_sql(const char *statement)
{
	int result = SPI_execute(statement, false, 0);

	if (result < 0)
		elog(ERROR, "could not run \"%s\": %s", statement,
			 SPI_result_code_string(result));
}

/* The first column of a row of the last result. */
static inline Datum
result_value(uint64 row, bool *is_null)
{
	return SPI_getbinval(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, 1,
						 is_null);
}

/* Holds until the level from NewGUCNestLevel() is ended. */
static inline void
set_for_nest_level(const char *setting, const char *value)
{
	(void) set_config_option(setting, value, PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
}

/* These raise an error unless it is the caller's table, or a column of it. */
extern Relation user_table_open(Oid table, LOCKMODE lock);
extern Form_pg_attribute user_table_column(Relation table, const char *name);

/* Qualified and quoted. */
extern char *user_table_name(Oid table);

extern bool type_is_bigint(Oid type);
extern bool type_is_time(Oid type);

extern void require_read_committed(const char *function);

#endif
