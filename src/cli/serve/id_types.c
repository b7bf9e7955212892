/*
 * id_types.c
 *	  The table of types, over the same pure rules that the extension has.
 */
#include <inttypes.h>
#include <pthread.h>
#include <sodium.h>
#include <string.h>

#include "cli/serve/id_types.h"
#include "formats/id_text.h"
#include "snowflake/clock_history.h"
#include "util/fresh_random.h"
#include "util/now.h"

/* Version 7 UUIDs and ULIDs share it, so they rise across all threads. */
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

static char *
write_snowflake(const void *id, char *text)
{
	return text +
		   snprintf(text, MAX_ID_LENGTH, "%" PRId64, *(const int64_t *) id);
}

static char *
write_uuid(const void *id, char *text)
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
write_ulid(const void *id, char *text)
{
	ulid_format(id, text);
	return text + ULID_LENGTH;
}

const IdType id_types[ID_TYPE_COUNT] = {
	[TYPE_SNOWFLAKE] = {"time", sizeof(int64_t), NULL, write_snowflake},
	[TYPE_OPAQUE] = {"opaque", WIDE_ID_SIZE, make_opaque, write_uuid},
	[TYPE_UUID7] = {"uuid7", WIDE_ID_SIZE, make_uuid7, write_uuid},
	[TYPE_ULID] = {"ulid", WIDE_ID_SIZE, make_ulid, write_ulid}};

const IdType *
id_type_named(Scanner name)
{
	scan_trim_blanks(&name);
	for (int i = 0; i < ID_TYPE_COUNT; i++)
	{
		if (scan_equals(name, id_types[i].name))
			return &id_types[i];
	}
	return NULL;
}

/* What all types have.  An opaque ID has no time, so that comes out as null. */
static json_t *
describe(int type, const void *id, int64_t created_ms)
{
	char text[MAX_ID_LENGTH + 1];
	char time[CALENDAR_TEXT_SIZE];

	*id_types[type].write(id, text) = '\0';
	(void) calendar_format_full(created_ms, time);
	return json_pack("{s:s, s:s, s:s?}", "id", text, "type",
					 id_types[type].name, "created_at",
					 type != TYPE_OPAQUE ? time : NULL);
}

static DescribeResult
describe_snowflake(int64_t id, const Layout *layout, json_t **description)
{
	IdFields fields = layout_split(layout, id);
	int worker_bits = layout_worker_bits(layout);

	if (fields.tick > layout_last_tick(layout))
		return DESCRIBE_OUTSIDE_LAYOUT;
	*description = describe(TYPE_SNOWFLAKE, &id,
							layout_tick_start_ms(layout, fields.tick));
	(void) json_object_update_new(
		*description,
		json_pack("{s:i, s:i, s:i, s:i}", "machine_id", fields.machine_id,
				  "region", fields.machine_id >> worker_bits, "worker",
				  (int) (fields.machine_id & max_of_bits(worker_bits)),
				  "sequence", fields.sequence));
	return DESCRIBED;
}

/* The number of digits tells the types apart, even if all are decimal. */
DescribeResult
id_describe(Scanner text, const Layout *layout_or_null, json_t **description)
{
	uint8_t id[WIDE_ID_SIZE];
	int64_t number;
	int digits;
	int type;

	scan_unwrap(&text, SCAN_QUOTES SCAN_BRACKETS);
	digits = id_text_digit_count(text);
	if (digits < ULID_LENGTH && decimal_parse(&text, &number) == ID_TEXT_OK)
		return layout_or_null != NULL
				   ? describe_snowflake(number, layout_or_null, description)
				   : DESCRIBE_NO_LAYOUT;
	if (digits < ULID_LENGTH || ulid_parse(&text, id) != ID_TEXT_OK)
		return DESCRIBE_NO_ID;

	if (digits == ULID_LENGTH)
		type = TYPE_ULID;
	else if (stamp_is_in_uuid(id))
		type = TYPE_UUID7;
	else if (uuid_is_opaque(id))
		type = TYPE_OPAQUE;
	else
		return DESCRIBE_NO_ID;
	*description = describe(type, id, stamp_read_ms(id));
	return DESCRIBED;
}
