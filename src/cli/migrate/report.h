/*
 * report.h
 *	  What pg_idgen migrate prints on standard output.
 */
#ifndef IDGEN_CLI_MIGRATE_REPORT_H
#define IDGEN_CLI_MIGRATE_REPORT_H

#include <stdint.h>

typedef struct Progress
{
	const char *step;
	int64_t bytes_left;
	const char *waiting_for; /* or empty */
} Progress;

/* Prints the section's heading first, if the last line had another. */
extern void report_line(const char *section, const char *text);

/* A bar on a terminal.  Elsewhere plain lines, at most one a second. */
extern void report_progress(const Progress *progress);

/* Shows the last progress again, as time has passed. */
extern void report_tick(void);

/* Clears the bar.  Call it before anything else is printed. */
extern void report_end_progress(void);

/* The same before an error.  It also logs the step that was under way. */
extern void report_stop(void);

#endif
