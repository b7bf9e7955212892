/*
 * options.c
 *	  Reads options as PostgreSQL's programs do.  It connects to nothing; libpq
 *	  applies the PG* variables, service files and passfiles at each connection.
 */
#include <libpq-fe.h>
#include <math.h>
#include <stdlib.h>

#include "cli/arena.h"
#include "cli/log.h"
#include "cli/options.h"
#include "lease/remote.h"
#include "util/calendar.h"
#include "util/pure.h"

/* The server's units of time.  A bare number is in seconds. */
static const struct
{
	const char *name;
	int64_t ms;
} units[] = {{"ms", 1},
			 {"", MS_PER_SECOND},
			 {"s", MS_PER_SECOND},
			 {"m", MS_PER_MINUTE},
			 {"min", MS_PER_MINUTE},
			 {"h", MS_PER_HOUR},
			 {"d", MS_PER_DAY}};

/* The name of the option that options_next() has last returned. */
static const char *current_option;

void
options_answer_help(const char *argument, const char *help)
{
	if (strcmp(argument, "--help") == 0 || strcmp(argument, "-?") == 0)
		exit(fputs(help, stdout) < 0);
	if (strcmp(argument, "--version") == 0 || strcmp(argument, "-V") == 0)
		exit(puts("pg_idgen (idgen) " IDGEN_VERSION) < 0);
}

static _Noreturn void
reject_argument(const char *command, const char *problem, const char *argument)
{
	log_fatal(NULL,
			  allocate_printf(
				  arena_allocate,
				  "Try \"pg_idgen %s --help\" for more information.", command),
			  "%s \"%s\"", problem, argument);
}

int
options_next(int argc, char **argv, const struct option *known,
			 const char *help, ConnectionOptions *connection)
{
	for (;;)
	{
		const char *argument = argv[optind];
		int index = 0;

		/* With "-" an operand comes as option 1; ":" leaves errors to us. */
		int option = getopt_long(argc, argv, "-:d:h:p:U:w", known, &index);

		if (option == 'd' || (option == 1 && connection->dbname == NULL))
			connection->dbname = optarg;
		else if (option == 'h')
			connection->host = optarg;
		else if (option == 'p')
			connection->port = optarg;
		else if (option == 'U')
			connection->user = optarg;
		else if (option >= FIRST_OWN_OPTION)
		{
			current_option = known[index].name;
			return option;
		}
		else if (option == ':')
			reject_argument(argv[0], "missing value for option", argument);
		else if (option == '?')
		{
			options_answer_help(argument, help);
			reject_argument(argv[0], "unrecognized option", argument);
		}
		else if (option == 1 || (option == -1 && optind < argc))
			reject_argument(argv[0], "unexpected argument",
							option == 1 ? optarg : argv[optind]);
		else if (option == -1)
			return -1;
	}
}

static const char *
with_option(const char *conninfo, const char *keyword,
			const char *value_or_null)
{
	return value_or_null != NULL
			   ? conninfo_with(arena_allocate, conninfo, keyword, value_or_null)
			   : conninfo;
}

const char *
options_conninfo(const ConnectionOptions *connection)
{
	const char *dbname = connection->dbname;
	const char *conninfo = "fallback_application_name=pg_idgen";
	PQconninfoOption *options;
	char *error;

	conninfo = with_option(conninfo, "host", connection->host);
	conninfo = with_option(conninfo, "port", connection->port);
	conninfo = with_option(conninfo, "user", connection->user);
	if (dbname == NULL || (!strchr(dbname, '=') && !strstr(dbname, "://")))
		return with_option(conninfo, "dbname", dbname);

	options = PQconninfoParse(dbname, &error);
	if (options == NULL)
		log_fatal(NULL,
				  "Write it as \"host=... dbname=...\" or as "
				  "\"postgresql://host/dbname\".",
				  "%s", error != NULL ? strsep(&error, "\n") : "out of memory");
	for (const PQconninfoOption *option = options; option->keyword; option++)
		conninfo = with_option(conninfo, option->keyword, option->val);
	PQconninfoFree(options);
	return conninfo;
}

const char *
options_name(void)
{
	return current_option;
}

void
options_reject(const char *detail, const char *hint)
{
	log_fatal(detail, hint, "invalid value \"%s\" for option --%s", optarg,
			  current_option);
}

int
options_integer(int min, int max)
{
	char *end;
	long long value = strtoll(optarg, &end, 10);

	if (end == optarg || end[strspn(end, SCAN_SPACES)] != '\0' || value < min ||
		value > max)
		options_reject(NULL,
					   allocate_printf(arena_allocate,
									   "Give a whole number from %d to %d.",
									   min, max));
	return (int) value;
}

int64_t
options_duration_ms(int64_t min_ms, int64_t max_ms)
{
	char *end;
	double number = strtod(optarg, &end);
	Scanner unit = {end, end + strlen(end)};

	scan_trim_blanks(&unit);
	for (int i = 0; i < LENGTH_OF(units) && end != optarg; i++)
	{
		double ms = number * (double) units[i].ms;

		if (scan_equals(unit, units[i].name) && ms >= (double) min_ms &&
			ms <= (double) max_ms)
			return llrint(ms);
	}
	options_reject(
		NULL, allocate_printf(arena_allocate,
							  "Give a time from %g to %g seconds. The units "
							  "are ms, s, min, h and d.",
							  (double) min_ms / 1000, (double) max_ms / 1000));
}
