/*
 * adopt.h
 *	  The parts of idgen_adopt().  The queries in src/migrate/sql read the
 *	  catalogs, and write the statements and warnings of an adoption.  The build
 *	  makes a macro of each: widen.sql is WIDEN_SQL.  Connect to SPI first.
 */
#ifndef IDGEN_MIGRATE_ADOPT_H
#define IDGEN_MIGRATE_ADOPT_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

#include "migrate/queries.inc"

typedef struct Target
{
	Oid table;
	const char *column;
	Oid plain_generator;  /* snowflake_next() */
	Oid layout_generator; /* snowflake_next(layout), or InvalidOid */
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

typedef struct PartitionIndex
{
	const char *root; /* the topmost index, qualified and quoted */
	Oid partition;
	const char *name;
} PartitionIndex;

/* In the order in which they run. */
typedef enum Stage
{
	STAGE_DROP,
	STAGE_WIDEN,
	STAGE_CREATE,
	STAGE_RESTORE,
	STAGE_ANALYZE,
	STAGE_COUNT
} Stage;

/* All that an adoption will do, worked out before any of it is done. */
typedef struct Adoption
{
	List *locks; /* OIDs; NIL if there is nothing to do */
	List *statements[STAGE_COUNT];
	List *created; /* what each statement of STAGE_CREATE makes */
	List *partition_indexes;
	List *warnings;
} Adoption;

/*
 * Changes nothing.  Raises an error if the adoption could not succeed.  The
 * warnings are slow to find, so it keeps those of an earlier plan, if it is
 * given one for the same relations.
 */
extern Adoption *adoption_plan(const Target *target, const Adoption *earlier);

/* Raises an error if there are any.  Returns warnings of lesser ones. */
extern List *obstacles_check(const Target *target, int64 next_id);

/* Raises one error that lists them all, unless there are none. */
extern void raise_if_obstacles(const Target *target, const List *obstacles);

/* For the list: an object whose definition met this error. */
extern char *obstacle_from_error(const char *object, const ErrorData *error);

/* Returns a value that the next ID is not below, or raises an error. */
extern int64 headroom_check(Relation table, const char *column);

#endif
