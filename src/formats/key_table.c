/*
 * key_table.c
 *	  Reads and adds the database's own keys, in the schema idgen_keys.
 *	  sql/extension/keys.sql makes its tables, and says why they are no part of
 *	  the extension.
 *
 * Those tables are the owner's to alter, so nothing here may run code that
 * hangs on them with the caller's rights.  They are read without SQL, which
 * also lets a role use keys that it may not see.
 */
#include "postgres.h"

#include "compat.h"

#include <sodium.h>

#include "access/detoast.h"
#include "access/genam.h"
#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "formats/keys.h"
#include "util/errors.h"

#define SCHEMA_NAME "idgen_keys"

typedef struct KeyTable
{
	const char *name;
	int max_keys;
} KeyTable;

/* A slug cannot tell which key made it, so there can be only one. */
static const KeyTable tables[KEY_USE_COUNT] = {
	[KEYS_FOR_MASKS] = {"mask_keys", MAX_KEYS},
	[KEYS_FOR_SLUGS] = {"slug_key", 1}};

typedef struct KeyRow
{
	int32 number;
	uint8 secret[MASK_SECRET_SIZE];
} KeyRow;

typedef struct KeySchema
{
	Oid oid; /* InvalidOid if there is none */
	Oid owner;
	Acl *grants;
} KeySchema;

static KeySchema
describe_schema(Oid oid)
{
	HeapTuple tuple = SearchSysCache1(NAMESPACEOID, ObjectIdGetDatum(oid));
	KeySchema schema = {.oid = oid};
	Datum acl;
	bool is_null;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for schema %u", oid);
	schema.owner = ((Form_pg_namespace) GETSTRUCT(tuple))->nspowner;
	acl = SysCacheGetAttr(NAMESPACEOID, tuple, Anum_pg_namespace_nspacl,
						  &is_null);
	schema.grants = is_null ? acldefault(OBJECT_SCHEMA, schema.owner)
							: DatumGetAclPCopy(acl);
	ReleaseSysCache(tuple);
	return schema;
}

/* Raises an error if there is one whose keys must not be used. */
static KeySchema
find_schema(void)
{
	Oid oid = get_namespace_oid(SCHEMA_NAME, true);
	KeySchema schema;

	/* An empty schema counts too, or the file would replace lost keys. */
	if (!OidIsValid(oid))
		return (KeySchema){.oid = InvalidOid};

	/* Any role that may create a schema could plant a key that it knows. */
	schema = describe_schema(oid);
	if (!has_privs_of_role(schema.owner, ROLE_PG_DATABASE_OWNER))
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("schema idgen_keys does not belong to the database's "
					   "owner"),
				errdetail("It belongs to \"%s\".",
						  GetUserNameFromId(schema.owner, false)),
				errhint("If its keys are yours, give the schema and its tables "
						"to pg_database_owner. Otherwise drop it."));

	if (key_file_is_set() &&
		!OidIsValid(get_relname_relid("key_file_is_ignored", oid)))
		ereport(
			ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
			errmsg("cannot choose between the database's key and "
				   "idgen.key_file"),
			errdetail("Links that were made under one do not open under "
					  "the other."),
			errhint("To keep the file's links, have no schema idgen_keys, or "
					"copy the file's keys into it. For keys of the database's "
					"own, its owner calls idgen_ignore_key_file()."));
	return schema;
}

/*
 * The server's own check would give USAGE on every schema to pg_read_all_data
 * and pg_write_all_data, whose members the owner has not chosen.
 */
static void
require_usage(const KeySchema *schema)
{
	Oid role = GetUserId();
	Oid owner = schema->owner;

	if (!has_privs_of_role(role, owner) &&
		aclmask(schema->grants, role, owner, ACL_USAGE, ACLMASK_ANY) == 0)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied to use the database's key"),
			errdetail("It opens all masks and slugs of this database."),
			errhint("%s can allow it (GRANT USAGE ON SCHEMA idgen_keys TO %s).",
					owner == ROLE_PG_DATABASE_OWNER
						? "The database's owner"
						: "The owner of the key's schema",
					quote_identifier(GetUserNameFromId(role, false))));
}

static void
refuse_table(const KeyTable *table, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
			errmsg("invalid table of keys idgen_keys.%s", table->name),
			errdetail("%s", detail),
			errhint("Undo the change, or restore the table from a backup."));
}

static Relation
open_table(Oid schema, const KeyTable *table, LOCKMODE lock)
{
	Oid oid = get_relname_relid(table->name, schema);
	Relation relation = OidIsValid(oid) ? try_relation_open(oid, lock) : NULL;

	if (relation == NULL)
		refuse_without_key(
			psprintf("The table idgen_keys.%s does not exist.", table->name));
	else if (relation->rd_rel->relkind != RELKIND_RELATION ||
			 RelationGetDescr(relation)->natts < 2 ||
			 TupleDescAttr(RelationGetDescr(relation), 0)->atttypid !=
				 INT4OID ||
			 TupleDescAttr(RelationGetDescr(relation), 1)->atttypid != BYTEAOID)
		refuse_table(table, "It must be a table whose first columns are an "
							"integer and a bytea.");
	return relation;
}

static int
newest_first(const void *a, const void *b)
{
	int32 first = ((const KeyRow *) a)->number;
	int32 second = ((const KeyRow *) b)->number;

	return (first < second) - (first > second);
}

/*
 * Fills in the rows, newest first, and returns their number.  It reads them as
 * a catalog is read, with a new snapshot: a long transaction must be able to
 * open the links that others make, and must not go on using a deleted key.
 */
static int
read_rows(Relation relation, const KeyTable *table, KeyRow rows[MAX_KEYS])
{
	TupleDesc columns = RelationGetDescr(relation);
	SysScanDesc scan =
		systable_beginscan(relation, InvalidOid, false, NULL, 0, NULL);
	HeapTuple tuple;
	int count = 0;

	for (; HeapTupleIsValid(tuple = systable_getnext(scan)); count++)
	{
		bool lacks_number;
		bool lacks_secret;
		Datum number = heap_getattr(tuple, 1, columns, &lacks_number);
		Datum secret = heap_getattr(tuple, 2, columns, &lacks_secret);

		if (count == table->max_keys)
			refuse_table(table,
						 psprintf("It has too many keys: the limit is %d.",
								  table->max_keys));
		if (lacks_number || lacks_secret ||
			toast_raw_datum_size(secret) != VARHDRSZ + MASK_SECRET_SIZE)
			refuse_table(
				table,
				"Each row must have a number, and a secret of 32 bytes.");
		rows[count].number = DatumGetInt32(number);
		memcpy(rows[count].secret, VARDATA(DatumGetByteaP(secret)),
			   MASK_SECRET_SIZE);
	}
	systable_endscan(scan);
	qsort(rows, (size_t) count, sizeof(KeyRow), newest_first);
	return count;
}

const KeyRing *
key_table_keys(KeyUse use)
{
	static KeyRing ring;
	KeySchema schema = find_schema();
	KeyRow rows[MAX_KEYS];
	Relation relation;
	int count;

	if (!OidIsValid(schema.oid))
		return NULL;

	require_usage(&schema);
	relation = open_table(schema.oid, &tables[use], AccessShareLock);
	count = read_rows(relation, &tables[use], rows);
	relation_close(relation, NoLock);

	if (count == 0)
		refuse_without_key(
			psprintf("The table idgen_keys.%s is empty.", tables[use].name));

	/* Each use has its own part of the ring, and leaves the other alone. */
	if (use == KEYS_FOR_SLUGS)
	{
		slug_derive_key(rows[0].secret, &ring.slug_key);
		ring.has_slug_key = true;
	}
	else
	{
		for (int i = 0; i < count; i++)
			mask_derive_key(rows[i].secret, &ring.mask_keys[i]);
		ring.mask_count = count;
	}
	sodium_memzero(rows, (size_t) count * sizeof(KeyRow));
	return &ring;
}

/*
 * The statement makes the secret itself, from 366 of the server's strong random
 * bits.  As a parameter, it could show in a plan that auto_explain logs.
 *
 * Like REFRESH MATERIALIZED VIEW it runs as the table's owner, so that a
 * trigger gains nothing from a caller who is a superuser.
 */
static void
insert_key(Relation relation, const KeyTable *table, int64 number)
{
	char *insert = psprintf(
		"INSERT INTO " SCHEMA_NAME ".%s VALUES (%lld, sha256("
		"uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || "
		"uuid_send(gen_random_uuid())))",
		table->name, (long long) number);
	int settings_level = NewGUCNestLevel();
	int security;
	Oid caller;

	GetUserIdAndSecContext(&caller, &security);
	SetUserIdAndSecContext(relation->rd_rel->relowner,
						   security | SECURITY_RESTRICTED_OPERATION);
	SPI_connect();
	if (SPI_execute(insert, false, 0) != SPI_OK_INSERT || SPI_processed != 1)
		refuse_table(table, "A trigger or a rule has turned the new key away.");
	SPI_finish();
	AtEOXact_GUC(false, settings_level);
	SetUserIdAndSecContext(caller, security);
}

/* A table that stays locked against other writers, and what it held. */
typedef struct LockedTable
{
	Relation relation;
	int count;
	int32 newest; /* the highest number, or 0 */
} LockedTable;

static LockedTable
lock_table(Oid schema, const KeyTable *table)
{
	LockedTable locked = {.relation =
							  open_table(schema, table, ShareRowExclusiveLock)};
	KeyRow rows[MAX_KEYS];

	if (!compat_owns_relation(RelationGetRelid(locked.relation)))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, table->name);

	locked.count = read_rows(locked.relation, table, rows);
	locked.newest = locked.count > 0 ? rows[0].number : 0;
	sodium_memzero(rows, sizeof(rows));
	return locked;
}

/* For idgen_create_key().  Returns whether either table was empty. */
SQL_FUNCTION(idgen_add_missing_keys);
Datum
idgen_add_missing_keys(PG_FUNCTION_ARGS)
{
	Oid schema = find_schema().oid;
	bool has_added = false;

	for (int use = 0; use < KEY_USE_COUNT; use++)
	{
		LockedTable locked = lock_table(schema, &tables[use]);

		if (locked.count == 0)
		{
			insert_key(locked.relation, &tables[use], 1);
			has_added = true;
		}
		relation_close(locked.relation, NoLock);
	}
	PG_RETURN_BOOL(has_added);
}

SQL_FUNCTION(idgen_rotate_key);
Datum
idgen_rotate_key(PG_FUNCTION_ARGS)
{
	const KeyTable *table = &tables[KEYS_FOR_MASKS];
	Oid schema = find_schema().oid;
	LockedTable locked = {0};

	if (OidIsValid(schema))
		locked = lock_table(schema, table);
	if (locked.count == 0)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("this database has no key to rotate"),
				errhint("Call idgen_create_key() for a first one. The keys in "
						"idgen.key_file are rotated by editing it."));
	if (locked.count == table->max_keys)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("this database has too many keys for masks"),
				errdetail("The limit is %d.", table->max_keys),
				errhint("Delete the oldest from idgen_keys.mask_keys. The "
						"links that they made will stop working."));

	insert_key(locked.relation, table, (int64) locked.newest + 1);
	relation_close(locked.relation, NoLock);
	PG_RETURN_INT32(locked.newest + 1);
}
