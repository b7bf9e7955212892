/*
 * log.c
 *	  Writes a message, its detail and its hint as one line each.
 */
#include <ctype.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/log.h"

/* A pipe that is writable takes a line of this size without blocking. */
#define LINE_SIZE 4000

/* A log that nobody reads must not stop renewals, so its lines are dropped. */
#define LONGEST_WAIT_MS 10

char
log_printable(char c)
{
	return iscntrl((unsigned char) c) ? '?' : c;
}

static void
write_line(const char *label, const char *text)
{
	struct pollfd log = {.fd = STDERR_FILENO, .events = POLLOUT};
	char line[LINE_SIZE];

	if (text == NULL || poll(&log, 1, LONGEST_WAIT_MS) == 0)
		return;
	(void) snprintf(line, sizeof(line), "%s", text);
	for (char *c = line; *c != '\0'; c++)
		*c = log_printable(*c);
	(void) fprintf(stderr, "pg_idgen: %s%s\n", label, line);
}

static __attribute__((format(__printf__, 4, 0))) void
write_message(const char *label, const char *detail, const char *hint,
			  const char *format, va_list arguments)
{
	char message[LINE_SIZE];

	(void) vsnprintf(message, sizeof(message), format, arguments);
	flockfile(stderr);
	write_line(label, message);
	write_line("detail: ", detail);
	write_line("hint: ", hint);
	funlockfile(stderr);
}

void
log_info(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_message("", NULL, NULL, format, arguments);
	va_end(arguments);
}

void
log_warning(const char *detail, const char *hint, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_message("warning: ", detail, hint, format, arguments);
	va_end(arguments);
}

void
log_fatal(const char *detail, const char *hint, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_message("error: ", detail, hint, format, arguments);
	va_end(arguments);
	exit(EXIT_FAILURE);
}
