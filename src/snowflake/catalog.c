/*
 * catalog.c
 *	  Looks objects up by the schema's name, so that neither search_path nor the
 *	  caller's privileges have a say.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "catalog/pg_namespace.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "snowflake/catalog.h"
#include "snowflake/shared.h"
#include "util/sequence_page.h"

/*
 * A sequence's value has no bit to spare, so its seal is in log_cnt.  That
 * counts the steps that nextval() may take without WAL, and a negative count
 * only means that it may take none.  setval() and nextval() never leave one.
 */
#define SEALED_LOG_COUNT (-1)

/*
 * Is the schema a member of the extension?  Finding out opens two catalogs,
 * which is half the cost of a session's first ID.  So a session that gets a
 * yes leaves it for the next session.  The answer is never withdrawn: a new
 * schema has a new OID, and only a superuser can change an extension's members.
 */
static bool
schema_is_ours(Oid schema)
{
	uint64 answer = (uint64) MyDatabaseId << 32 | schema;
	Oid extension;

	if (idgen_shared != NULL &&
		pg_atomic_read_u64(&idgen_shared->our_schema) == answer)
		return true;

	extension = getExtensionOfObject(NamespaceRelationId, schema);
	if (!OidIsValid(extension) || extension != get_extension_oid("idgen", true))
		return false;
	if (idgen_shared != NULL)
		pg_atomic_write_u64(&idgen_shared->our_schema, answer);
	return true;
}

/*
 * Until the extension is updated, anyone could make a schema of this name, so
 * it counts only if it is ours.
 */
Oid
catalog_schema(void)
{
	static Oid checked_schema = InvalidOid;
	Oid schema = get_namespace_oid("idgen_catalog", true);

	if (OidIsValid(schema) && schema != checked_schema)
	{
		if (!schema_is_ours(schema))
			return InvalidOid;
		checked_schema = schema;
	}
	return schema;
}

static bool
has_members(Oid role)
{
	CatCList *members =
		SearchSysCacheList1(AUTHMEMROLEMEM, ObjectIdGetDatum(role));
	bool found = members->n_members > 0;

	ReleaseSysCacheList(members);
	return found;
}

bool
catalog_is_trusted(void)
{
	HeapTuple tuple =
		SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for database %u", MyDatabaseId);
	owner = ((Form_pg_database) GETSTRUCT(tuple))->datdba;
	ReleaseSysCache(tuple);
	return superuser_arg(owner) && !has_members(ROLE_PG_WRITE_ALL_DATA);
}

Relation
catalog_open_sequence(const char *name, LOCKMODE lock)
{
	Oid oid = get_relname_relid(name, catalog_schema());
	Relation sequence = OidIsValid(oid) ? try_relation_open(oid, lock) : NULL;

	if (sequence != NULL && sequence->rd_rel->relkind != RELKIND_SEQUENCE)
	{
		relation_close(sequence, lock);
		return NULL;
	}
	return sequence;
}

CatalogValue
catalog_get(Relation sequence)
{
	FormData_pg_sequence_data row = sequence_read(sequence, NULL);

	return (CatalogValue){row.last_value, row.log_cnt == SEALED_LOG_COUNT};
}

CatalogValue
catalog_read(const char *name)
{
	Relation sequence = catalog_open_sequence(name, AccessShareLock);
	CatalogValue found = {0};

	if (sequence != NULL)
	{
		found = catalog_get(sequence);
		relation_close(sequence, AccessShareLock);
	}
	return found;
}

bool
catalog_swap(Relation sequence, int64 expected, CatalogValue new_value)
{
	return sequence_swap(sequence, expected, new_value.value,
						 new_value.is_sealed ? SEALED_LOG_COUNT : 0);
}
