/*
 * sql.h
 *	  Running statements, and the settings that they run under.
 */
#ifndef IDGEN_SQL_H
#define IDGEN_SQL_H

#include "executor/spi.h"
#include "utils/guc.h"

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

#endif
