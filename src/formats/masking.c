/*
 * masking.c
 *	  snowflake_mask() and snowflake_unmask().  Their arguments are a value, and
 *	  optionally a scope and then a key.  With no key, they use idgen.key_file.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/uuid.h"

#include "formats/formats.h"
#include "util/sql_function.h"

#define SCOPE_POSITION 1
#define KEY_POSITION   2

/*
 * A call site's last key argument, kept in fn_extra because deriving is slow.
 */
typedef struct GivenKey
{
	uint8 secret[MASK_SECRET_SIZE];
	MaskKey key;
} GivenKey;

static inline MaskScope
scope_argument(FunctionCallInfo fcinfo)
{
	Scanner scope;

	if (PG_NARGS() <= SCOPE_POSITION)
		return (MaskScope){0};
	scope = utf8_argument(fcinfo, SCOPE_POSITION, "scope", MASK_MAX_SCOPE_SIZE);
	return (MaskScope){scope.next, (size_t) scan_remaining(&scope)};
}

static const MaskKey *
given_key(FunctionCallInfo fcinfo)
{
	bytea *argument = PG_GETARG_BYTEA_PP(KEY_POSITION);
	const char *secret = VARDATA_ANY(argument);
	size_t size = VARSIZE_ANY_EXHDR(argument);
	FmgrInfo *call = fcinfo->flinfo;
	GivenKey *given = call->fn_extra;

	if (unlikely(size != MASK_SECRET_SIZE))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("key has the wrong length"),
				errdetail("A key has %d bytes, and this one has %zu.",
						  MASK_SECRET_SIZE, size),
				errhint("Pass hexadecimal text through decode(..., 'hex')."));

	if (given == NULL)
		given = call->fn_extra =
			MemoryContextAlloc(call->fn_mcxt, sizeof(GivenKey));
	else if (memcmp(given->secret, secret, MASK_SECRET_SIZE) == 0)
		return &given->key;

	memcpy(given->secret, secret, MASK_SECRET_SIZE);
	mask_derive_key(given->secret, &given->key);
	return &given->key;
}

/* Gives the keys to use, and returns their number, which is at least one. */
static inline int
keys_argument(FunctionCallInfo fcinfo, const MaskKey **keys)
{
	const KeyRing *ring;

	if (PG_NARGS() > KEY_POSITION)
	{
		*keys = given_key(fcinfo);
		return 1;
	}
	ring = key_file_keys();
	*keys = ring->keys;
	return ring->count;
}

SQL_FUNCTION(snowflake_mask);
Datum
snowflake_mask(PG_FUNCTION_ARGS)
{
	int64 id = unsigned_id_argument(fcinfo, 0);
	MaskScope scope = scope_argument(fcinfo);
	pg_uuid_t *mask = palloc(sizeof(pg_uuid_t));
	const MaskKey *keys;

	(void) keys_argument(fcinfo, &keys);
	mask_id(&keys[0], scope, id, mask->data);
	PG_RETURN_UUID_P(mask);
}

SQL_FUNCTION(snowflake_unmask);
Datum
snowflake_unmask(PG_FUNCTION_ARGS)
{
	const pg_uuid_t *mask = PG_GETARG_UUID_P(0);
	MaskScope scope = scope_argument(fcinfo);
	const MaskKey *keys;
	int count = keys_argument(fcinfo, &keys);
	int64_t id;

	for (int i = 0; i < count; i++)
	{
		if (unmask_id(&keys[i], scope, mask->data, &id))
			PG_RETURN_INT64(id);
	}
	PG_RETURN_NULL();
}
