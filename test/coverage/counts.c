/*
 * counts.c
 *	  Linked into the library by scripts/coverage alone, so that gcov's counts
 *	  outlive the faults that the tests cause.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"

#ifndef COUNTS_FOLDER
#define COUNTS_FOLDER "counts"
#endif

extern void __gcov_dump(void);

static struct sigaction usual_quit;

static void
dump_and_quit(int signal_number)
{
	__gcov_dump();
	sigaction(SIGQUIT, &usual_quit, NULL);
	(void) raise(signal_number);
}

__attribute__((constructor)) static void
protect_counts(void)
{
	struct sigaction quit = {.sa_handler = dump_and_quit};
	char folder[MAXPGPATH];

	/*
	 * A folder for each server.  gcov locks its files, so a server that a test
	 * has frozen would otherwise keep the processes of others from ending.
	 */
	snprintf(folder, sizeof(folder), "%s/%d", COUNTS_FOLDER,
			 (int) PostmasterPid);
	setenv("GCOV_PREFIX", folder, 1);

	/* An immediate stop skips the exit handlers, and most keepers end so. */
	sigfillset(&quit.sa_mask);
	if (IsUnderPostmaster)
		sigaction(SIGQUIT, &quit, &usual_quit);
}
