/*
 * record.c
 *	  The properties of the state record.
 */
#include <sodium.h>

#include "lease/request.h"
#include "parser.h"
#include "snowflake/first_call.h"

#define CHECKSUM_SIZE	16
#define MAX_LIST_LENGTH 12

/* Often one of a few, so that the entries of a record refer to each other. */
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
	holder.place = (uint64_t) random_number(dice);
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

static Record
random_record(Dice *dice)
{
	Layout layout = random_layout(dice);
	Record record = record_blank(&layout);

	record.machine_id = (int32_t) random_number(dice);
	record.order_floor_ms = random_number(dice);
	record.moved_at_ms = random_number(dice);
	for (int i = 0; i < LOGICAL_CLOCK_COUNT; i++)
		record.clock_ceilings[i] = (uint64_t) dice_edgy(dice, 0, INT64_MAX);
	for (int64_t i = dice_edgy(dice, 0, MAX_LIST_LENGTH); i > 0; i--)
	{
		Horizon *horizon = record_add_horizon(
			&record, (int32_t) random_number(dice), test_allocate);

		horizon->holder = random_holder(dice);
		horizon->until_ms = random_number(dice);
	}
	record.claims = random_claims(dice);
	record.retired_layouts = test_allocate(MAX_LIST_LENGTH * sizeof(Layout));
	for (int64_t i = dice_edgy(dice, 0, MAX_LIST_LENGTH); i > 0; i--)
		record.retired_layouts[record.retired_layout_count++] =
			random_layout(dice);
	if (!dice_one_in(dice, 4))
		record.lease = random_lease(dice, &layout);
	return record;
}

static bool
same_holder(const Holder *a, const Holder *b)
{
	return memcmp(a, b, sizeof(Holder)) == 0;
}

static void
require_same_lists(const Record *a, const Record *b)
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
require_round_trip(const Record *record)
{
	size_t size = record_size(record);
	uint8_t *bytes = test_allocate(size);
	Record decoded;

	record_encode(record, bytes);
	REQUIRE(record_decode(bytes, size, &decoded, test_allocate) == RECORD_OK);
	REQUIRE(layout_equal(&decoded.layout, &record->layout));
	REQUIRE(decoded.machine_id == record->machine_id);
	REQUIRE(decoded.order_floor_ms == record->order_floor_ms);
	REQUIRE(decoded.moved_at_ms == record->moved_at_ms);
	for (int i = 0; i < LOGICAL_CLOCK_COUNT; i++)
		REQUIRE(decoded.clock_ceilings[i] == record->clock_ceilings[i]);
	require_same_lists(&decoded, record);
	require_same_lease(&decoded.lease, &record->lease);
	return bytes;
}

static void
round_trip(Dice *dice, Input *written)
{
	Record record = random_record(dice);
	uint8_t *bytes = require_round_trip(&record);
	int bit;

	written->size = record_size(&record);
	memcpy(written->bytes, bytes, written->size);

	bit = dice_below(dice, (int) written->size * 8);
	bytes[bit / 8] ^= 1 << bit % 8;
	REQUIRE(record_decode(bytes, written->size, &record, test_allocate) !=
			RECORD_OK);
}

static void
run_errand(const Situation *situation, Record *record)
{
	ErrandKind kind = errand_next(situation, record);
	Errand errand;

	if (kind == ERRAND_NONE)
		return;
	errand = errand_prepare(kind, situation, &(Token){{1}}, record);
	REQUIRE(errand.ttl_ms >= LEASE_MIN_TTL_MS &&
			errand.ttl_ms <= LEASE_MAX_TTL_MS);
	REQUIRE(errand.last_id >= 0);
	(void) require_round_trip(record);
}

/* Whatever decodes is acted on, so that must not crash or go in circles. */
static void
act_on(Record *record, Dice *dice)
{
	int64_t epoch_ms = record->layout.epoch_ms;
	Situation situation = {.named_machine_id = NO_MACHINE_ID,
						   .region = ANY_REGION,
						   .layout = record->layout,
						   .lease_ttl_ms = LEASE_MIN_TTL_MS,
						   .self = {1, 1, 1},
						   .boot = 1,
						   .lease_vetted = true,
						   .now_ms = epoch_ms > 0 ? epoch_ms : 1,
						   .allocate = test_allocate};
	bool has_lease = record->lease.boot != 0;
	Decision decision;
	Generator generator = {0};

	situation.command = (Command) dice_below(dice, COMMAND_ACCEPT_LAYOUT + 1);
	situation.pin = (int32_t) dice_between(dice, NO_MACHINE_ID, 2);
	situation.random = (uint32_t) dice_bits(dice);
	situation.has_coordinator = dice_one_in(dice, 3);
	if (dice_one_in(dice, 3))
		run_errand(&situation, record);
	decision = decide(&situation, record);
	(void) require_round_trip(record);

	situation.command = COMMAND_CHECK;

	/* A lease that contradicts the rest may take one more check to mend. */
	if (has_lease)
		(void) decide(&situation, record);
	REQUIRE(!decide(&situation, record).record_changed);
	if (!decision_granted(&decision))
		return;
	window_open(&generator, &situation, &decision);
	REQUIRE(rule_step(&generator, &(Request){.count = 1,
											 .after_id = NO_ID,
											 .now_us = situation.now_ms * 1000,
											 .flushed_tick = NO_TICK})
				.verdict != VERDICT_ISSUE);
}

static bool
examine(const uint8_t *bytes, size_t size)
{
	uint8_t *sealed = test_copy(bytes, size);
	Record record;
	bool intact =
		record_decode(sealed, size, &record, test_allocate) == RECORD_OK;

	/* No mutation gets past the checksum, so make that right and try again. */
	if (size >= CHECKSUM_SIZE)
		crypto_generichash(sealed + size - CHECKSUM_SIZE, CHECKSUM_SIZE, sealed,
						   size - CHECKSUM_SIZE, NULL, 0);
	REQUIRE(!intact || memcmp(sealed, bytes, size) == 0);
	if (record_decode(sealed, size, &record, test_allocate) != RECORD_OK)
		return false;

	(void) require_round_trip(&record);
	act_on(&record, &(Dice){sealed[size - 1]});
	return true;
}

const Parser record_parser = {"record", round_trip, examine};
