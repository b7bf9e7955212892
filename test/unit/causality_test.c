/*
 * causality_test.c
 *	  Servers pass messages, crash, and have their clocks stepped.  All three
 *	  logical clocks must agree with who could have heard of what.
 */
#include <stdio.h>
#include <string.h>

#include "check.h"
#include "clocks/logical_clock.h"
#include "clocks/vector_clock.h"
#include "snowflake/generator.h"
#include "support/vectors.h"

#define WORLD_COUNT	 100
#define SERVER_COUNT 5
#define EVENT_COUNT	 200
#define MACHINE_BITS 10
#define START_MS	 INT64_C(1800000000000)

typedef struct Event
{
	uint64_t stamps[LOGICAL_CLOCK_COUNT];
	Vector vector;
	bool follows[EVENT_COUNT]; /* the truth, from the chain of messages */
} Event;

typedef struct Server
{
	int64_t now_ms;
	uint64_t last[LOGICAL_CLOCK_COUNT];
	uint64_t horizons[LOGICAL_CLOCK_COUNT]; /* on disk */
	uint64_t starts[LOGICAL_CLOCK_COUNT];
	const Event *latest;
} Server;

static const Event no_event;

/* As advance() in clocks/hybrid_lamport.c.  A flush ahead of need may fail. */
static uint64_t
advance(Dice *dice, Server *server, LogicalClock clock, ClockEvent event)
{
	uint64_t next = logical_next(server->last[clock], &event);
	uint64_t *horizon = &server->horizons[clock];
	ClockPosition at = {next, server->starts[clock],
						clock == LOGICAL_HYBRID
							? event.physical
							: lamport_reach(server->now_ms)};

	if (logical_horizon_due(clock, *horizon, at) &&
		(next >= *horizon || dice_one_in(dice, 2)))
		*horizon = logical_next_horizon(clock, at);
	return server->last[clock] = next;
}

static Vector
tick(Vector clock, int server)
{
	const char *node = &"abcde"[server];
	VectorEntry entry = {node, 1, vector_count_of(clock, node, 1) + 1};
	uint8_t *bytes = test_allocate(vector_entry_size(&entry));

	return merge(clock, (Vector){bytes, vector_write(&entry, 1, bytes)});
}

static void
inject_faults(Dice *dice, Server *server)
{
	server->now_ms += dice_below(dice, 2);
	if (dice_one_in(dice, 20))
		server->now_ms += dice_between(dice, -5000, 5000);
	if (dice_one_in(dice, 20))
	{
		memcpy(server->last, server->horizons, sizeof(server->last));
		memcpy(server->starts, server->horizons, sizeof(server->starts));
	}
}

/* Any earlier event may arrive as a message: late, twice or never. */
static void
add_event(Dice *dice, Server *servers, Event *events, int index)
{
	int id = dice_below(dice, SERVER_COUNT);
	Server *server = &servers[id];
	const Event *own = server->latest ? server->latest : &no_event;
	const Event *seen = index > 0 && dice_one_in(dice, 2)
							? &events[dice_edgy(dice, 0, index - 1)]
							: &no_event;
	Event *event = &events[index];

	inject_faults(dice, server);
	event->stamps[LOGICAL_HYBRID] =
		advance(dice, server, LOGICAL_HYBRID,
				(ClockEvent){.seen = seen->stamps[LOGICAL_HYBRID],
							 .physical = hlc_of_ms(server->now_ms)});
	event->stamps[LOGICAL_LAMPORT] =
		advance(dice, server, LOGICAL_LAMPORT,
				(ClockEvent){.seen = seen->stamps[LOGICAL_LAMPORT],
							 .machine_bits = MACHINE_BITS,
							 .machine_id = id});
	event->vector = tick(merge(own->vector, seen->vector), id);
	for (int i = 0; i < EVENT_COUNT; i++)
		event->follows[i] = own->follows[i] || seen->follows[i] || i == index;
	server->latest = event;
}

static bool
clocks_agree(const Event *earlier, const Event *later, bool is_cause)
{
	const uint64_t *first = earlier->stamps;
	const uint64_t *second = later->stamps;

	if (!is_cause)
		return first[LOGICAL_LAMPORT] != second[LOGICAL_LAMPORT] &&
			   vector_compare(earlier->vector, later->vector) ==
				   CAUSALITY_CONCURRENT;
	return first[LOGICAL_HYBRID] < second[LOGICAL_HYBRID] &&
		   first[LOGICAL_LAMPORT] < second[LOGICAL_LAMPORT] &&
		   vector_compare(earlier->vector, later->vector) == CAUSALITY_BEFORE &&
		   vector_compare(later->vector, earlier->vector) == CAUSALITY_AFTER;
}

static void
all_clocks_follow_causality(void)
{
	int pairs[2] = {0};
	int wrong = 0;

	for (int seed = 1; seed <= WORLD_COUNT; seed++)
	{
		static Event events[EVENT_COUNT];
		Server servers[SERVER_COUNT] = {0};
		Dice dice = {seed};

		for (int i = 0; i < SERVER_COUNT; i++)
			servers[i].now_ms = START_MS + dice_between(&dice, -250, 250);
		for (int later = 0; later < EVENT_COUNT; later++)
		{
			add_event(&dice, servers, events, later);
			for (int i = 0; i < later; i++)
			{
				bool is_cause = events[later].follows[i];

				pairs[is_cause]++;
				wrong += !clocks_agree(&events[i], &events[later], is_cause);
			}
		}
	}
	printf("causality: %d ordered and %d concurrent pairs of events\n",
		   pairs[true], pairs[false]);
	CHECK(pairs[true] > 100000 && pairs[false] > 100000);
	CHECK_EQUAL(wrong, 0);
}

static void
the_hybrid_clock_keeps_to_real_time(void)
{
	uint64_t now = hlc_of_ms(START_MS);
	ClockPosition at = {now, 0, now};
	uint64_t horizon = logical_next_horizon(LOGICAL_HYBRID, at);
	ClockEvent event = {.physical = now};

	CHECK_EQUAL(logical_next(now - 7, &event), START_MS * 65536);
	CHECK_EQUAL(logical_next(now + 65535, &event), hlc_of_ms(START_MS + 1));

	CHECK_EQUAL(horizon, hlc_of_ms(START_MS + RESTART_LEAD_MS));
	at.value = at.physical = hlc_of_ms(START_MS + RESTART_LEAD_MS / 2) - 1;
	CHECK(!logical_horizon_due(LOGICAL_HYBRID, horizon, at));
	at.value = ++at.physical;
	CHECK(logical_horizon_due(LOGICAL_HYBRID, horizon, at));
}

/* Each start is at the old horizon, and does not wait for the time. */
static void
quick_restarts_keep_the_hybrid_clock_near(void)
{
	uint64_t horizon = hlc_of_ms(START_MS);
	int64_t now_ms = START_MS;

	for (int i = 0; i < 1000; i++)
	{
		now_ms += 20;
		horizon = logical_next_horizon(
			LOGICAL_HYBRID,
			(ClockPosition){horizon + 1, horizon, hlc_of_ms(now_ms)});
	}
	CHECK_EQUAL(hlc_to_ms(horizon), now_ms + RESTART_LEAD_MS);
}

/* However far callers have moved a clock, and for however long. */
static void
a_restart_stays_within_what_peers_accept(void)
{
	uint64_t now = hlc_of_ms(START_MS);
	uint64_t reach = lamport_reach(START_MS);
	uint64_t lead = (uint64_t) RESTART_LEAD_MS << LAMPORT_BITS_PER_MS;
	ClockPosition hybrid = {hlc_of_ms(START_MS + hlc_reach_ms(500)), 0, now};

	CHECK_EQUAL(logical_next_horizon(LOGICAL_HYBRID, hybrid),
				hlc_of_ms(START_MS + RESTART_LEAD_MS));
	for (uint64_t below = 1; below <= LAMPORT_DISTANCE / 2; below *= 2)
		CHECK_EQUAL(
			logical_next_horizon(LOGICAL_LAMPORT,
								 (ClockPosition){reach - below, 0, reach}),
			reach + lead);
	CHECK(reach + lead < lamport_seen_limit(START_MS - 4000));
	CHECK_EQUAL(
		logical_next_horizon(LOGICAL_LAMPORT, (ClockPosition){7, 0, reach}),
		7 + LAMPORT_DISTANCE);
}

static void
no_value_wraps(void)
{
	ClockEvent ignored = {.seen = LOGICAL_END, .machine_bits = 31};
	ClockPosition last = {LOGICAL_END - 1};

	CHECK(logical_next(0, &ignored) > LOGICAL_END);
	CHECK_EQUAL(hlc_of_ms(INT64_MAX), LOGICAL_END);
	CHECK_EQUAL(hlc_of_ms(-1), 0);
	CHECK_EQUAL(logical_next_horizon(LOGICAL_LAMPORT, last), LOGICAL_END);
	CHECK_EQUAL(logical_next_horizon(LOGICAL_HYBRID, last), LOGICAL_END);
	CHECK(!logical_horizon_due(LOGICAL_LAMPORT, LOGICAL_END, last));
	CHECK_EQUAL(lamport_seen_limit(INT64_MAX), INT64_C(1) << 62);
	CHECK(lamport_seen_limit(0) > UINT64_C(1) << 60);
}

static void
a_reading_is_outdated_by_a_step_back_or_a_leap(void)
{
	uint64_t reading = hlc_of_ms(START_MS);

	CHECK(hlc_is_outdated(reading, hlc_of_ms(START_MS - 1)));
	CHECK(!hlc_is_outdated(reading, reading));
	CHECK(!hlc_is_outdated(reading, hlc_of_ms(START_MS + FAR_AHEAD_MS)));
	CHECK(hlc_is_outdated(reading, hlc_of_ms(START_MS + FAR_AHEAD_MS + 1)));
}

void
test_causality(void)
{
	all_clocks_follow_causality();
	the_hybrid_clock_keeps_to_real_time();
	quick_restarts_keep_the_hybrid_clock_near();
	a_restart_stays_within_what_peers_accept();
	no_value_wraps();
	a_reading_is_outdated_by_a_step_back_or_a_leap();
}
