/*
 * report.c
 *	  Prints a migration's plan, progress and summary.
 */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/log.h"
#include "cli/migrate/report.h"
#include "util/now.h"
#include "util/pure.h"

#define BAR_WIDTH 20
#define TEXT_SIZE 512

#define US_PER_SECOND INT64_C(1000000)

/* Most steps and waits are over before they are worth a line. */
#define QUIET_US US_PER_SECOND

/* Between two plain lines for the same step. */
#define REPEAT_US (10 * US_PER_SECOND)

#define CLEAR_LINE "\r\033[K"

static const struct
{
	const char *section;
	const char *heading;
} headings[] = {
	{"table", "Tables, and their columns that become bigint:"},
	{"routine", "Routines, and their arguments that become bigint:"},
	{"sequences", "Sequences that become bigint:"},
	{"switch", "Keys that switch to snowflake_next():"},
	{"disk", "Disk space needed:"},
	{"warning", "Warnings:"},
	{"obstacle", "In the way:"},
	{"key", "Keys:"},
	{"migration", "Migration:"},
	{"way back", "The way back to small numbers (roles that insert need USAGE "
				 "on the sequences):"}};

static struct
{
	bool is_shown;
	char text[TEXT_SIZE];
	bool is_news; /* no plain line has had the text yet */
	int64_t bytes_in_all;
	int64_t bytes_left;
	int64_t began_us;
	int64_t waiting_since_us; /* or 0 */
	int64_t printed_us;
} state;

static char last_section[TEXT_SIZE];

static void
begin_section(const char *section)
{
	if (strcmp(section, last_section) == 0)
		return;
	if (last_section[0] != '\0')
		(void) putchar('\n');
	(void) snprintf(last_section, sizeof(last_section), "%s", section);
}

void
report_line(const char *section, const char *text)
{
	bool is_first = strcmp(section, last_section) != 0;

	begin_section(section);
	for (int i = 0; i < LENGTH_OF(headings); i++)
	{
		if (strcmp(section, headings[i].section) == 0)
			(void) printf("%s%s  ", is_first ? headings[i].heading : "",
						  is_first ? "\n" : "");
	}
	for (const char *c = text; *c != '\0'; c++)
		(void) putchar(log_printable(*c));
	(void) putchar('\n');
	(void) fflush(stdout);
}

/* It goes by the rate so far, so it says nothing before there is one. */
static void
format_time_left(char text[TEXT_SIZE])
{
	int64_t done = state.bytes_in_all - state.bytes_left;
	int64_t elapsed_us = clock_monotonic_us() - state.began_us;
	long long seconds;

	text[0] = '\0';
	if (done <= 0 || elapsed_us < US_PER_SECOND)
		return;
	seconds = (long long) ((double) elapsed_us / US_PER_SECOND *
						   (double) state.bytes_left / (double) done);
	(void) snprintf(text, TEXT_SIZE, ", %lld:%02lld:%02lld left",
					seconds / 3600, seconds / 60 % 60, seconds % 60);
}

/* A line that wrapped could not be written over. */
static void
draw_bar(int percent, const char *time_left)
{
	struct winsize window = {0};
	char bar[BAR_WIDTH + 1] = {0};
	char line[3 * TEXT_SIZE];

	memset(bar, '#', (size_t) (percent * BAR_WIDTH / 100));
	(void) snprintf(line, sizeof(line), "[%-*s] %d%%%s: %s", BAR_WIDTH, bar,
					percent, time_left, state.text);
	(void) ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
	(void) printf(CLEAR_LINE "%.*s",
				  (window.ws_col > 0 ? window.ws_col : 80) - 1, line);
}

static void
show_progress(void)
{
	int percent =
		(int) (100 - 100 * state.bytes_left / MAX(state.bytes_in_all, 1));
	char time_left[TEXT_SIZE];

	format_time_left(time_left);
	if (isatty(STDOUT_FILENO))
		draw_bar(percent, time_left);
	else if (clock_monotonic_us() - state.printed_us >=
			 (state.is_news ? QUIET_US : REPEAT_US))
	{
		(void) printf("%d%%%s: %s\n", percent, time_left, state.text);
		state.printed_us = clock_monotonic_us();
		state.is_news = false;
	}
	(void) fflush(stdout);
}

void
report_progress(const Progress *progress)
{
	int64_t now_us = clock_monotonic_us();
	char text[TEXT_SIZE];

	if (*progress->step == '\0')
		return;
	if (state.began_us == 0)
		state.began_us = now_us;
	if (*progress->waiting_for == '\0')
		state.waiting_since_us = 0;
	else if (state.waiting_since_us == 0)
		state.waiting_since_us = now_us;

	if (state.waiting_since_us != 0 &&
		now_us - state.waiting_since_us >= QUIET_US)
		(void) snprintf(text, sizeof(text), "waiting for %s",
						progress->waiting_for);
	else
		(void) snprintf(text, sizeof(text), "%s", progress->step);
	for (char *c = text; *c != '\0'; c++)
		*c = log_printable(*c);

	state.is_news |= strcmp(text, state.text) != 0;
	memcpy(state.text, text, sizeof(text));
	state.bytes_in_all = MAX(state.bytes_in_all, progress->bytes_left);
	state.bytes_left = progress->bytes_left;
	state.is_shown = true;
	begin_section("progress");
	show_progress();
}

void
report_tick(void)
{
	if (state.is_shown)
		show_progress();
}

void
report_end_progress(void)
{
	if (state.is_shown && isatty(STDOUT_FILENO))
		(void) fputs(CLEAR_LINE, stdout);
	(void) fflush(stdout);
	state.is_shown = false;
}

void
report_stop(void)
{
	bool was_shown = state.is_shown;

	report_end_progress();
	if (was_shown)
		log_info("stopped while %s", state.text);
}
