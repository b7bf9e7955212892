/*
 * state_file.c
 *	  The properties of the state file.
 */
#include <sodium.h>

#include "lease/request.h"
#include "parser.h"
#include "snowflake/first_call.h"

#define CHECKSUM_SIZE	16
#define MAX_LIST_LENGTH 12

/* Often one of a few, so that the entries of a file refer to each other. */
static int64_t
random_number(Dice *dice)
{
	static const int64_t common[] = {
		0, 1, 2, -1, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};

	return dice_one_in(dice, 4) ? (int64_t) dice_bits(dice)
								: DICE_PICK(dice, common);
}

static Holder
random_holder(Dice *dice)
{
	Holder holder;

	holder.server = (uint64_t) random_number(dice);
	holder.directory = (uint64_t) random_number(dice);
	holder.host_path = (uint64_t) random_number(dice);
	return holder;
}

static Claims
random_claims(Dice *dice)
{
	Claims claims = {test_allocate(MAX_LIST_LENGTH * sizeof(Claim)),
					 (int) dice_edgy(dice, 0, MAX_LIST_LENGTH)};

	for (int i = 0; i < claims.count; i++)
	{
		Claim *claim = &claims.items[i];

		claim->machine_id = (int32_t) random_number(dice);
		claim->term = (int32_t) random_number(dice);
		do
			claim->holder = random_holder(dice);
		while (holder_is_nobody(&claim->holder));
		claim->displaces = random_holder(dice);
		claim->until_ms = random_number(dice);
		claim->leased = dice_one_in(dice, 2);
	}
	claims_normalize(&claims);
	return claims;
}

static Token
random_token(Dice *dice)
{
	Token token = {{0}};

	if (dice_one_in(dice, 4))
		return token;
	for (int i = 0; i < TOKEN_SIZE; i++)
		token.bytes[i] = (uint8_t) dice_bits(dice);
	return token;
}

static Lease
random_lease(Dice *dice, const Layout *layout)
{
	Lease lease = {
		.boot = dice_one_in(dice, 2) ? 1 : (uint64_t) random_number(dice)};

	if (lease.boot == 0)
		return lease;
	lease.holder = random_holder(dice);
	lease.machine_id = (int32_t) random_number(dice);
	lease.layout = dice_one_in(dice, 4) ? random_layout(dice) : *layout;
	lease.from_ms = random_number(dice);
	lease.until_ms = random_number(dice);
	lease.token = random_token(dice);
	lease.next_token = random_token(dice);
	lease.given_up = dice_one_in(dice, 4);
	return lease;
}

/* A file with a negative time here counts as damaged. */
static ClockHistory
random_history(Dice *dice)
{
	ClockHistory history;

	history.first_ms = random_number(dice) & INT64_MAX;
	history.latest_ms = random_number(dice) & INT64_MAX;
	history.skipped_from_ms = random_number(dice) & INT64_MAX;
	history.skipped_until_ms = random_number(dice) & INT64_MAX;
	history.given_up_ms = random_number(dice) & INT64_MAX;
	return history;
}

static StateFile
random_file(Dice *dice)
{
	Layout layout = random_layout(dice);
	StateFile file = state_file_blank(&layout);

	file.machine_id = (int32_t) random_number(dice);
	file.order_floor_ms = random_number(dice);
	file.moved_at_ms = random_number(dice);
	file.previous_machine_id = (int32_t) random_number(dice);
	file.changed_at_ms = random_number(dice);
	file.clock = random_history(dice);
	for (int i = 0; i < LOGICAL_CLOCK_COUNT; i++)
		file.clock_horizons[i] = (uint64_t) dice_edgy(dice, 0, INT64_MAX);
	for (int64_t i = dice_edgy(dice, 0, MAX_LIST_LENGTH); i > 0; i--)
	{
		Horizon *horizon = state_file_add_horizon(
			&file, (int32_t) random_number(dice), test_allocate);

		horizon->holder = random_holder(dice);
		horizon->until_ms = random_number(dice);
	}
	file.claims = random_claims(dice);
	file.retired_layouts = test_allocate(MAX_LIST_LENGTH * sizeof(Layout));
	for (int64_t i = dice_edgy(dice, 0, MAX_LIST_LENGTH); i > 0; i--)
		file.retired_layouts[file.retired_layout_count++] = random_layout(dice);
	if (!dice_one_in(dice, 4))
		file.lease = random_lease(dice, &layout);
	return file;
}

static bool
same_holder(const Holder *a, const Holder *b)
{
	return memcmp(a, b, sizeof(Holder)) == 0;
}

static void
require_same_lists(const StateFile *a, const StateFile *b)
{
	REQUIRE(a->horizon_count == b->horizon_count);
	for (int i = 0; i < a->horizon_count; i++)
	{
		REQUIRE(a->horizons[i].machine_id == b->horizons[i].machine_id);
		REQUIRE(same_holder(&a->horizons[i].holder, &b->horizons[i].holder));
		REQUIRE(a->horizons[i].until_ms == b->horizons[i].until_ms);
	}

	REQUIRE(a->claims.count == b->claims.count);
	for (int i = 0; i < a->claims.count; i++)
	{
		const Claim *x = &a->claims.items[i];
		const Claim *y = &b->claims.items[i];

		REQUIRE(x->machine_id == y->machine_id && x->term == y->term);
		REQUIRE(same_holder(&x->holder, &y->holder));
		REQUIRE(same_holder(&x->displaces, &y->displaces));
		REQUIRE(x->until_ms == y->until_ms && x->leased == y->leased);
	}

	REQUIRE(a->retired_layout_count == b->retired_layout_count);
	for (int i = 0; i < a->retired_layout_count; i++)
		REQUIRE(layout_equal(&a->retired_layouts[i], &b->retired_layouts[i]));
}

static void
require_same_lease(const Lease *a, const Lease *b)
{
	REQUIRE(a->boot == b->boot && same_holder(&a->holder, &b->holder));
	REQUIRE(a->machine_id == b->machine_id);
	REQUIRE(layout_equal(&a->layout, &b->layout));
	REQUIRE(a->from_ms == b->from_ms && a->until_ms == b->until_ms);
	REQUIRE(token_equal(&a->token, &b->token));
	REQUIRE(token_equal(&a->next_token, &b->next_token));
	REQUIRE(a->given_up == b->given_up);
}

/* Returns the stored form. */
static uint8_t *
require_round_trip(const StateFile *file)
{
	size_t size = state_file_size(file);
	uint8_t *bytes = test_allocate(size);
	StateFile decoded;

	state_file_encode(file, bytes);
	REQUIRE(state_file_decode(bytes, size, &decoded, test_allocate) ==
			DECODE_OK);
	REQUIRE(layout_equal(&decoded.layout, &file->layout));
	REQUIRE(decoded.machine_id == file->machine_id);
	REQUIRE(decoded.order_floor_ms == file->order_floor_ms);
	REQUIRE(decoded.moved_at_ms == file->moved_at_ms);
	REQUIRE(decoded.previous_machine_id == file->previous_machine_id);
	REQUIRE(decoded.changed_at_ms == file->changed_at_ms);
	REQUIRE(memcmp(&decoded.clock, &file->clock, sizeof(ClockHistory)) == 0);
	for (int i = 0; i < LOGICAL_CLOCK_COUNT; i++)
		REQUIRE(decoded.clock_horizons[i] == file->clock_horizons[i]);
	require_same_lists(&decoded, file);
	require_same_lease(&decoded.lease, &file->lease);
	return bytes;
}

static void
round_trip(Dice *dice, Input *written)
{
	StateFile file = random_file(dice);
	uint8_t *bytes = require_round_trip(&file);
	int bit;

	written->size = state_file_size(&file);
	memcpy(written->bytes, bytes, written->size);

	bit = dice_below(dice, (int) written->size * 8);
	bytes[bit / 8] ^= 1 << bit % 8;
	REQUIRE(state_file_decode(bytes, written->size, &file, test_allocate) ==
			DECODE_DAMAGED);
}

static void
run_request(const ServerFacts *facts, StateFile *file)
{
	LeaseRequestKind kind = lease_request_next(facts, file);
	LeaseRequest request;

	if (kind == REQUEST_NONE)
		return;
	request = lease_request_prepare(kind, facts, &(Token){{1}}, file);
	REQUIRE(request.ttl_ms >= LEASE_MIN_TTL_MS &&
			request.ttl_ms <= LEASE_MAX_TTL_MS);
	REQUIRE(request.last_id >= 0);
	(void) require_round_trip(file);
}

/* Anyone who owns a database can set its sequences. */
static DatabaseRecord
random_record(Dice *dice)
{
	DatabaseRecord record = {0};

	if (dice_one_in(dice, 2))
		return record;
	record.horizon.until_ms = (random_number(dice) & INT64_MAX) >> 16;
	record.horizon.created_ms = random_number(dice) & INT64_MAX;
	record.holder_digest = (uint32_t) random_number(dice);
	record.machine_id = (int32_t) (random_number(dice) & INT32_MAX);
	record.is_from_earlier_timeline = dice_one_in(dice, 2);
	return record;
}

/* Whatever decodes is acted on, so that must not crash or go in circles. */
static void
act_on(StateFile *file, Dice *dice)
{
	int64_t epoch_ms = file->layout.epoch_ms;
	ServerFacts facts = {.named_machine_id = NO_MACHINE_ID,
						 .region = ANY_REGION,
						 .layout = file->layout,
						 .lease_ttl_ms = LEASE_MIN_TTL_MS,
						 .self = {1, 1, 1},
						 .boot = 1,
						 .lease_is_usable = true,
						 .now_ms = epoch_ms > 0 ? epoch_ms : 1,
						 .allocate = test_allocate};
	bool has_lease = file->lease.boot != 0;
	Choice choice;
	Generator generator = {0};

	facts.command = (Command) dice_below(dice, COMMAND_ACCEPT_LAYOUT + 1);
	facts.pin = (int32_t) dice_between(dice, NO_MACHINE_ID, 2);
	facts.random = (uint32_t) dice_bits(dice);
	facts.has_coordinator = dice_one_in(dice, 3);
	facts.runs_ahead = !dice_one_in(dice, 4);
	facts.record = random_record(dice);
	if (dice_one_in(dice, 3))
		run_request(&facts, file);
	choice = choose_machine_id(&facts, file);
	(void) require_round_trip(file);

	facts.command = COMMAND_CHECK;

	/* A lease that contradicts the rest may take one more check to mend. */
	if (has_lease)
		(void) choose_machine_id(&facts, file);
	REQUIRE(!choose_machine_id(&facts, file).file_changed);
	if (!choice_succeeded(&choice))
		return;
	generator_start_chosen(&generator, &facts, &choice);
	REQUIRE(
		generator_step(&generator, &(IdRequest){.count = 1,
												.after_id = NO_ID,
												.now_us = facts.now_ms * 1000,
												.runs_ahead = facts.runs_ahead,
												.flushed_tick = NO_TICK})
			.result != STEP_ISSUE);
	REQUIRE(state_file_raise_horizon(&generator, generator.horizon_tick,
									 &facts.self, facts.now_ms, file));
	(void) require_round_trip(file);
}

static bool
examine(const uint8_t *bytes, size_t size)
{
	uint8_t *sealed = test_copy(bytes, size);
	StateFile file;
	bool intact =
		state_file_decode(sealed, size, &file, test_allocate) == DECODE_OK;

	/* No mutation gets past the checksum, so make that right and try again. */
	if (size >= CHECKSUM_SIZE)
		crypto_generichash(sealed + size - CHECKSUM_SIZE, CHECKSUM_SIZE, sealed,
						   size - CHECKSUM_SIZE, NULL, 0);
	REQUIRE(!intact || memcmp(sealed, bytes, size) == 0);
	if (state_file_decode(sealed, size, &file, test_allocate) != DECODE_OK)
		return false;

	(void) require_round_trip(&file);
	act_on(&file, &(Dice){sealed[size - 1]});
	return true;
}

const Parser state_file_parser = {"state_file", round_trip, examine};
