/*
 * mix.c
 *	  Each world leaves some faults out and makes others frequent, which reaches
 *	  states that an even mix does not.
 */
#include "mix.h"

static const Event *events;
static int *weights;
static int total_weight;

void
mix_choose(const Event *table, size_t count)
{
	static const int factors[] = {0, 1, 1, 4};

	events = table;
	weights = test_allocate(count * sizeof(int));
	total_weight = 0;
	for (size_t i = 0; i < count; i++)
	{
		weights[i] = events[i].weight *
					 (events[i].is_fault ? DICE_PICK(&world.dice, factors) : 1);
		total_weight += weights[i];
	}
}

static bool
is_fit(const Server *server, Needs needs)
{
	bool is_awake = server->running && !server->is_frozen;

	if (needs == A_RUNNING_SERVER)
		return is_awake;
	if (needs == A_RUNNING_PRIMARY)
		return server->role == ROLE_PRIMARY && is_awake;
	return needs == A_STANDBY ? server->role == ROLE_STANDBY
							  : server->role != ROLE_NONE;
}

/* Picks again until some server is fit for the event, so no step is idle. */
void
mix_step(void)
{
	for (;;)
	{
		int roll = dice_below(&world.dice, total_weight);
		Server *server = random_server();
		size_t i = 0;

		while (roll >= weights[i])
			roll -= weights[i++];
		if (is_fit(server, events[i].needs))
		{
			trace(server, "%s", events[i].name);
			events[i].happen(server);
			return;
		}
	}
}
