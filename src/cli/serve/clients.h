/*
 * clients.h
 *	  The open connections, and how long each has been silent or slow.
 *
 * A Client's own HTTP thread calls the client_ functions.  Any thread may call
 * the clients_ functions.
 */
#ifndef IDGEN_CLI_SERVE_CLIENTS_H
#define IDGEN_CLI_SERVE_CLIENTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* For a new connection to begin a request, and for any request to end. */
#define REQUEST_TIMEOUT_MS 5000

typedef struct Client
{
	int socket;
	_Atomic int64_t active_us; /* when a request last began or ended */
	atomic_bool has_request;   /* begun, or expected of a new connection */

	/* Under the lock of the list. */
	struct Client *next;
	struct Client **link; /* the pointer to this one, or NULL once dropped */
} Client;

typedef struct ClientCounts
{
	int open;
	int64_t timed_out;
	int64_t displaced;
} ClientCounts;

/* Call this before any connection is accepted. */
extern void clients_set_limits(int max_connections, int64_t idle_timeout_ms);

/* The caller must not close the socket until the client is removed. */
extern void client_add(Client *client, int socket);
extern void client_remove(Client *client);

extern void client_begin_request(Client *client, int64_t now_us);
extern void client_end_request(Client *client, int64_t now_us);

extern void clients_drop_overdue(void);

extern bool clients_have_requests(void);

extern ClientCounts clients_count(void);

#endif
