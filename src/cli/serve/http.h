/*
 * http.h
 *	  The HTTP server.  Only the main thread calls these, in this order.
 */
#ifndef IDGEN_CLI_SERVE_HTTP_H
#define IDGEN_CLI_SERVE_HTTP_H

#include <stdint.h>

typedef struct HttpOptions
{
	const char *listen; /* HOST:PORT */
	int threads;
	const char *tls_cert_file; /* both NULL for plain HTTP */
	const char *tls_key_file;
	int max_connections;
	int64_t idle_timeout_ms;
} HttpOptions;

/* Opens the socket, and returns its address as numbers. */
extern const char *http_listen(const HttpOptions *options);

extern void http_start(const HttpOptions *options);

/* Closes new connections at once, and goes on serving those that are open. */
extern void http_stop_accepting(void);

/* No draw may be waiting: libmicrohttpd aborts if a connection is suspended. */
extern void http_stop(void);

#endif
