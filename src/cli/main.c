/*
 * main.c
 *	  The program pg_idgen.  Its first argument chooses a command, which reads
 *	  the rest.
 */
#include <sodium.h>
#include <string.h>

#include "cli/log.h"
#include "cli/migrate/migrate.h"
#include "cli/options.h"
#include "cli/serve/serve.h"

#define TRY_HELP "Try \"pg_idgen --help\" for more information."

static const char help[] =
	"pg_idgen is the program that comes with the PostgreSQL extension idgen.\n"
	"\n"
	"Usage:\n"
	"  pg_idgen COMMAND [OPTION]...\n"
	"\n"
	"Commands:\n"
	"  migrate        widen a live database's keys, and switch them to "
	"Snowflakes\n"
	"  serve          hand out IDs over HTTP\n"
	"\n"
	"Options:\n"
	"  -V, --version  output version information, then exit\n"
	"  -?, --help     show this help, then exit\n"
	"\n"
	"\"pg_idgen COMMAND --help\" shows the options of a command.\n";

int
main(int argc, char **argv)
{
	if (argc < 2)
		log_fatal(NULL, TRY_HELP, "no command specified");
	options_answer_help(argv[1], help);

	if (sodium_init() < 0)
		log_fatal(NULL, NULL, "could not initialize libsodium");
	if (strcmp(argv[1], "migrate") == 0)
		return migrate_main(argc - 1, argv + 1);
	if (strcmp(argv[1], "serve") == 0)
#ifdef WITHOUT_SERVE
		log_fatal("It waits for its clients with epoll, which only Linux has.",
				  "Run it in a Linux container or virtual machine.",
				  "cannot serve on this operating system");
#else
		return serve_main(argc - 1, argv + 1);
#endif
	log_fatal(NULL, TRY_HELP, "unrecognized command \"%s\"", argv[1]);
}
