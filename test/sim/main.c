/*
 * main.c
 *	  Runs one world for each seed in turn, until enough steps or time is spent.
 *
 * A world has up to five servers with two databases each, and runs up to 4,000
 * steps of work and faults.  Every third world is a fleet with a coordinator,
 * and the others are embedded.  A failure prints the command that replays it.
 *
 * The servers run idgen's own pure rules, from src/snowflake/ and
 * src/lease/request.c.  The code that calls those rules needs PostgreSQL, so
 * these files stand in for it.  Change them when that code calls the rules
 * differently.
 *
 *	server.c       session.c, and the loop in issue.c
 *	fast_path.c    the part of issue.c that takes no lock
 *	record.c       record.c
 *	disk.c         state_file.c
 *	keeper.c       lease/keeper.c and lease/keeper_link.c
 *	coordinator.c  lease/calls.c, and sql/extension/coordinator.sql
 *
 * An "oracle" knows what really happened in a world, and judges the servers by
 * that.  ledger.c, order.c and refusals.c check every world.  oracle.c, leap.c
 * and operator.c check embedded worlds, and lease_oracle.c, fleet_oracle.c and
 * recovery.c check fleets.
 *
 * Layouts have at most 16 machine IDs, so the repeats that idgen cannot prevent
 * are common, and the run counts them.  Four servers in five run ahead of a
 * clock that is behind, and the fifth is set to refuse.
 */
#include <getopt.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "coordinator.h"
#include "events.h"
#include "fleet_events.h"
#include "fleet_oracle.h"
#include "ledger.h"
#include "mix.h"
#include "operator.h"
#include "oracle.h"
#include "recovery.h"
#include "support/failure.h"

#define STEPS_PER_WORLD 4000
#define DEFAULT_STEPS	7500000
#define FLEET_ONE_IN	3

#define USAGE                                                                  \
	"usage: scripts/simulate [--steps N | --seconds N] [--seed N] [--trace]\n" \
	"Runs worlds from the seed (1) upwards, for 7.5e6 steps unless told.\n"    \
	"Every third seed makes a fleet with a coordinator.\n"                     \
	"--trace runs one world, and prints all that happens in it.\n"

typedef struct Options
{
	uint64_t seed;
	double steps;
	double seconds;
} Options;

static bool tracing;
static Tally embedded_tally;
static Tally fleet_tally;

static void
print_name(FILE *stream, const Server *server_or_null)
{
	if (server_or_null == NULL)
		(void) fprintf(stream, "coordinator at %" PRId64 ": ",
					   coordinator_clock_ms());
	else
		(void) fprintf(stream, "server %d at %.3f: ",
					   (int) (server_or_null - world.servers),
					   (double) clock_us(server_or_null) / 1000);
}

void
trace(const Server *server_or_null, const char *format, ...)
{
	va_list arguments;

	if (!tracing)
		return;
	print_name(stdout, server_or_null);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

void
fail(const Server *server_or_null, const char *problem)
{
	(void) fflush(stdout);
	print_name(stderr, server_or_null);
	(void) fprintf(stderr, "%s\n", problem);
	abort();
}

static double
read_number(const char *text)
{
	char *end;
	double number = strtod(text, &end);

	if (end == text || *end != '\0' || !(number >= 1 && number <= 1e15))
	{
		(void) fprintf(stderr, "\"%s\" is not a number from 1 to 1e15.\n%s",
					   text, USAGE);
		exit(2);
	}
	return number;
}

static Options
read_options(int argc, char **argv)
{
	static const struct option known[] = {
		{"steps", required_argument, NULL, 'n'},
		{"seconds", required_argument, NULL, 't'},
		{"seed", required_argument, NULL, 's'},
		{"trace", no_argument, NULL, 'v'},
		{"help", no_argument, NULL, 'h'},
		{0}};
	Options options = {.seed = 1};
	int option;

	while ((option = getopt_long(argc, argv, "h", known, NULL)) != -1)
	{
		if (option == 'n')
			options.steps = read_number(optarg);
		else if (option == 't')
			options.seconds = read_number(optarg);
		else if (option == 's')
			options.seed = (uint64_t) read_number(optarg);
		else if (option == 'v')
			tracing = true;
		else
			break;
	}
	if (option != -1 || optind < argc)
	{
		(void) fputs(USAGE, option == 'h' ? stdout : stderr);
		exit(option == 'h' ? 0 : 2);
	}
	if (options.steps == 0 && options.seconds == 0)
		options.steps = DEFAULT_STEPS;
	return options;
}

static void
run_embedded_world(void)
{
	world.oracle = &embedded_oracle;
	ledger_reset(&embedded_tally);
	oracle_reset();
	events_begin();
	for (int step = 0; step < STEPS_PER_WORLD && oracle_has_room(); step++)
	{
		mix_step();
		oracle_check_generators();
		tally->steps++;
	}
	operator_restore_service();
}

static void
run_fleet_world(void)
{
	world.oracle = &fleet_oracle;
	ledger_reset(&fleet_tally);
	fleet_oracle_reset();
	fleet_events_begin();
	for (int step = 0; step < STEPS_PER_WORLD && fleet_oracle_has_room();
		 step++)
	{
		mix_step();
		fleet_oracle_check_generators();
		tally->steps++;
	}
	recovery_await();
}

static void
run_world(uint64_t seed)
{
	on_failure_print(
		"To replay: make test/bin/sim && test/bin/sim --trace --seed %" PRIu64,
		seed);
	world_create(seed);
	if (seed % FLEET_ONE_IN == 0)
		run_fleet_world();
	else
		run_embedded_world();
	test_free_all();
}

static void
print_tally(const char *kind, const Tally *sum)
{
	printf("%" PRId64 " %s worlds: %" PRId64 " steps, %" PRId64 " IDs, %" PRId64
		   " machine IDs taken\n  %" PRId64 " IDs in %" PRId64
		   " of them repeated in ways that idgen cannot know\n",
		   sum->worlds, kind, sum->steps, sum->ids, sum->machine_ids_taken,
		   sum->excused_repeats, sum->worlds_with_repeats);
	printf("  %" PRId64 " ticks opened ahead of the clock\n", sum->early_ticks);
	if (sum == &embedded_tally)
		printf("  %" PRId64 " machine IDs reused, %" PRId64
			   " take-overs with the clock behind, %" PRId64
			   " returns from a leap\n",
			   sum->reuses, sum->early_take_overs, sum->scenarios);
	else
		printf("  %" PRId64 " members went on after a step back\n",
			   sum->scenarios);
}

static void
print_refusals(void)
{
	printf("%9s %9s  refusals, each of them allowed\n", "embedded", "fleet");
	for (int i = 0; i < REFUSAL_COUNT; i++)
		printf("%9" PRId64 " %9" PRId64 "  %s\n", embedded_tally.refusals[i],
			   fleet_tally.refusals[i], refusal_names[i]);
}

static bool
has_steps_left(const Options *options)
{
	return options->steps == 0 ||
		   (double) (embedded_tally.steps + fleet_tally.steps) < options->steps;
}

int
main(int argc, char **argv)
{
	Options options = read_options(argc, argv);
	time_t started = time(NULL);
	uint64_t seed = options.seed;

	if (sodium_init() < 0)
		return 2;
	do
		run_world(seed++);
	while (!tracing && has_steps_left(&options) &&
		   (options.seconds == 0 ||
			difftime(time(NULL), started) < options.seconds));

	printf("seeds %" PRIu64 " to %" PRIu64 " passed\n", options.seed, seed - 1);
	print_tally("embedded", &embedded_tally);
	print_tally("fleet", &fleet_tally);
	print_refusals();
	return 0;
}
