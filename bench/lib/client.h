/*
 * client.h
 *	  What the benchmarks' threaded programs share.
 */
#ifndef IDGEN_BENCH_CLIENT_H
#define IDGEN_BENCH_CLIENT_H

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Not exit(), whose clean-up would run under the other threads. */
static inline _Noreturn void
die(const char *message)
{
	(void) fprintf(stderr, "%s\n", message);
	(void) fflush(stdout);
	_Exit(1);
}

static inline long long
clock_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static inline void
start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	if (pthread_create(thread, NULL, run, argument) != 0)
		die("could not start a thread");
}

#endif
