/*
 * http.h
 *	  The HTTP server.  Only the main thread calls these, in this order.
 */
#ifndef IDGEN_CLI_SERVE_HTTP_H
#define IDGEN_CLI_SERVE_HTTP_H

#include <stdint.h>

#include "cli/serve/listener.h"

typedef struct HttpOptions
{
	int threads;
	const char *tls_cert_file; /* both NULL for plain HTTP */
	const char *tls_key_file;
	int max_connections;
	int64_t idle_timeout_ms;
} HttpOptions;

/* Takes over the listener's socket. */
extern void http_start(const HttpOptions *options, const Listener *listener);

/* Refuses new connections, and goes on serving those that are open. */
extern void http_stop_listening(void);

/* No draw may be waiting: libmicrohttpd aborts if a connection is suspended. */
extern void http_stop(void);

#endif
