/*
 * state_file_test.c
 *	  The bytes of the state file.
 */
#include <sodium.h>

#include "check.h"
#include "snowflake/state_format.h"

#define CHECKSUM_SIZE 16
#define LEASE_SIZE	  102

static DecodeResult
decode_copy(const uint8_t *bytes, size_t size, StateFile *file)
{
	return state_file_decode(test_copy(bytes, size), size, file, test_allocate);
}

static void
a_file_is_read_whole_or_not_at_all(void)
{
	Horizon horizons[] = {{7, {1, 2, 3}, 1000}, {9, {4, 5, 6}, 0}};
	Claim claims[] = {{7, 2, {1, 2, 3}, {4, 5, 6}, FOREVER_MS}};
	Layout retired[] = {layout_of("sonyflake")};
	StateFile file = {.layout = layout_of("twitter"),
					  .machine_id = 7,
					  .order_floor_ms = 11,
					  .moved_at_ms = 12,
					  .clock_horizons = {13, 14},
					  .horizons = horizons,
					  .horizon_count = 2,
					  .claims = {claims, 1},
					  .retired_layouts = retired,
					  .retired_layout_count = 1};
	size_t size = state_file_size(&file);
	uint8_t *bytes = test_allocate(size + 1);
	uint8_t *again = test_allocate(size);
	StateFile decoded = {0};
	int accepted = 0;

	state_file_encode(&file, bytes);
	CHECK_EQUAL(size, 303);
	CHECK_EQUAL(decode_copy(bytes, size, &decoded), DECODE_OK);
	CHECK_EQUAL(state_file_horizon(&decoded, 7)->until_ms, 1000);
	CHECK_EQUAL(decoded.order_floor_ms, 11);
	CHECK_EQUAL(decoded.clock_horizons[LOGICAL_LAMPORT], 14);
	CHECK_EQUAL(decoded.claims.items[0].displaces.host_path, 6);
	state_file_encode(&decoded, again);
	CHECK_EQUAL(memcmp(bytes, again, size), 0);

	for (size_t length = 0; length <= size + 1; length++)
		accepted += decode_copy(bytes, length, &decoded) == DECODE_OK;
	CHECK_EQUAL(accepted, 1);

	for (size_t bit = 0; bit < size * 8; bit++)
	{
		bytes[bit / 8] ^= 1 << bit % 8;
		accepted += decode_copy(bytes, size, &decoded) == DECODE_OK;
		bytes[bit / 8] ^= 1 << bit % 8;
	}
	CHECK_EQUAL(accepted, 1);

	claims[0].holder.server = 0;
	state_file_encode(&file, bytes);
	CHECK_EQUAL(decode_copy(bytes, size, &decoded), DECODE_DAMAGED);
}

/* Changes one byte, counted from the end, and makes the checksum fit. */
static DecodeResult
decode_altered(const uint8_t *bytes, size_t size, size_t from_end, int value)
{
	uint8_t *altered = test_copy(bytes, size);
	size_t sum_at = size - CHECKSUM_SIZE;
	StateFile file;

	altered[sum_at - from_end] = (uint8_t) value;
	crypto_generichash(altered + sum_at, CHECKSUM_SIZE, altered, sum_at, NULL,
					   0);
	return decode_copy(altered, size, &file);
}

static void
only_a_sound_file_can_be_too_new(void)
{
	Layout layout = layout_of("twitter");
	StateFile file = state_file_blank(&layout);
	size_t size = state_file_size(&file);
	size_t version = size - CHECKSUM_SIZE - 11;
	uint8_t *bytes = test_allocate(size);

	state_file_encode(&file, bytes);
	CHECK_EQUAL(decode_altered(bytes, size, version, STATE_FILE_FORMAT + 1),
				DECODE_TOO_NEW);
	CHECK_EQUAL(decode_altered(bytes, size, version, 1), DECODE_DAMAGED);
	CHECK_EQUAL(decode_altered(bytes, size, version, 0), DECODE_DAMAGED);

	/* The sign of each time in the clock's history. */
	for (size_t from_end = 8; from_end <= 40; from_end += 8)
	{
		CHECK_EQUAL(decode_altered(bytes, size, from_end, 0x7f), DECODE_OK);
		CHECK_EQUAL(decode_altered(bytes, size, from_end, 0x80),
					DECODE_DAMAGED);
	}

	bytes[11] = STATE_FILE_FORMAT + 1;
	CHECK_EQUAL(decode_copy(bytes, size, &file), DECODE_DAMAGED);
}

static void
a_lease_and_the_flags_are_stored(void)
{
	Layout layout = layout_of("twitter");
	Claim claim = {7, 2, {1, 2, 3}, {0}, FOREVER_MS, true};
	StateFile file = {.layout = layout, .claims = {&claim, 1}};
	size_t size_without = state_file_size(&file);
	size_t size = size_without + LEASE_SIZE;
	uint8_t *bytes = test_allocate(size);
	StateFile decoded = {0};

	file.lease =
		(Lease){9, {4, 5, 6}, 7, layout, 11, FOREVER_MS, {{21}}, {{22}}, true};
	CHECK_EQUAL(state_file_size(&file), size);
	state_file_encode(&file, bytes);
	CHECK_EQUAL(decode_copy(bytes, size, &decoded), DECODE_OK);
	CHECK(decoded.claims.count == 1 && decoded.claims.items[0].leased);
	CHECK_EQUAL(decoded.lease.until_ms, FOREVER_MS);
	CHECK_EQUAL(decoded.lease.next_token.bytes[0], 22);
	CHECK(decoded.lease.given_up);

	/* The lease's flag, the claim's, and the last byte of the boot. */
	CHECK_EQUAL(decode_altered(bytes, size, 1, 0), DECODE_OK);
	CHECK_EQUAL(decode_altered(bytes, size, 1, 2), DECODE_DAMAGED);
	CHECK_EQUAL(decode_altered(bytes, size, LEASE_SIZE + 1, 0), DECODE_OK);
	CHECK_EQUAL(decode_altered(bytes, size, LEASE_SIZE + 1, 2), DECODE_DAMAGED);
	CHECK_EQUAL(decode_altered(bytes, size, LEASE_SIZE - 7, 1), DECODE_OK);
	CHECK_EQUAL(decode_altered(bytes, size, LEASE_SIZE - 7, 0), DECODE_DAMAGED);
}

void
test_state_file(void)
{
	a_file_is_read_whole_or_not_at_all();
	only_a_sound_file_can_be_too_new();
	a_lease_and_the_flags_are_stored();
}
