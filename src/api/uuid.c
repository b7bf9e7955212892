/*
 * uuid.c
 *	  UUIDs.  They use no shared state, so they work wherever SQL does.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/uuid.h"

#include "base/random.h"

SQL_FUNCTION(uuid_v4_opaque);
Datum
uuid_v4_opaque(PG_FUNCTION_ARGS)
{
	pg_uuid_t *uuid = palloc(sizeof(pg_uuid_t));

	random_fill(uuid->data, UUID_LEN);

	/* The version and the variant: RFC 9562, section 5.4. */
	uuid->data[6] = (uuid->data[6] & 0x0f) | 0x40;
	uuid->data[8] = (uuid->data[8] & 0x3f) | 0x80;
	PG_RETURN_UUID_P(uuid);
}
