/*
 * thread.h
 *	  Starting a thread, and sleeping in one.
 */
#ifndef IDGEN_CLI_SERVE_THREAD_H
#define IDGEN_CLI_SERVE_THREAD_H

#include <pthread.h>
#include <string.h>

#include "cli/log.h"
#include "util/now.h"

static inline pthread_t
thread_start(void *(*run)(void *arg), void *arg)
{
	pthread_t thread;
	int error = pthread_create(&thread, NULL, run, arg);

	if (error != 0)
		log_fatal(NULL, NULL, "could not start a thread: %s", strerror(error));
	return thread;
}

/* A signal can end it early. */
static inline void
thread_sleep(int64_t time_us)
{
	struct timespec time = {.tv_sec = (time_t) (time_us / 1000000),
							.tv_nsec = (long) (time_us % 1000000 * 1000)};

	(void) nanosleep(&time, NULL);
}

#endif
