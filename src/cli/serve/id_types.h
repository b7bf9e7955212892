/*
 * id_types.h
 *	  The types of ID that the service issues: how each is made, written and
 *	  read.  Any thread may use these.
 */
#ifndef IDGEN_CLI_SERVE_ID_TYPES_H
#define IDGEN_CLI_SERVE_ID_TYPES_H

#include <jansson.h>

#include "snowflake/layout.h"

#define MAX_ID_LENGTH 36

typedef struct IdType
{
	const char *name;
	size_t size; /* of an ID in memory */

	/*
	 * Fills an array with new IDs, and returns the time in Unix milliseconds.
	 * It is NULL for Snowflakes, which can fail or wait: see snowflakes.h.
	 */
	int64_t (*make)(void *ids, int count);

	/* Writes an ID with no terminator, and returns the end of its text. */
	char *(*write)(const void *id, char *text);
} IdType;

enum
{
	TYPE_SNOWFLAKE,
	TYPE_OPAQUE,
	TYPE_UUID7,
	TYPE_ULID,
	ID_TYPE_COUNT
};

extern const IdType id_types[ID_TYPE_COUNT];

#define ID_TYPE_NAMES "time (a Snowflake), opaque (a UUIDv4), uuid7 or ulid"

/* Takes any letter case, and blanks around it.  NULL if there is none. */
extern const IdType *id_type_named(Scanner name);

typedef enum DescribeResult
{
	DESCRIBED,
	DESCRIBE_NO_ID,

	/* It is a number, so it may be a Snowflake. */
	DESCRIBE_NO_LAYOUT,
	DESCRIBE_OUTSIDE_LAYOUT
} DescribeResult;

/* Reads an ID of any type, as people paste it, into a new JSON object. */
extern DescribeResult id_describe(Scanner text, const Layout *layout_or_null,
								  json_t **description);

#endif
