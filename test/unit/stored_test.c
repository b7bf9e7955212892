/*
 * stored_test.c
 *	  What releases have stored: a state file of each format, and the names of
 *	  holders.  A real server wrote the file of format 1.
 */
#include <sodium.h>
#include <stdio.h>

#include "check.h"
#include "snowflake/state_format.h"

#define WRITER		 "4d710361921a5769-af532376f9d4db92-9cde52f5d90063c4"
#define OTHER_HOLDER "1111111111111111-2222222222222222-3333333333333333"

static const char format_2[] =
	/* The prefix. */
	"696467656e0d0a0000000002"
	/* The layout. */
	"0000012c148d03c100000001290a050c00"
	/* Machine ID, order floor and last move. */
	"0000000900000000000000650000000000000066"
	/* The logical clocks' horizons. */
	"00000000000000670000000000000068"
	/* The lengths of the lists. */
	"00000001000000010000000000000000"
	/* The previous machine ID, and when it changed. */
	"000000050000000000000069"
	/* The clock's history. */
	"000000000000006a000000000000006b000000000000006c000000000000006d"
	"000000000000006e"
	/* A horizon. */
	"0000000900000000000000010000000000000002000000000000000300000000"
	"0000006f"
	/* A claim. */
	"0000000900000002000000000000000100000000000000020000000000000003"
	"0000000000000004000000000000000500000000000000067fffffffffffffff"
	"01"
	/* The checksum. */
	"4fb2fcb9cad89c8122710617096328e0";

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

	/* The fields of format 2 are made from what there is. */
	CHECK_EQUAL(saved->format, 1);
	CHECK_EQUAL(saved->previous_machine_id, NO_MACHINE_ID);
	CHECK_EQUAL(saved->clock.first_ms, saved->moved_at_ms);
	CHECK_EQUAL(saved->clock.latest_ms, saved->moved_at_ms);
	CHECK(saved->clock.skipped_until_ms == 0 && saved->clock.given_up_ms == 0);
}

static void
check_format_2(const StateFile *saved)
{
	const ClockHistory *clock = &saved->clock;
	const Claim *claim = saved->claims.items;

	CHECK(is_layout(&saved->layout, "twitter"));
	CHECK(saved->machine_id == 9 && saved->previous_machine_id == 5);
	CHECK(saved->order_floor_ms == 101 && saved->moved_at_ms == 102);
	CHECK_EQUAL(saved->clock_horizons[LOGICAL_HYBRID], 103);
	CHECK_EQUAL(saved->clock_horizons[LOGICAL_LAMPORT], 104);
	CHECK_EQUAL(saved->changed_at_ms, 105);
	CHECK(clock->first_ms == 106 && clock->latest_ms == 107);
	CHECK(clock->skipped_from_ms == 108 && clock->skipped_until_ms == 109);
	CHECK_EQUAL(clock->given_up_ms, 110);
	CHECK_EQUAL(state_file_horizon(saved, 9)->until_ms, 111);
	CHECK(saved->claims.count == 1 && claim->term == 2 && claim->leased);
	CHECK(claim->holder.server == 1 && claim->displaces.host_path == 6);
}

static void
format_2_is_read_and_written_alike(void)
{
	uint8_t bytes[sizeof(format_2) / 2];
	uint8_t *again;
	StateFile saved;
	bool opens = sodium_hex2bin(bytes, sizeof(bytes), format_2,
								sizeof(format_2) - 1, NULL, NULL, NULL) == 0 &&
				 state_file_decode(bytes, sizeof(bytes), &saved,
								   test_allocate) == DECODE_OK;

	CHECK(opens);
	if (!opens)
		return;
	check_format_2(&saved);
	again = test_allocate(state_file_size(&saved));
	state_file_encode(&saved, again);
	CHECK(state_file_size(&saved) == sizeof(bytes) &&
		  memcmp(again, bytes, sizeof(bytes)) == 0);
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
	StateFile saved;
	bool opens = read_fixture(1, &saved);

	CHECK(opens);
	if (opens)
		check_format_1(&saved);
	format_2_is_read_and_written_alike();
	holders_keep_their_names();
}
