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
	int busy_turns; /* that it may still take without a rest */
} EventLoop;

/* The daemon must use epoll, and have no thread of its own. */
extern void event_loop_start(EventLoop *loop, struct MHD_Daemon *daemon);

/* For the daemon's callbacks: an answer of this size is about to be sent. */
extern void event_loop_expect_work(EventLoop *loop, size_t bytes);

/* Any thread may resume a suspended connection of the loop's daemon. */
extern void event_loop_resume(EventLoop *loop, struct MHD_Connection *handle);

/* Has the loop close its listening socket, and go on with its connections. */
extern void event_loop_stop_listening(EventLoop *loop);

/* Ends the thread and the daemon. */
extern void event_loop_stop(EventLoop *loop);

#endif
