/*
 * options.h
 *	  The parts of a command line that are not particular to one command.  What
 *	  is wrong with an option ends the program, with a message that names it.
 */
#ifndef IDGEN_CLI_OPTIONS_H
#define IDGEN_CLI_OPTIONS_H

#include <getopt.h>
#include <stdint.h>

/* NULL for what was not given. */
typedef struct ConnectionOptions
{
	const char *dbname; /* a name, a connection string or a URI */
	const char *host;
	const char *port;
	const char *user;
} ConnectionOptions;

#define CONNECTION_HELP                                                        \
	"Connection options:\n"                                                    \
	"  -d, --dbname=CONNINFO     database name, connection string or URI\n"    \
	"  -h, --host=HOSTNAME       database server host or socket directory\n"   \
	"  -p, --port=PORT           database server port\n"                       \
	"  -U, --username=NAME       database user name\n"                         \
	"  -w, --no-password         never prompt for a password (the default)\n"

/* These go into each command's table of options. */
/* clang-format off */
#define COMMON_OPTIONS \
	{"dbname", required_argument, NULL, 'd'}, \
	{"host", required_argument, NULL, 'h'}, \
	{"port", required_argument, NULL, 'p'}, \
	{"username", required_argument, NULL, 'U'}, \
	{"no-password", no_argument, NULL, 'w'}
/* clang-format on */

/* A command's own options have values from here on, and no short forms. */
#define FIRST_OWN_OPTION 256

/* Prints the help or the version and exits, if the argument asks for that. */
extern void options_answer_help(const char *argument, const char *help);

/*
 * Returns the next of a command's own options, with its value in optarg, or -1
 * at the end.  It deals with the others itself.  argv[0] is the command.
 */
extern int options_next(int argc, char **argv, const struct option *known,
						const char *help, ConnectionOptions *connection);

/* As in psql, a connection string overrides the other three options. */
extern const char *options_conninfo(const ConnectionOptions *connection);

/* The long name of the option that options_next() has just returned. */
extern const char *options_name(void);

/* These read the value of that option. */
extern int options_integer(int min, int max);
extern int64_t options_duration_ms(int64_t min_ms, int64_t max_ms);

/* Refuses that value. */
extern _Noreturn void options_reject(const char *detail, const char *hint);

#endif
