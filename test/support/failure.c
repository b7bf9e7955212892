/*
 * failure.c
 *	  Prints a last line from a signal handler.
 */
#include "failure.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char note[200];
static size_t note_length;

/* The sanitizers call these, and then end with a signal like all else. */
const char *
__asan_default_options(void)
{
	return "abort_on_error=1";
}

const char *
__ubsan_default_options(void)
{
	return "abort_on_error=1";
}

static void
print_note(int signal_number)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): POSIX allows it */
	_exit(write(STDERR_FILENO, note, note_length) < 0 ? 2 : 1);
}

void
on_failure_print(const char *format, ...)
{
	va_list arguments;

	if (note_length == 0)
	{
		(void) signal(SIGABRT, print_note);
#ifndef __SANITIZE_ADDRESS__ /* which has more to say about these */
		(void) signal(SIGSEGV, print_note);
		(void) signal(SIGFPE, print_note);
#endif
	}

	va_start(arguments, format);
	(void) vsnprintf(note, sizeof(note), format, arguments);
	va_end(arguments);
	note_length = strlen(note);
	note[note_length++] = '\n';
}
