/*
 * event_loop.h
 *	  An HTTP thread, which runs one daemon of libmicrohttpd.
 */
#ifndef IDGEN_CLI_SERVE_EVENT_LOOP_H
#define IDGEN_CLI_SERVE_EVENT_LOOP_H

#include <microhttpd.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct EventLoop
{
	struct MHD_Daemon *daemon;
	pthread_t thread;
	int wake_fd;
	atomic_bool should_stop_listening;
	atomic_bool should_stop;

	/* The daemon's callbacks clear this whenever a request ends. */
	int turns_without_answer;
} EventLoop;

/* The daemon must use epoll, and have no thread of its own. */
extern void event_loop_start(EventLoop *loop, struct MHD_Daemon *daemon);

/* Any thread may resume a suspended connection of the loop's daemon. */
extern void event_loop_resume(EventLoop *loop, struct MHD_Connection *handle);

/* Has the loop close its listening socket, and go on with its connections. */
extern void event_loop_stop_listening(EventLoop *loop);

/* Ends the thread and the daemon. */
extern void event_loop_stop(EventLoop *loop);

#endif
