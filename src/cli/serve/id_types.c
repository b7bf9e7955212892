/*
 * id_types.c
 *	  The table of types, over the same pure rules that the extension has.
 *
 * To add a type, give it a row with its functions, and name it in the two lists
 * below the table and in openapi.json.
 */
#include <inttypes.h>
#include <pthread.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "cli/serve/id_types.h"
#include "formats/ksuid.h"
#include "formats/xid.h"
#include "snowflake/clock_history.h"
#include "util/fresh_random.h"
#include "util/now.h"
#include "util/pure.h"

#define SNOWFLAKE_LENGTH 19
#define UUID_LENGTH		 36

/* For the longest ID of any type, and a terminator. */
#define ID_TEXT_SIZE (TYPEID_MAX_PREFIX_LENGTH + 1 + TYPEID_SUFFIX_LENGTH + 1)

#define NO_TIME INT64_MIN

typedef struct Ksuid
{
	uint8_t random[KSUID_RANDOM_SIZE];
	int64_t unix_s;
} Ksuid;

/* All stamped types share it, so their IDs rise across all threads. */
static pthread_mutex_t stamp_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t last_stamp;

/* We keep no pool, because a snapshot of the machine would copy it. */
static void
fill_with_random(void *ids, int count)
{
	fresh_random_fill(ids, (size_t) count * WIDE_ID_SIZE);
}

static int64_t
make_opaque(void *ids, int count)
{
	uint8_t(*id)[WIDE_ID_SIZE] = ids;

	fill_with_random(ids, count);
	for (int i = 0; i < count; i++)
		uuid_mark_opaque(id[i]);
	return clock_wall_ms();
}

/* As in a server, stamps that are over a day ahead return to the clock. */
static int64_t
make_stamped(StampWriter write, void *ids, int count)
{
	uint8_t(*id)[WIDE_ID_SIZE] = ids;
	int64_t now_us;
	uint64_t first;

	pthread_mutex_lock(&stamp_lock);
	now_us = clock_wall_us();
	if (is_far_ahead((int64_t) (last_stamp >> STAMP_FRACTION_BITS),
					 now_us / 1000))
		last_stamp = 0;
	first = stamp_next(last_stamp, stamp_of_clock(now_us));
	last_stamp = first + (uint64_t) count - 1;
	pthread_mutex_unlock(&stamp_lock);

	fill_with_random(ids, count);
	for (int i = 0; i < count; i++)
		write(first + (uint64_t) i, bytes_get64(id[i]), id[i]);
	return now_us / 1000;
}

static int64_t
make_uuid7(void *ids, int count)
{
	return make_stamped(stamp_write_uuid, ids, count);
}

static int64_t
make_ulid(void *ids, int count)
{
	return make_stamped(stamp_write_ulid, ids, count);
}

static int
compare_ksuids(const void *a, const void *b)
{
	return memcmp(((const Ksuid *) a)->random, ((const Ksuid *) b)->random,
				  KSUID_RANDOM_SIZE);
}

/* We sort a list, since with a counter one ID would give away the rest. */
static int64_t
make_ksuid(void *ids, int count)
{
	Ksuid *id = ids;
	int64_t now_ms = clock_wall_ms();

	fresh_random_fill(ids, (size_t) count * sizeof(Ksuid));
	for (int i = 0; i < count; i++)
		id[i].unix_s = now_ms / MS_PER_SECOND;
	qsort(ids, (size_t) count, sizeof(Ksuid), compare_ksuids);
	return now_ms;
}

/*
 * All threads share one series.  With one each, only chance would keep their
 * IDs apart.
 */
static int64_t
make_xid(void *ids, int count)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static XidSeries series;
	uint8_t(*id)[OBJECT_ID_SIZE] = ids;
	int64_t now_ms;

	pthread_mutex_lock(&lock);
	now_ms = clock_wall_ms();
	for (int i = 0; i < count; i++)
		xid_next_bytes(&series, now_ms / MS_PER_SECOND, fresh_random_fill,
					   id[i]);
	pthread_mutex_unlock(&lock);
	return now_ms;
}

/* What follows an ID in an answer leaves room for snprintf()'s terminator. */
static char *
write_snowflake(const void *id, Scanner prefix, char *text)
{
	return text + snprintf(text, SNOWFLAKE_LENGTH + 1, "%" PRId64,
						   *(const int64_t *) id);
}

static char *
write_uuid(const void *id, Scanner prefix, char *text)
{
	static const size_t groups[] = {4, 2, 2, 2, 6};
	const uint8_t *bytes = id;
	char hex[2 * WIDE_ID_SIZE + 1];
	const char *digits = sodium_bin2hex(hex, sizeof(hex), bytes, WIDE_ID_SIZE);

	for (int i = 0; i < 5; i++)
	{
		if (i > 0)
			*text++ = '-';
		memcpy(text, digits, 2 * groups[i]);
		text += 2 * groups[i];
		digits += 2 * groups[i];
	}
	return text;
}

static char *
write_typeid(const void *id, Scanner prefix, char *text)
{
	typeid_write(prefix, id, text);
	return text + typeid_length(prefix);
}

static char *
write_ulid(const void *id, Scanner prefix, char *text)
{
	ulid_format(id, text);
	return text + ULID_LENGTH;
}

static char *
write_ksuid(const void *id, Scanner prefix, char *text)
{
	const Ksuid *ksuid = id;

	ksuid_format(ksuid->unix_s, ksuid->random, text);
	return text + KSUID_LENGTH;
}

static char *
write_xid(const void *id, Scanner prefix, char *text)
{
	xid_format(id, text);
	return text + XID_LENGTH;
}

/* Begins a description with what all types have. */
static DescribeResult
describe_text(const IdType *type, const char *text, int64_t created_ms,
			  Reading *reading)
{
	char time[CALENDAR_TEXT_SIZE];

	if (created_ms != NO_TIME)
		(void) calendar_format_full(created_ms, time);
	reading->description =
		json_pack("{s:s, s:s, s:s?}", "id", text, "type", type->name,
				  "created_at", created_ms != NO_TIME ? time : NULL);
	return DESCRIBED;
}

/* The same for an ID in memory, of a type that has no prefix. */
static DescribeResult
describe(const IdType *type, const void *id, int64_t created_ms,
		 Reading *reading)
{
	char text[ID_TEXT_SIZE];

	*type->write(id, (Scanner){0}, text) = '\0';
	return describe_text(type, text, created_ms, reading);
}

/* Longer numbers are left to the types whose digits may all be decimal. */
static DescribeResult
read_snowflake(const IdType *type, Scanner text, Reading *reading)
{
	const Layout *layout = reading->layout_or_null;
	IdFields fields;
	int worker_bits;
	int64_t id;

	if (id_text_digit_count(text) >= ULID_LENGTH ||
		decimal_parse(&text, &id) != ID_TEXT_OK)
		return DESCRIBE_NO_ID;
	if (layout == NULL)
		return DESCRIBE_NO_LAYOUT;
	fields = layout_split(layout, id);
	worker_bits = layout_worker_bits(layout);
	if (fields.tick > layout_last_tick(layout))
		return DESCRIBE_OUTSIDE_LAYOUT;

	(void) describe(type, &id, layout_tick_start_ms(layout, fields.tick),
					reading);
	(void) json_object_update_new(
		reading->description,
		json_pack("{s:i, s:i, s:i, s:i}", "machine_id", fields.machine_id,
				  "region", fields.machine_id >> worker_bits, "worker",
				  (int) (fields.machine_id & max_of_bits(worker_bits)),
				  "sequence", fields.sequence));
	return DESCRIBED;
}

static DescribeResult
read_opaque(const IdType *type, Scanner text, Reading *reading)
{
	uint8_t id[WIDE_ID_SIZE];

	if (hex_parse(&text, id, sizeof(id)) != ID_TEXT_OK || !uuid_is_opaque(id))
		return DESCRIBE_NO_ID;
	return describe(type, id, NO_TIME, reading);
}

static DescribeResult
read_uuid7(const IdType *type, Scanner text, Reading *reading)
{
	uint8_t id[WIDE_ID_SIZE];

	if (hex_parse(&text, id, sizeof(id)) != ID_TEXT_OK || !stamp_is_in_uuid(id))
		return DESCRIBE_NO_ID;
	return describe(type, id, stamp_read_ms(id), reading);
}

/* No other type has both an underscore and a letter. */
static bool
looks_like_typeid(Scanner text)
{
	bool has_underscore = false;
	bool has_letter = false;

	for (; !scan_done(&text); text.next++)
	{
		has_underscore |= *text.next == '_';
		has_letter |= (*text.next >= 'a' && *text.next <= 'z') ||
					  (*text.next >= 'A' && *text.next <= 'Z');
	}
	return has_underscore && has_letter;
}

/*
 * A TypeID has only one spelling, so it may have no wrapping.  Without a prefix
 * it is a ULID's text too, and we take it only if we could have issued it.
 */
static DescribeResult
read_typeid(const IdType *type, Scanner unwrapped, Reading *reading)
{
	char text[ID_TEXT_SIZE];
	char uuid[UUID_LENGTH + 1];
	bool has_time;
	TypeId id;

	if (!typeid_read(reading->text, &id, &reading->error))
		return looks_like_typeid(reading->text) ? DESCRIBE_BAD_TYPEID
												: DESCRIBE_NO_ID;
	has_time = stamp_is_in_uuid(id.uuid);
	if (scan_done(&id.prefix) && !has_time)
		return DESCRIBE_NO_ID;

	*write_typeid(id.uuid, id.prefix, text) = '\0';
	*write_uuid(id.uuid, id.prefix, uuid) = '\0';
	(void) describe_text(type, text,
						 has_time ? stamp_read_ms(id.uuid) : NO_TIME, reading);
	(void) json_object_update_new(
		reading->description,
		json_pack("{s:s#, s:s}", "prefix", id.prefix.next,
				  scan_remaining(&id.prefix), "uuid", uuid));
	return DESCRIBED;
}

/* ulid_parse() alone would also take a UUID, of any version. */
static DescribeResult
read_ulid(const IdType *type, Scanner text, Reading *reading)
{
	uint8_t id[WIDE_ID_SIZE];

	if (id_text_digit_count(text) != ULID_LENGTH ||
		ulid_parse(&text, id) != ID_TEXT_OK)
		return DESCRIBE_NO_ID;
	return describe(type, id, stamp_read_ms(id), reading);
}

/* Like digits_parse(), and also spells the ID as we would. */
static bool
read_digits(Scanner text, const char *alphabet, uint8_t *digits, int length,
			char id[ID_TEXT_SIZE])
{
	if (digits_parse(&text, alphabet, digits, length) != ID_TEXT_OK)
		return false;
	for (int i = 0; i < length; i++)
		id[i] = alphabet[digits[i]];
	id[length] = '\0';
	return true;
}

static DescribeResult
read_ksuid(const IdType *type, Scanner text, Reading *reading)
{
	uint8_t digits[KSUID_LENGTH];
	char id[ID_TEXT_SIZE];
	int64_t unix_s;

	if (!read_digits(text, BASE62_ALPHABET, digits, KSUID_LENGTH, id) ||
		ksuid_time_of_digits(digits, &unix_s) != ID_TEXT_OK)
		return DESCRIBE_NO_ID;
	return describe_text(type, id, unix_s * MS_PER_SECOND, reading);
}

/*
 * Twenty decimal digits are more likely a Snowflake with one too many.  Every
 * XID from 2012 to 2106 begins with a letter.
 */
static DescribeResult
read_xid(const IdType *type, Scanner text, Reading *reading)
{
	uint8_t digits[XID_LENGTH];
	char id[ID_TEXT_SIZE];
	int64_t unix_s;

	if (!read_digits(text, XID_ALPHABET, digits, XID_LENGTH, id) ||
		strspn(id, "0123456789") == XID_LENGTH ||
		xid_time_of_digits(digits, &unix_s) != ID_TEXT_OK)
		return DESCRIBE_NO_ID;
	return describe_text(type, id, unix_s * MS_PER_SECOND, reading);
}

/* A text is of the first type that reads it, so "typeid" is before "ulid". */
const IdType id_types[] = {{.name = "time",
							.size = sizeof(int64_t),
							.max_length = SNOWFLAKE_LENGTH,
							.write = write_snowflake,
							.read = read_snowflake},
						   {.name = "opaque",
							.size = WIDE_ID_SIZE,
							.max_length = UUID_LENGTH,
							.make = make_opaque,
							.write = write_uuid,
							.read = read_opaque},
						   {.name = "uuid7",
							.size = WIDE_ID_SIZE,
							.max_length = UUID_LENGTH,
							.make = make_uuid7,
							.write = write_uuid,
							.read = read_uuid7},
						   {.name = "typeid",
							.size = WIDE_ID_SIZE,
							.max_length = 1 + TYPEID_SUFFIX_LENGTH,
							.make = make_uuid7,
							.write = write_typeid,
							.read = read_typeid,
							.takes_prefix = true},
						   {.name = "ulid",
							.size = WIDE_ID_SIZE,
							.max_length = ULID_LENGTH,
							.make = make_ulid,
							.write = write_ulid,
							.read = read_ulid},
						   {.name = "ksuid",
							.size = sizeof(Ksuid),
							.max_length = KSUID_LENGTH,
							.make = make_ksuid,
							.write = write_ksuid,
							.read = read_ksuid},
						   {.name = "xid",
							.size = OBJECT_ID_SIZE,
							.max_length = XID_LENGTH,
							.make = make_xid,
							.write = write_xid,
							.read = read_xid}};

const char id_type_names[] =
	"time (a Snowflake), opaque (a UUIDv4), uuid7, typeid, ulid, ksuid or xid";
const char id_type_forms[] =
	"a Snowflake in decimal digits, a UUID of version 4 or 7, a TypeID, "
	"a ULID, a KSUID or an XID";

const int id_type_count = LENGTH_OF(id_types);

_Static_assert(LENGTH_OF(id_types) <= MAX_ID_TYPES, "raise MAX_ID_TYPES");

const IdType *
id_type_named(Scanner name)
{
	scan_trim_blanks(&name);
	for (int i = 0; i < id_type_count; i++)
	{
		if (scan_equals(name, id_types[i].name))
			return &id_types[i];
	}
	return NULL;
}

DescribeResult
id_describe(Reading *reading)
{
	DescribeResult result = DESCRIBE_NO_ID;
	Scanner unwrapped = reading->text;

	scan_unwrap(&unwrapped, SCAN_QUOTES SCAN_BRACKETS);
	for (int i = 0; i < id_type_count && result == DESCRIBE_NO_ID; i++)
		result = id_types[i].read(&id_types[i], unwrapped, reading);
	return result;
}
