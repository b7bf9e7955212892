/*
 * main.c
 *	  Runs one world for each seed in turn, until enough steps or time is spent.
 */
#include <getopt.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "events.h"
#include "ledger.h"
#include "mix.h"
#include "operator.h"
#include "oracle.h"
#include "support/failure.h"

#define STEPS_PER_WORLD 4000
#define DEFAULT_STEPS	5000000

#define USAGE                                                                  \
	"usage: scripts/simulate [--steps N | --seconds N] [--seed N] [--trace]\n" \
	"Runs worlds from the seed (1) upwards, for 5e6 steps unless told.\n"      \
	"--trace runs one world, and prints all that happens in it.\n"

typedef struct Options
{
	uint64_t seed;
	double steps;
	double seconds;
} Options;

static bool tracing;
static Tally embedded_tally;

void
trace(const Server *server, const char *format, ...)
{
	va_list arguments;

	if (!tracing)
		return;
	printf("server %d at %.3f: ", (int) (server - world.servers),
		   (double) clock_us(server) / 1000);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

void
fail(const Server *server, const char *problem)
{
	(void) fflush(stdout);
	(void) fprintf(stderr, "server %d: %s\n", (int) (server - world.servers),
				   problem);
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

/* Returns the number of steps. */
static int
run_world(uint64_t seed)
{
	int step = 0;

	on_failure_print(
		"To replay: make test/bin/sim && test/bin/sim --trace --seed %" PRIu64,
		seed);
	world_create(seed);
	world.oracle = &embedded_oracle;
	ledger_reset(&embedded_tally);
	oracle_reset();
	events_begin();
	for (; step < STEPS_PER_WORLD && oracle_has_room(); step++)
	{
		mix_step();
		oracle_check_windows();
	}
	operator_restore_service();
	test_free_all();
	return step;
}

int
main(int argc, char **argv)
{
	Options options = read_options(argc, argv);
	time_t started = time(NULL);
	uint64_t seed = options.seed;
	int64_t steps = 0;

	if (sodium_init() < 0)
		return 2;
	do
		steps += run_world(seed++);
	while (!tracing && (options.steps == 0 || (double) steps < options.steps) &&
		   (options.seconds == 0 ||
			difftime(time(NULL), started) < options.seconds));

	printf("seeds %" PRIu64 " to %" PRIu64 " passed: %" PRId64
		   " steps, %" PRId64 " IDs, %" PRId64 " machine IDs taken\n"
		   "%" PRId64 " IDs repeated in ways that idgen cannot know\n",
		   options.seed, seed - 1, steps, tally->ids, tally->tenures,
		   tally->excused_repeats);
	return 0;
}
