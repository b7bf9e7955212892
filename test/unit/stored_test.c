/*
 * stored_test.c
 *	  What earlier releases have stored: a state file of each format, which a
 *	  real server wrote, and the names of holders.
 */
#include <stdio.h>

#include "check.h"
#include "snowflake/state_format.h"

#define WRITER		 "4d710361921a5769-af532376f9d4db92-9cde52f5d90063c4"
#define OTHER_HOLDER "1111111111111111-2222222222222222-3333333333333333"

static bool
read_fixture(int format, StateFile *saved)
{
	char path[64];
	uint8_t bytes[4096];
	size_t size;
	FILE *file;

	(void) snprintf(path, sizeof(path), "test/upgrade/state/format-%d.bin",
					format);
	file = fopen(path, "rb");
	if (file == NULL)
		return false;
	size = fread(bytes, 1, sizeof(bytes), file);
	return fclose(file) == 0 && size > 11 && bytes[11] == format &&
		   state_file_decode(bytes, size, saved, test_allocate) == DECODE_OK;
}

static const char *
name_of(Holder holder)
{
	static char text[HOLDER_TEXT_SIZE];

	holder_format(&holder, text);
	return text;
}

static bool
is_layout(const Layout *layout, const char *text)
{
	Layout wanted = layout_of(text);

	return layout_equal(layout, &wanted);
}

static void
check_format_1(const StateFile *saved)
{
	const Claim *claims = saved->claims.items;
	const Lease *lease = &saved->lease;

	CHECK(is_layout(&saved->layout, "default machine=4 sequence=18"));
	CHECK_EQUAL(saved->machine_id, 9);
	CHECK_EQUAL(saved->order_floor_ms, 1798380487640);
	CHECK_EQUAL(saved->moved_at_ms, 1798380488791);
	CHECK_EQUAL(saved->clock_horizons[LOGICAL_HYBRID], 117858663845855232);
	CHECK_EQUAL(saved->clock_horizons[LOGICAL_LAMPORT], 18179869209);

	CHECK_EQUAL(saved->horizon_count, 2);
	CHECK_EQUAL(state_file_horizon(saved, 5)->until_ms, 1798380486633);
	CHECK_EQUAL(state_file_horizon(saved, 9)->until_ms, 1798380490791);
	CHECK_TEXT(name_of(state_file_horizon(saved, 9)->holder), WRITER);

	CHECK_EQUAL(saved->claims.count, 5);
	CHECK(claims[0].machine_id == 5 && claims[0].until_ms == FOREVER_MS);
	CHECK(claims[1].term == 2 && claims[1].leased && !claims[2].leased);
	CHECK_TEXT(name_of(claims[2].holder), WRITER);
	CHECK_TEXT(name_of(claims[2].displaces), OTHER_HOLDER);
	CHECK_EQUAL(claims[4].until_ms, 1798380487606);

	CHECK_EQUAL(saved->retired_layout_count, 1);
	CHECK(is_layout(&saved->retired_layouts[0], "twitter"));

	CHECK_EQUAL(lease->boot, 0xd8ebe0c6db9d1301);
	CHECK_TEXT(name_of(lease->holder), WRITER);
	CHECK_EQUAL(lease->machine_id, 9);
	CHECK(layout_equal(&lease->layout, &saved->layout));
	CHECK_EQUAL(lease->from_ms, 1798380488713);
	CHECK_EQUAL(lease->until_ms, 1798380608713);
	CHECK(lease->token.bytes[0] == 0xce && lease->token.bytes[15] == 0xcc);
	CHECK(!token_is_set(&lease->next_token) && !lease->given_up);
}

/* With a new name, an upgraded server would take itself for another holder. */
static void
holders_keep_their_names(void)
{
	CHECK_TEXT(name_of(holder_from_facts(
				   &(HolderFacts){1, 2, "host", "/data", 50, 900})),
			   "15a659fb593a7fe1-1a7355888cd36d52-88fbd96d5eb83993");
	CHECK_TEXT(name_of(holder_from_facts(
				   &(HolderFacts){1, 2, "host", "/data", 50, 0})),
			   "caa18d2c781943c0-00da35e7a21a7461-88fbd96d5eb83993");
}

void
test_stored(void)
{
	for (int format = 1; format <= STATE_FILE_FORMAT; format++)
	{
		StateFile saved;
		bool opens = read_fixture(format, &saved);

		CHECK(opens);
		if (opens && format == 1)
			check_format_1(&saved);
	}
	holders_keep_their_names();
}
