/*
 * fleet_config.c
 *	  Chooses the settings of a fleet world.  There are few machine IDs for five
 *	  servers, so they change hands often.
 */
#include "fleet_config.h"

#include "util/calendar.h"

FleetConfig fleet_config;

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
fleet_config_choose(void)
{
	static const FleetConfig scales[] = {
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

	fleet_config = DICE_PICK(dice, scales);
	fleet_config.coordinator_leaps = dice_one_in(dice, 3);
	fleet_config.has_outsiders = dice_one_in(dice, 7);
	fleet_config.has_memory_clones = dice_one_in(dice, 7);
	fleet_config.has_restores = dice_one_in(dice, 5);
	fleet_config.forgets_holds = dice_one_in(dice, 3);
}

Settings
random_fleet_settings(void)
{
	Dice *dice = &world.dice;
	Settings settings = {
		.region = ANY_REGION, .max_wait_us = 1000000, .has_coordinator = true};

	settings.pin = random_pin(&world.layouts[0]);
	if (world.layouts[0].region_bits > 0 && dice_one_in(dice, 4))
		settings.region = dice_below(dice, 2);
	settings.max_lead_us = dice_one_in(dice, 3) ? fleet_config.max_lead_us : 0;
	settings.lease_ttl_ms = dice_one_in(dice, 2) ? fleet_config.short_ttl_ms
												 : fleet_config.long_ttl_ms;
	settings.runs_ahead = !dice_one_in(dice, 5);
	return settings;
}

int64_t
random_clock_offset_us(void)
{
	return dice_edgy(&world.dice, -fleet_config.skew_us, fleet_config.skew_us);
}

/* A lease that was held for good is cut back to the horizon after a crash. */
int64_t
longest_lease_ms(void)
{
	int64_t ttl_ms = fleet_config.long_ttl_ms;

	raise_to(&ttl_ms, HORIZON_DISTANCE_MS);
	raise_to(&ttl_ms, fleet_config.longest_asked_ms);
	return ttl_ms +
		   (fleet_config.max_lead_us + 2 * fleet_config.skew_us) / 1000 +
		   world.layouts[0].tick_ms;
}
