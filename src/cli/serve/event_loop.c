/*
 * event_loop.c
 *	  Waits for a daemon's sockets, and lets it work.
 *
 * libmicrohttpd has a pool of threads, but in version 0.9.75 that will not do.
 * With poll(), a few thousand idle connections slow all others down.  With
 * epoll, a thread that finds just 128 connections ready goes back to sleep
 * without serving them, an unfinished TLS handshake keeps it spinning, and
 * MHD_quiesce_daemon() races with it and can abort the program.  So we use
 * epoll, but do the waiting ourselves.
 */
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "cli/serve/event_loop.h"
#include "cli/serve/thread.h"
#include "util/pure.h"

/* A request takes a few turns, and its answer one more for each TLS record. */
#define TURNS_FOR_A_STEP 4
#define TLS_RECORD_SIZE	 16384

void
event_loop_expect_work(EventLoop *loop, size_t bytes)
{
	int turns = TURNS_FOR_A_STEP + (int) (bytes / TLS_RECORD_SIZE);

	loop->busy_turns = MAX(loop->busy_turns, turns);
}

/*
 * The daemon says when it has more work at hand, but says so too while it waits
 * for a handshake.  So beyond the work that we expect, we rest between turns.
 */
static int
wait_ms(EventLoop *loop)
{
	MHD_UNSIGNED_LONG_LONG unused;

	/* It has no time-outs of its own, so any that it gives is 0. */
	if (MHD_get_timeout(loop->daemon, &unused) == MHD_NO)
		return -1;
	if (loop->busy_turns == 0)
		return 1;
	loop->busy_turns--;
	return 0;
}

static unsigned int
count_connections(struct MHD_Daemon *daemon)
{
	return MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)
		->num_connections;
}

/*
 * At its limit of connections a daemon ignores the listening socket.  It looks
 * at that again only in the turn after the one that has closed some.
 */
static void
take_turn(struct MHD_Daemon *daemon)
{
	unsigned int before = count_connections(daemon);

	(void) MHD_run(daemon);
	while (count_connections(daemon) < before)
	{
		before = count_connections(daemon);
		(void) MHD_run(daemon);
	}
}

static void *
run(void *arg)
{
	EventLoop *loop = arg;
	int epoll_fd =
		MHD_get_daemon_info(loop->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	struct pollfd watched[] = {{.fd = loop->wake_fd, .events = POLLIN},
							   {.fd = epoll_fd, .events = POLLIN}};

	while (!loop->should_stop)
	{
		int timeout_ms = wait_ms(loop);
		eventfd_t unused;

		if (timeout_ms != 0 && poll(watched, 2, timeout_ms) > 0)
		{
			event_loop_expect_work(loop, 0);
			if (watched[0].revents != 0)
				(void) eventfd_read(loop->wake_fd, &unused);
		}
		if (loop->should_stop_listening)
		{
			loop->should_stop_listening = false;
			close(MHD_quiesce_daemon(loop->daemon));
		}
		take_turn(loop->daemon);
	}

	/* The daemon cannot stop until it has taken up all resumed connections. */
	(void) MHD_run(loop->daemon);
	return NULL;
}

void
event_loop_start(EventLoop *loop, struct MHD_Daemon *daemon)
{
	loop->daemon = daemon;
	loop->wake_fd = eventfd(0, 0);
	if (loop->wake_fd < 0)
		log_fatal(NULL, NULL, "could not start a thread: %s", strerror(errno));
	loop->thread = thread_start(run, loop);
}

static void
wake(const EventLoop *loop)
{
	(void) eventfd_write(loop->wake_fd, 1);
}

void
event_loop_resume(EventLoop *loop, struct MHD_Connection *handle)
{
	MHD_resume_connection(handle);
	wake(loop);
}

void
event_loop_stop_listening(EventLoop *loop)
{
	loop->should_stop_listening = true;
	wake(loop);
}

void
event_loop_stop(EventLoop *loop)
{
	loop->should_stop = true;
	wake(loop);
	pthread_join(loop->thread, NULL);
	MHD_stop_daemon(loop->daemon);
	close(loop->wake_fd);
}
