/*
 * clients.c
 *	  Keeps slow and idle clients from holding up the others.
 *
 * libmicrohttpd's own limits would not do.  Its time-out starts again with each
 * byte, so a client that trickles can stay for days.  And at its limit of
 * connections it accepts no more, so idle clients can shut out all new ones.
 * Here each request has a deadline, and a new connection displaces an old one.
 *
 * To drop a client we shut its socket down.  That is safe from any thread, and
 * libmicrohttpd then closes the connection as if the client had left.
 */
#include <pthread.h>
#include <stddef.h>
#include <sys/socket.h>

#include "cli/serve/clients.h"
#include "util/now.h"

#define REQUEST_TIMEOUT_US (REQUEST_TIMEOUT_MS * INT64_C(1000))

static int max_clients;
static int64_t idle_timeout_us;

/* Requests do not take this lock; only the start and end of a connection do. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Client *clients;
static ClientCounts counts;

void
clients_set_limits(int max_connections, int64_t idle_timeout_ms)
{
	max_clients = max_connections;
	idle_timeout_us = idle_timeout_ms * 1000;
}

/* Hold the lock for these four. */
static void
enlist(Client *client)
{
	client->next = clients;
	if (clients != NULL)
		clients->link = &client->next;
	clients = client;
	client->link = &clients;
	counts.open++;
}

static void
unlist(Client *client)
{
	*client->link = client->next;
	if (client->next != NULL)
		client->next->link = client->link;
	client->link = NULL;
	counts.open--;
}

static void
drop(Client *client)
{
	(void) shutdown(client->socket, SHUT_RDWR);
	unlist(client);
}

/* The client that has gone longest without beginning or ending a request. */
static Client *
least_recently_active(void)
{
	Client *found = NULL;
	int64_t found_us = INT64_MAX;

	for (Client *client = clients; client != NULL; client = client->next)
	{
		if (client->active_us < found_us)
		{
			found = client;
			found_us = client->active_us;
		}
	}
	return found;
}

void
client_add(Client *client, int socket)
{
	client->socket = socket;
	client_begin_request(client, clock_monotonic_us());

	pthread_mutex_lock(&lock);
	if (counts.open == max_clients)
	{
		drop(least_recently_active());
		counts.displaced++;
	}
	enlist(client);
	pthread_mutex_unlock(&lock);
}

void
client_remove(Client *client)
{
	pthread_mutex_lock(&lock);
	if (client->link != NULL)
		unlist(client);
	pthread_mutex_unlock(&lock);
}

/*
 * The time is written before the flag, and is_overdue() reads the flag first.
 * So a new request is never judged by the time at which the last one ended.
 */
static void
note_activity(Client *client, int64_t now_us, bool has_request)
{
	atomic_store_explicit(&client->active_us, now_us, memory_order_relaxed);
	atomic_store_explicit(&client->has_request, has_request,
						  memory_order_release);
}

static bool
is_overdue(const Client *client, int64_t now_us)
{
	int64_t limit_us =
		client->has_request ? REQUEST_TIMEOUT_US : idle_timeout_us;

	return now_us - client->active_us > limit_us;
}

void
client_begin_request(Client *client, int64_t now_us)
{
	note_activity(client, now_us, true);
}

void
client_end_request(Client *client, int64_t now_us)
{
	note_activity(client, now_us, false);
}

void
clients_drop_overdue(void)
{
	int64_t now_us = clock_monotonic_us();
	Client *next;

	pthread_mutex_lock(&lock);
	for (Client *client = clients; client != NULL; client = next)
	{
		next = client->next;
		if (is_overdue(client, now_us))
		{
			drop(client);
			counts.timed_out++;
		}
	}
	pthread_mutex_unlock(&lock);
}

bool
clients_have_requests(void)
{
	bool found = false;

	pthread_mutex_lock(&lock);
	for (Client *client = clients; client != NULL; client = client->next)
		found |= client->has_request;
	pthread_mutex_unlock(&lock);
	return found;
}

ClientCounts
clients_count(void)
{
	ClientCounts copy;

	pthread_mutex_lock(&lock);
	copy = counts;
	pthread_mutex_unlock(&lock);
	return copy;
}
