/*
 * catalog.h
 *	  Finds the tables and sequences in the schema idgen_catalog, and tells how
 *	  far their contents can be trusted.
 *
 * A database's owner can write the catalog, or could not restore a dump.  But
 * the generator serves all databases, so it must not be at any owner's mercy.
 * Hence idgen puts a "seal" on what it writes, which SQL cannot forge.  A seal
 * holds on standbys and in physical copies, and is lost in a dump or
 * pg_upgrade.  A row or a value is trusted if it is sealed, or if only a
 * superuser can have written it.  untrusted.h says what becomes of the rest.
 *
 * All of this needs a transaction.
 */
#ifndef IDGEN_SNOWFLAKE_CATALOG_H
#define IDGEN_SNOWFLAKE_CATALOG_H

#include "storage/lockdefs.h"
#include "utils/relcache.h"

/* Returns InvalidOid if the extension is missing or is still at 0.1.0. */
extern Oid catalog_schema(void);

/* Does a superuser own this database, and may no other role write all data? */
extern bool catalog_is_trusted(void);

typedef struct CatalogValue
{
	int64 value;
	bool is_sealed;
} CatalogValue;

/* Returns NULL if there is no such sequence. */
extern Relation catalog_open_sequence(const char *name, LOCKMODE lock);

extern CatalogValue catalog_get(Relation sequence);

/* The same by name.  Gives 0 if there is no such sequence. */
extern CatalogValue catalog_read(const char *name);

/* As sequence_swap(): it works in any transaction, but not on a standby. */
extern bool catalog_swap(Relation sequence, int64 expected,
						 CatalogValue new_value);

#endif
