/*
 * log.h
 *	  Messages on standard error, in the form that PostgreSQL's programs use.
 *
 * Any thread may call these.  They can take some milliseconds, so they are not
 * for a thread that serves requests, or holds a lock that requests need.
 */
#ifndef IDGEN_CLI_LOG_H
#define IDGEN_CLI_LOG_H

#define PRINTF_LIKE(n) __attribute__((format(__printf__, n, (n) + 1)))

/*
 * A line can quote an argument or a server.  Their control characters are
 * replaced, so that they cannot forge a line or steer a terminal.
 */
extern char log_printable(char c);

extern void log_info(const char *format, ...) PRINTF_LIKE(1);

/* The detail and the hint may be NULL. */
extern void log_warning(const char *detail, const char *hint,
						const char *format, ...) PRINTF_LIKE(3);

/* The same for an error, after which the program exits with status 1. */
extern _Noreturn void log_fatal(const char *detail, const char *hint,
								const char *format, ...) PRINTF_LIKE(3);

#endif
