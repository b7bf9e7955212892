/*
 * state_format.c
 *	  The state file as bytes, which docs/reference.md describes.  A format
 *	  that has been released must stay readable.
 *
 * Pure C.
 */
#include <assert.h>
#include <sodium.h>

#include "snowflake/state_format.h"
#include "util/bytes.h"
#include "util/pure.h"

#define MAGIC		 UINT64_C(0x696467656e0d0a00) /* "idgen\r\n" */
#define PREFIX_SIZE	 (8 + 4)
#define HEADER_SIZE	 (PREFIX_SIZE + LAYOUT_ENCODED_SIZE + 4 + 4 * 8 + 4 * 4)
#define HOLDER_SIZE	 (3 * 8)
#define HORIZON_SIZE (4 + HOLDER_SIZE + 8)
#define CLAIM_SIZE	 (4 + 4 + 2 * HOLDER_SIZE + 8 + 1)
#define LEASE_SIZE                                                             \
	(8 + HOLDER_SIZE + 4 + LAYOUT_ENCODED_SIZE + 8 + 8 + 2 * TOKEN_SIZE + 1)
#define CHECKSUM_SIZE 16

/* What format 2 has added to the header. */
#define HISTORY_SIZE (4 + 6 * 8)

StateFile
state_file_blank(const Layout *layout)
{
	return (StateFile){.layout = *layout,
					   .machine_id = NO_MACHINE_ID,
					   .previous_machine_id = NO_MACHINE_ID};
}

Horizon *
state_file_horizon(const StateFile *file, int32_t machine_id)
{
	for (int i = 0; i < file->horizon_count; i++)
	{
		if (file->horizons[i].machine_id == machine_id)
			return &file->horizons[i];
	}
	return NULL;
}

Horizon *
state_file_add_horizon(StateFile *file, int32_t machine_id, Allocator allocate)
{
	file->horizons = array_grow(allocate, file->horizons, file->horizon_count,
								1, sizeof(Horizon));
	file->horizons[file->horizon_count].machine_id = machine_id;
	return &file->horizons[file->horizon_count++];
}

int64_t
state_file_used_until_ms(const StateFile *file, int32_t machine_id)
{
	Claims claims = claims_on(file->claims, machine_id);
	const Horizon *horizon = state_file_horizon(file, machine_id);
	int64_t until_ms = horizon != NULL ? horizon->until_ms : 0;

	for (int i = 0; i < claims.count; i++)
	{
		if (claims.items[i].until_ms != FOREVER_MS)
			until_ms = MAX(until_ms, claims.items[i].until_ms);
	}
	return until_ms;
}

int64_t
state_file_position_ms(const StateFile *file)
{
	const Horizon *current = state_file_horizon(file, file->machine_id);

	return current != NULL ? MAX(file->order_floor_ms, current->until_ms) : 0;
}

bool
state_file_belongs_to(const StateFile *file, const Holder *self)
{
	const Horizon *current = state_file_horizon(file, file->machine_id);

	return current != NULL && holder_equal(&current->holder, self);
}

static uint64_t
size_in_format(const StateFile *file, int format, bool has_lease)
{
	return (format >= 2 ? HEADER_SIZE + (uint64_t) HISTORY_SIZE : HEADER_SIZE) +
		   (uint64_t) file->horizon_count * HORIZON_SIZE +
		   (uint64_t) file->claims.count * CLAIM_SIZE +
		   (uint64_t) file->retired_layout_count * LAYOUT_ENCODED_SIZE +
		   (has_lease ? LEASE_SIZE : 0) + CHECKSUM_SIZE;
}

size_t
state_file_size(const StateFile *file)
{
	return (size_t) size_in_format(file, STATE_FILE_FORMAT,
								   file->lease.boot != 0);
}

static void
checksum(const uint8_t *bytes, size_t size, uint8_t sum[CHECKSUM_SIZE])
{
	crypto_generichash(sum, CHECKSUM_SIZE, bytes, size - CHECKSUM_SIZE, NULL,
					   0);
}

static void
put_holder(uint8_t **cursor, const Holder *holder)
{
	bytes_put(cursor, 8, holder->server);
	bytes_put(cursor, 8, holder->directory);
	bytes_put(cursor, 8, holder->host_path);
}

static void
put_layout(uint8_t **cursor, const Layout *layout)
{
	layout_encode(layout, *cursor);
	*cursor += LAYOUT_ENCODED_SIZE;
}

static void
put_token(uint8_t **cursor, const Token *token)
{
	memcpy(*cursor, token->bytes, TOKEN_SIZE);
	*cursor += TOKEN_SIZE;
}

static void
put_lease(uint8_t **cursor, const Lease *lease)
{
	bytes_put(cursor, 8, lease->boot);
	put_holder(cursor, &lease->holder);
	bytes_put(cursor, 4, (uint64_t) lease->machine_id);
	put_layout(cursor, &lease->layout);
	bytes_put(cursor, 8, (uint64_t) lease->from_ms);
	bytes_put(cursor, 8, (uint64_t) lease->until_ms);
	put_token(cursor, &lease->token);
	put_token(cursor, &lease->next_token);
	bytes_put(cursor, 1, lease->given_up);
}

static void
put_history(uint8_t **cursor, const StateFile *file)
{
	bytes_put(cursor, 4, (uint64_t) file->previous_machine_id);
	bytes_put(cursor, 8, (uint64_t) file->changed_at_ms);
	bytes_put(cursor, 8, (uint64_t) file->clock.first_ms);
	bytes_put(cursor, 8, (uint64_t) file->clock.latest_ms);
	bytes_put(cursor, 8, (uint64_t) file->clock.skipped_from_ms);
	bytes_put(cursor, 8, (uint64_t) file->clock.skipped_until_ms);
	bytes_put(cursor, 8, (uint64_t) file->clock.given_up_ms);
}

void
state_file_encode(const StateFile *file, uint8_t *bytes)
{
	uint8_t *cursor = bytes;

	bytes_put(&cursor, 8, MAGIC);
	bytes_put(&cursor, 4, STATE_FILE_FORMAT);
	put_layout(&cursor, &file->layout);
	bytes_put(&cursor, 4, (uint64_t) file->machine_id);
	bytes_put(&cursor, 8, (uint64_t) file->order_floor_ms);
	bytes_put(&cursor, 8, (uint64_t) file->moved_at_ms);
	bytes_put(&cursor, 8, file->clock_horizons[LOGICAL_HYBRID]);
	bytes_put(&cursor, 8, file->clock_horizons[LOGICAL_LAMPORT]);
	bytes_put(&cursor, 4, (uint64_t) file->horizon_count);
	bytes_put(&cursor, 4, (uint64_t) file->claims.count);
	bytes_put(&cursor, 4, (uint64_t) file->retired_layout_count);
	bytes_put(&cursor, 4, file->lease.boot != 0);
	put_history(&cursor, file);

	for (int i = 0; i < file->horizon_count; i++)
	{
		const Horizon *horizon = &file->horizons[i];

		bytes_put(&cursor, 4, (uint64_t) horizon->machine_id);
		put_holder(&cursor, &horizon->holder);
		bytes_put(&cursor, 8, (uint64_t) horizon->until_ms);
	}
	for (int i = 0; i < file->claims.count; i++)
	{
		const Claim *claim = &file->claims.items[i];

		bytes_put(&cursor, 4, (uint64_t) claim->machine_id);
		bytes_put(&cursor, 4, (uint64_t) claim->term);
		put_holder(&cursor, &claim->holder);
		put_holder(&cursor, &claim->displaces);
		bytes_put(&cursor, 8, (uint64_t) claim->until_ms);
		bytes_put(&cursor, 1, claim->leased);
	}
	for (int i = 0; i < file->retired_layout_count; i++)
		put_layout(&cursor, &file->retired_layouts[i]);
	if (file->lease.boot != 0)
		put_lease(&cursor, &file->lease);

	assert(cursor + CHECKSUM_SIZE == bytes + state_file_size(file));
	checksum(bytes, state_file_size(file), cursor);
}

static void
get_holder(const uint8_t **cursor, Holder *holder)
{
	holder->server = bytes_get64(*cursor);
	holder->directory = bytes_get64(*cursor + 8);
	holder->host_path = bytes_get64(*cursor + 16);
	*cursor += (size_t) HOLDER_SIZE;
}

static bool
get_layout(const uint8_t **cursor, Layout *layout)
{
	*cursor += LAYOUT_ENCODED_SIZE;
	return layout_decode(*cursor - LAYOUT_ENCODED_SIZE, layout);
}

static bool
get_flag(const uint8_t **cursor, bool *flag)
{
	uint64_t value = bytes_get(cursor, 1);

	*flag = value == 1;
	return value <= 1;
}

static void
get_token(const uint8_t **cursor, Token *token)
{
	memcpy(token->bytes, *cursor, TOKEN_SIZE);
	*cursor += TOKEN_SIZE;
}

static bool
get_lease(const uint8_t **cursor, Lease *lease)
{
	lease->boot = bytes_get(cursor, 8);
	get_holder(cursor, &lease->holder);
	lease->machine_id = (int32_t) bytes_get(cursor, 4);
	if (!get_layout(cursor, &lease->layout))
		return false;
	lease->from_ms = (int64_t) bytes_get(cursor, 8);
	lease->until_ms = (int64_t) bytes_get(cursor, 8);
	get_token(cursor, &lease->token);
	get_token(cursor, &lease->next_token);
	return get_flag(cursor, &lease->given_up) && lease->boot != 0;
}

static bool
get_header(const uint8_t **cursor, size_t size, StateFile *file,
		   bool *has_lease)
{
	uint64_t horizons;
	uint64_t claims;
	uint64_t layouts;
	uint64_t leases;

	if (!get_layout(cursor, &file->layout))
		return false;
	file->machine_id = (int32_t) bytes_get(cursor, 4);
	file->order_floor_ms = (int64_t) bytes_get(cursor, 8);
	file->moved_at_ms = (int64_t) bytes_get(cursor, 8);
	for (int i = 0; i < LOGICAL_CLOCK_COUNT; i++)
	{
		file->clock_horizons[i] = bytes_get(cursor, 8);
		if (file->clock_horizons[i] > LOGICAL_END)
			return false;
	}
	horizons = bytes_get(cursor, 4);
	claims = bytes_get(cursor, 4);
	layouts = bytes_get(cursor, 4);
	leases = bytes_get(cursor, 4);

	if (horizons > INT32_MAX || claims > INT32_MAX || layouts > INT32_MAX)
		return false;

	file->horizon_count = (int) horizons;
	file->claims.count = (int) claims;
	file->retired_layout_count = (int) layouts;
	*has_lease = leases == 1;
	return leases <= 1 && size <= INT32_MAX &&
		   size == size_in_format(file, file->format, *has_lease);
}

/* None is negative, so that differences between them cannot overflow. */
static bool
get_time(const uint8_t **cursor, int64_t *time_ms)
{
	*time_ms = (int64_t) bytes_get(cursor, 8);
	return *time_ms >= 0;
}

static bool
get_history(const uint8_t **cursor, StateFile *file)
{
	ClockHistory *clock = &file->clock;

	if (file->format < 2)
	{
		file->previous_machine_id = NO_MACHINE_ID;
		clock_history_note(clock, file->moved_at_ms);
		return true;
	}
	file->previous_machine_id = (int32_t) bytes_get(cursor, 4);
	file->changed_at_ms = (int64_t) bytes_get(cursor, 8);
	return get_time(cursor, &clock->first_ms) &&
		   get_time(cursor, &clock->latest_ms) &&
		   get_time(cursor, &clock->skipped_from_ms) &&
		   get_time(cursor, &clock->skipped_until_ms) &&
		   get_time(cursor, &clock->given_up_ms);
}

static bool
get_lists(const uint8_t **cursor, StateFile *file, Allocator allocate)
{
	file->horizons = allocate((size_t) file->horizon_count * sizeof(Horizon));
	for (int i = 0; i < file->horizon_count; i++)
	{
		Horizon *horizon = &file->horizons[i];

		horizon->machine_id = (int32_t) bytes_get(cursor, 4);
		get_holder(cursor, &horizon->holder);
		horizon->until_ms = (int64_t) bytes_get(cursor, 8);
	}

	file->claims.items = allocate((size_t) file->claims.count * sizeof(Claim));
	for (int i = 0; i < file->claims.count; i++)
	{
		Claim *claim = &file->claims.items[i];

		claim->machine_id = (int32_t) bytes_get(cursor, 4);
		claim->term = (int32_t) bytes_get(cursor, 4);
		get_holder(cursor, &claim->holder);
		get_holder(cursor, &claim->displaces);
		claim->until_ms = (int64_t) bytes_get(cursor, 8);
		if (!get_flag(cursor, &claim->leased))
			return false;

		/*
		 * A take-over displaces a holder by naming it, and "nobody" cannot be
		 * named.  Such a claim would be in the way for good.
		 */
		if (holder_is_nobody(&claim->holder))
			return false;
	}
	claims_normalize(&file->claims);

	file->retired_layouts =
		allocate((size_t) file->retired_layout_count * sizeof(Layout));
	for (int i = 0; i < file->retired_layout_count; i++)
	{
		if (!get_layout(cursor, &file->retired_layouts[i]))
			return false;
	}
	return true;
}

DecodeResult
state_file_decode(const uint8_t *bytes, size_t size, StateFile *file,
				  Allocator allocate)
{
	const uint8_t *cursor = bytes;
	uint8_t sum[CHECKSUM_SIZE];
	uint64_t version;
	StateFile decoded = {0};
	bool has_lease;

	/*
	 * Every format begins and ends alike, so a version number that has been
	 * damaged does not pass for a newer one.
	 */
	if (size < PREFIX_SIZE + CHECKSUM_SIZE || bytes_get(&cursor, 8) != MAGIC)
		return DECODE_DAMAGED;
	checksum(bytes, size, sum);
	if (memcmp(sum, bytes + size - CHECKSUM_SIZE, CHECKSUM_SIZE) != 0)
		return DECODE_DAMAGED;

	version = bytes_get(&cursor, 4);
	if (version > STATE_FILE_FORMAT)
		return DECODE_TOO_NEW;
	decoded.format = (int) version;

	if (version == 0 || size < HEADER_SIZE ||
		!get_header(&cursor, size, &decoded, &has_lease) ||
		!get_history(&cursor, &decoded) ||
		!get_lists(&cursor, &decoded, allocate) ||
		(has_lease && !get_lease(&cursor, &decoded.lease)))
		return DECODE_DAMAGED;

	*file = decoded;
	return DECODE_OK;
}
