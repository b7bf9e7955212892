/*
 * climate.c
 *	  There are few machine IDs for five servers, so they change hands often.
 */
#include "climate.h"

#include "util/calendar.h"

Climate climate;

static void
shrink_layout(Layout *layout)
{
	static const int32_t ticks_ms[] = {1, 10, 250, 1000};
	Dice *dice = &world.dice;

	layout->time_bits = 41;
	layout->epoch_ms -= YEAR_US / 1000;
	layout->tick_ms = DICE_PICK(dice, ticks_ms);
	layout->machine_bits = (uint8_t) dice_between(dice, 1, 3);
	layout->region_bits = layout->machine_bits > 1;
}

void
climate_choose(void)
{
	static const Climate scales[] = {
		{1000, 1000, 0, 0},
		{1000, 8000, 3000, 500000},
		{4000, 8000, 5000000, 5000000},
		{MS_PER_MINUTE, 2 * MS_PER_MINUTE, 3000, 50000},
		{MS_PER_MINUTE, 2 * MS_PER_MINUTE, 0, 180000000},
		{30 * MS_PER_MINUTE, 240 * MS_PER_MINUTE, 0, 0}};
	static const int pinned_one_in[] = {2, 5, 1000000};
	Dice *dice = &world.dice;

	shrink_layout(&world.layouts[0]);
	world.pinned_one_in = DICE_PICK(dice, pinned_one_in);
	world.crash_in_write_one_in = dice_one_in(dice, 2) ? 100 : 1000000;

	climate = DICE_PICK(dice, scales);
	climate.coordinator_leaps = dice_one_in(dice, 3);
	climate.has_outsiders = dice_one_in(dice, 7);
	climate.has_memory_clones = dice_one_in(dice, 7);
	climate.has_restores = dice_one_in(dice, 5);
	climate.forgets_holds = dice_one_in(dice, 3);
}

Settings
climate_settings(void)
{
	Dice *dice = &world.dice;
	Settings settings = {
		.region = ANY_REGION, .max_wait_us = 1000000, .has_coordinator = true};

	settings.pin = random_pin(&world.layouts[0]);
	if (world.layouts[0].region_bits > 0 && dice_one_in(dice, 4))
		settings.region = dice_below(dice, 2);
	settings.max_lead_us = dice_one_in(dice, 3) ? climate.max_lead_us : 0;
	settings.lease_ttl_ms =
		dice_one_in(dice, 2) ? climate.short_ttl_ms : climate.long_ttl_ms;
	return settings;
}

int64_t
climate_clock_offset_us(void)
{
	return dice_edgy(&world.dice, -climate.skew_us, climate.skew_us);
}

/* A lease that was held for good is cut back to the horizon after a crash. */
int64_t
climate_longest_lease_ms(void)
{
	int64_t ttl_ms = climate.long_ttl_ms;

	raise_to(&ttl_ms, HORIZON_LEAD_MS);
	return ttl_ms + (climate.max_lead_us + 2 * climate.skew_us) / 1000 +
		   world.layouts[0].tick_ms;
}
