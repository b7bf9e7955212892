/*
 * migrate.c
 *	  pg_idgen migrate.  The work is done by the SQL in this folder and in
 *	  sql/migration, which this loads into its session.  The program's part is
 *	  to give each step a transaction of its own, to pause, and to report.
 */
#include <libpq-fe.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "cli/arena.h"
#include "cli/log.h"
#include "cli/migrate/migrate.h"
#include "cli/migrate/report.h"
#include "cli/options.h"
#include "util/allocator.h"
#include "util/calendar.h"
#include "util/now.h"
#include "util/pure.h"

#define DEFAULT_MAX_LAG_MB "256"

/* Between two looks at what we wait for. */
#define PAUSE_MS 50

/* After a batch we rest for as long as it took, but no longer than this. */
#define LONGEST_REST_MS 2000

#define MAX_RETRIES 3

#define GO_ON_HINT                                                             \
	"The application is not harmed. Run the same command again to go on, or "  \
	"with --abort to remove an unfinished copy."

typedef enum Action
{
	ACTION_MIGRATE = FIRST_OWN_OPTION,
	ACTION_DRY_RUN,
	ACTION_STATUS,
	ACTION_ABORT,

	/* These only go into the session's table of options. */
	OPTION_FOR_SQL,
	OPTION_MAX_LAG
} Action;

typedef struct Option
{
	const char *name;
	const char *value;
} Option;

typedef struct Command
{
	Action action;
	ConnectionOptions connection;
	const char *max_lag_mb;
	Option *options;
	int option_count;
} Command;

static const char help[] =
	"pg_idgen migrate widens a live database's keys to bigint, and switches "
	"them\n"
	"to Snowflakes. It can be stopped at any time, and goes on when run "
	"again.\n"
	"\n"
	"Usage:\n"
	"  pg_idgen migrate [OPTION]... [DBNAME]\n"
	"\n"
	"Options:\n"
	"      --schema=SCHEMA       take only the keys of this schema "
	"(repeatable)\n"
	"      --table=TABLE         take only the key of this table (repeatable)\n"
	"      --also=TABLE.COLUMN   widen this column too (repeatable)\n"
	"      --skip=TABLE.COLUMN   leave a key, column or argument (repeatable)\n"
	"      --keep-sequences      only widen, and keep the defaults\n"
	"      --max-lag=MB          pause while a replica is further behind\n"
	"                            (default: " DEFAULT_MAX_LAG_MB
	"; 0 never pauses)\n"
	"      --dry-run             show the plan, and change nothing\n"
	"      --status              show how full each key is, and any migration\n"
	"      --abort               remove an unfinished copy\n"
	"  -?, --help                show this help, then exit\n"
	"\n" CONNECTION_HELP;

static const struct option known_options[] = {
	COMMON_OPTIONS,
	{"schema", required_argument, NULL, OPTION_FOR_SQL},
	{"table", required_argument, NULL, OPTION_FOR_SQL},
	{"also", required_argument, NULL, OPTION_FOR_SQL},
	{"skip", required_argument, NULL, OPTION_FOR_SQL},
	{"keep-sequences", no_argument, NULL, OPTION_FOR_SQL},
	{"max-lag", required_argument, NULL, OPTION_MAX_LAG},
	{"dry-run", no_argument, NULL, ACTION_DRY_RUN},
	{"status", no_argument, NULL, ACTION_STATUS},
	{"abort", no_argument, NULL, ACTION_ABORT},
	{0}};

/* One string for each file. */
static const char *const scripts[] = {
#include "migrate.inc"
};

/* For an error that has no hint of its own. */
static const char *fallback_hint;

static Command
read_command(int argc, char **argv)
{
	Command command = {.action = ACTION_MIGRATE,
					   .max_lag_mb = DEFAULT_MAX_LAG_MB,
					   .options =
						   arena_allocate(sizeof(Option) * (size_t) argc)};
	int option;

	while ((option = options_next(argc, argv, known_options, help,
								  &command.connection)) != -1)
	{
		if (option == OPTION_MAX_LAG)
		{
			command.max_lag_mb = allocate_printf(arena_allocate, "%d",
												 options_integer(0, INT_MAX));
			continue;
		}
		command.options[command.option_count++] =
			(Option){options_name(), optarg};
		if (option == OPTION_FOR_SQL)
			continue;
		if (command.action != ACTION_MIGRATE &&
			command.action != (Action) option)
			log_fatal(NULL, "Give only one of them.",
					  "options --dry-run, --status and --abort cannot be used "
					  "together");
		command.action = (Action) option;
	}
	return command;
}

static _Noreturn void
fail(PGconn *connection, const PGresult *result)
{
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
	const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);

	report_stop();
	if (message == NULL)
		message = PQerrorMessage(connection);
	log_fatal(PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL),
			  hint != NULL ? hint : fallback_hint, "%.*s",
			  (int) strcspn(message, "\n"), message);
}

static PGresult *
checked(PGconn *connection, PGresult *result)
{
	if (PQresultStatus(result) != PGRES_COMMAND_OK &&
		PQresultStatus(result) != PGRES_TUPLES_OK)
		fail(connection, result);
	return result;
}

/*
 * Returns the last result, which may be an error.  Keeps the progress bar alive
 * through a long statement.
 */
static PGresult *
try_to_run(PGconn *connection, const char *sql)
{
	struct pollfd server = {.fd = PQsocket(connection), .events = POLLIN};
	PGresult *last = NULL;
	PGresult *result;

	if (!PQsendQuery(connection, sql))
		fail(connection, NULL);
	while (PQconsumeInput(connection) && PQisBusy(connection))
	{
		if (poll(&server, 1, MS_PER_SECOND) == 0)
			report_tick();
	}
	while ((result = PQgetResult(connection)) != NULL)
	{
		/* The server's reason for ending a session says more than libpq's. */
		if (last != NULL && PQresultStatus(last) == PGRES_FATAL_ERROR)
			fail(connection, last);
		PQclear(last);
		last = result;
	}
	return last;
}

/* XX000 is how the server fails to write the definition of a dropped object. */
static bool
has_met_other_session(const PGresult *result)
{
	const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);

	return sqlstate != NULL &&
		   (strncmp(sqlstate, "40", 2) == 0 || strcmp(sqlstate, "XX000") == 0);
}

/* Each statement is one transaction, so it is safe to send it again. */
static PGresult *
run(PGconn *connection, const char *sql)
{
	PGresult *result = try_to_run(connection, sql);

	for (int retry = 0; retry < MAX_RETRIES && has_met_other_session(result);
		 retry++)
	{
		PQclear(result);
		result = try_to_run(connection, sql);
	}
	return checked(connection, result);
}

static void
set_option(PGconn *connection, const char *name, const char *value)
{
	const char *values[] = {name, value};

	PQclear(checked(
		connection,
		PQexecParams(connection, "INSERT INTO pg_temp.options VALUES ($1, $2)",
					 LENGTH_OF(values), NULL, values, NULL, NULL, 0)));
}

static PGconn *
open_session(const Command *command)
{
	PGconn *connection = PQconnectdb(options_conninfo(&command->connection));
	PGresult *path;

	if (PQstatus(connection) != CONNECTION_OK)
		fail(connection, NULL);
	if (PQserverVersion(connection) < 150000)
		log_fatal(NULL, NULL, "the server is older than PostgreSQL 15");

	path = run(connection, "SHOW search_path");
	fallback_hint =
		"Connect to the primary, as a role that may create temporary tables.";
	for (int i = 0; i < LENGTH_OF(scripts); i++)
		PQclear(run(connection, scripts[i]));
	fallback_hint = NULL;

	set_option(connection, "search_path", PQgetvalue(path, 0, 0));
	set_option(connection, "max-lag", command->max_lag_mb);
	for (int i = 0; i < command->option_count; i++)
		set_option(connection, command->options[i].name,
				   command->options[i].value);
	PQclear(path);
	return connection;
}

/* Prints rows of a section and a text.  Returns how many there were. */
static int
show(PGconn *connection, const char *query)
{
	PGresult *lines = run(connection, query);
	int count = PQntuples(lines);

	for (int i = 0; i < count; i++)
		report_line(PQgetvalue(lines, i, 0), PQgetvalue(lines, i, 1));
	if (count > 0 && strcmp(PQgetvalue(lines, count - 1, 0), "obstacle") == 0)
		log_fatal(NULL,
				  "Change what is listed, leave columns out with --skip or add "
				  "them with --also, or "
				  "connect as a role that owns it all.",
				  "cannot migrate, and have changed nothing");
	PQclear(lines);
	return count;
}

/* The columns of pg_temp.advance(). */
enum
{
	NEXT_STEP,
	BYTES_LEFT,
	WAITING_FOR,
	NOTICE
};

static Progress
progress_of(const PGresult *state)
{
	return (Progress){.step = PQgetvalue(state, 0, NEXT_STEP),
					  .bytes_left =
						  strtoll(PQgetvalue(state, 0, BYTES_LEFT), NULL, 10),
					  .waiting_for = PQgetvalue(state, 0, WAITING_FOR)};
}

/* Does one step or batch, pauses if it should, and returns the new state. */
static PGresult *
advance(PGconn *connection, int64_t bytes_left)
{
	int64_t began_us = clock_monotonic_us();
	PGresult *state = run(connection, "SELECT * FROM pg_temp.advance()");
	int64_t took_ms = (clock_monotonic_us() - began_us) / 1000;
	Progress progress = progress_of(state);
	bool is_step_done = PQgetisnull(state, 0, WAITING_FOR);

	if (!PQgetisnull(state, 0, NOTICE))
	{
		report_end_progress();
		log_warning(NULL, NULL, "%s", PQgetvalue(state, 0, NOTICE));
	}
	report_progress(&progress);

	if (*progress.waiting_for != '\0')
		(void) poll(NULL, 0, PAUSE_MS);
	else if (!is_step_done && progress.bytes_left < bytes_left)
		(void) poll(NULL, 0, (int) MIN(took_ms, LONGEST_REST_MS));
	return state;
}

/* Returns whether there was anything to do. */
static bool
work(PGconn *connection, bool even_if_idle)
{
	PGresult *state =
		run(connection, "SELECT *, NULL, NULL FROM pg_temp.progress()");
	bool has_work = !PQgetisnull(state, 0, NEXT_STEP);
	Progress first = progress_of(state);

	fallback_hint = GO_ON_HINT;
	report_progress(&first);
	for (bool go_on = has_work || even_if_idle; go_on;
		 go_on = !PQgetisnull(state, 0, NEXT_STEP))
	{
		int64_t bytes_left = progress_of(state).bytes_left;

		PQclear(state);
		state = advance(connection, bytes_left);
	}
	report_end_progress();
	PQclear(state);
	return has_work;
}

static void
migrate(PGconn *connection, bool is_dry_run)
{
	bool has_plan;

	(void) show(connection, "SELECT 'migration', pg_temp.unfinished()");
	has_plan = show(connection, "SELECT * FROM pg_temp.survey()") > 0;

	if (is_dry_run && has_plan)
		report_line("summary",
					"This was a dry run, and found nothing in the way.");
	else if (!is_dry_run && work(connection, false))
		(void) show(connection, "SELECT * FROM pg_temp.summary()");
	else
		report_line("summary", "There is nothing to do.");
}

int
migrate_main(int argc, char **argv)
{
	Command command = read_command(argc, argv);
	PGconn *connection = open_session(&command);

	if (command.action == ACTION_MIGRATE || command.action == ACTION_ABORT)
		PQclear(run(connection, "SELECT pg_temp.begin_run()"));

	if (command.action == ACTION_STATUS)
	{
		if (show(connection, "SELECT * FROM pg_temp.status()") == 0)
			report_line(
				"summary",
				"No primary key comes from a sequence, an identity or idgen.");
	}
	else if (command.action == ACTION_ABORT)
		report_line("summary", work(connection, true)
								   ? "The unfinished copy is gone. Tables that "
									 "were swapped before stay wide."
								   : "No migration was under way.");
	else
		migrate(connection, command.action == ACTION_DRY_RUN);
	PQfinish(connection);
	return EXIT_SUCCESS;
}
