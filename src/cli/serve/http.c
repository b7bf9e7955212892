/*
 * http.c
 *	  Sets libmicrohttpd up, and passes its requests to api.c and the answers
 *	  back.  It knows nothing of IDs.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/arena.h"
#include "cli/log.h"
#include "cli/serve/api.h"
#include "cli/serve/clients.h"
#include "cli/serve/http.h"
#include "cli/serve/metrics.h"
#include "util/now.h"
#include "util/pure.h"

/*
 * For the head of a request and that of its answer together.  libmicrohttpd
 * clears it after each request, which is slow at its default of 32 kB.
 */
#define CONNECTION_MEMORY 16384

/* We take no body, but read this much of one to keep the connection usable. */
#define MAX_BODY_SIZE 1024

/*
 * A client that we drop keeps its descriptor until its thread has noticed.  So
 * libmicrohttpd's limit is above ours, by this many for each thread.
 */
#define SPARE_CONNECTIONS 8

/* Descriptors that clients may not use, so that the keeper can connect. */
#define RESERVED_FDS	32
#define FDS_OF_A_THREAD 4

typedef struct Connection
{
	Client client;
	Request request; /* the current one */
	int64_t began_us;
	bool has_head;
	size_t body_size;
} Connection;

static EventLoop *loops;
static int loop_count;

/* What libmicrohttpd has said while it started. */
static _Thread_local char *startup_log;

static void
follow_connection(void *unused, struct MHD_Connection *handle, void **context,
				  enum MHD_ConnectionNotificationCode event)
{
	Connection *connection = *context;

	if (event == MHD_CONNECTION_NOTIFY_STARTED)
	{
		*context = connection = calloc(1, sizeof(Connection));
		if (connection != NULL)
			client_add(&connection->client,
					   MHD_get_connection_info(
						   handle, MHD_CONNECTION_INFO_CONNECTION_FD)
						   ->connect_fd);
	}
	else if (connection != NULL)
	{
		/* libmicrohttpd closes the socket only after this call. */
		client_remove(&connection->client);
		free(connection);
	}
}

/* Called after a request's first line.  The other callbacks get its result. */
static void *
begin_request(void *loop, const char *uri, struct MHD_Connection *handle)
{
	Connection *connection =
		MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;

	if (connection == NULL)
		return NULL;
	connection->request =
		(Request){.handle = handle,
				  .loop = loop,
				  .has_zero_byte = uri != NULL && strstr(uri, "%00")};
	connection->began_us = clock_monotonic_us();
	connection->has_head = false;
	connection->body_size = 0;
	client_begin_request(&connection->client, connection->began_us);
	return connection;
}

static void
end_request(void *unused, struct MHD_Connection *handle, void **context,
			enum MHD_RequestTerminationCode how)
{
	Connection *connection = *context;
	int64_t now_us = clock_monotonic_us();

	if (connection == NULL)
		return;
	if (connection->request.answer.status != 0)
		metrics_count_request(connection->request.answer.status,
							  now_us - connection->began_us);
	api_forget(&connection->request);
	client_end_request(&connection->client, now_us);
	*context = NULL;
}

static bool
add_header(struct MHD_Response *response, const char *name,
		   const char *value_or_null)
{
	return value_or_null == NULL ||
		   MHD_add_response_header(response, name, value_or_null) == MHD_YES;
}

/* Without memory for the whole answer, this ends the connection. */
static enum MHD_Result
send_answer(struct MHD_Connection *handle, const Answer *answer)
{
	struct MHD_Response *response = NULL;
	enum MHD_Result result = MHD_NO;

	if (answer->body != NULL)
		response = MHD_create_response_from_buffer(answer->size, answer->body,
												   MHD_RESPMEM_PERSISTENT);
	if (response == NULL)
		return MHD_NO;

	/* No answer of ours is worth caching, and a cached ID is a repeat. */
	if (add_header(response, "Cache-Control", "no-store") &&
		add_header(response, "Content-Type", answer->content_type) &&
		add_header(response, "Allow", answer->allow) &&
		add_header(response, "Retry-After",
				   answer->status == 503 ? "1" : NULL) &&
		add_header(response, "Connection", answer->is_last ? "close" : NULL))
		result = MHD_queue_response(handle, answer->status, response);
	MHD_destroy_response(response);
	return result;
}

static bool
announces_large_body(struct MHD_Connection *handle)
{
	const char *length =
		MHD_lookup_connection_value(handle, MHD_HEADER_KIND, "Content-Length");

	return length != NULL && strtoull(length, NULL, 10) > MAX_BODY_SIZE;
}

/* Many clients post {} for nothing, so braces and blanks do not count. */
static bool
has_content(const char *bytes, size_t size)
{
	Scanner body = {bytes, bytes + size};

	scan_skip(&body, "{}" SCAN_SPACES);
	return !scan_done(&body);
}

/*
 * Called after the head of a request, with each piece of its body, at its end,
 * and again after it was suspended.  An answer after the head costs the
 * connection, so only a body that is too large gets one there.  Between pieces
 * libmicrohttpd takes no answer, so if chunks grow too large we just hang up.
 */
static enum MHD_Result
continue_request(void *unused, struct MHD_Connection *handle, const char *path,
				 const char *method, const char *version, const char *piece,
				 size_t *piece_size, void **context)
{
	Connection *connection = *context;
	Request *request;

	if (connection == NULL)
		return MHD_NO;
	request = &connection->request;
	if (!connection->has_head)
	{
		connection->has_head = true;
		request->has_body = announces_large_body(handle);
		if (!request->has_body)
			return MHD_YES;
	}
	else if (*piece_size > 0)
	{
		connection->body_size += *piece_size;
		if (connection->body_size > MAX_BODY_SIZE)
			return MHD_NO;
		request->has_body |= has_content(piece, *piece_size);
		*piece_size = 0;
		return MHD_YES;
	}

	if (!api_answer(request, method, path))
		return MHD_YES;
	event_loop_expect_work(request->loop, request->answer.size);
	return send_answer(handle, &request->answer);
}

/*
 * Gets a file descriptor for each connection, or allows fewer connections.
 * Returns the limit for each thread's daemon.
 */
static unsigned int
limit_connections(const HttpOptions *options)
{
	int spare = options->threads * SPARE_CONNECTIONS;
	int reserved = spare + RESERVED_FDS + options->threads * FDS_OF_A_THREAD;
	int fds = listener_raise_fd_limit(options->max_connections + reserved);
	int allowed = MAX(fds - reserved, 1);

	if (allowed < options->max_connections)
		log_warning(NULL, "Raise it, as with ulimit -n.",
					"the limit on open files allows only %d connections",
					allowed);
	clients_set_limits(allowed, options->idle_timeout_ms);
	return (unsigned int) (allowed / options->threads + SPARE_CONNECTIONS);
}

static char *
read_file(const char *path)
{
	FILE *file = fopen(path, "r");
	char *text = NULL;
	size_t size = 0;

	if (file == NULL || getdelim(&text, &size, '\0', file) < 0)
		log_fatal(NULL,
				  "Check --tls-cert and --tls-key, and who may read them.",
				  "could not read file \"%s\": %s", path,
				  file != NULL && feof(file) ? "it is empty" : strerror(errno));
	(void) fclose(file);
	return text;
}

/*
 * Once it runs, libmicrohttpd tells only of clients' faults, which could flood
 * the log.  That is in the HTTP threads, which have no startup_log.
 */
static __attribute__((format(__printf__, 2, 0))) void
note_library_message(void *unused, const char *format, va_list arguments)
{
	char line[256];

	if (startup_log == NULL || startup_log[0] != '\0')
		return;
	(void) vsnprintf(line, sizeof(line), format, arguments);
	startup_log = allocate_printf(arena_allocate, "%.*s",
								  (int) strcspn(line, "\n"), line);
}

/* Each daemon closes its listening socket, so each gets a copy. */
static struct MHD_Daemon *
start_daemon(EventLoop *loop, const Listener *listener, unsigned int limit,
			 char *cert_or_null, char *key)
{
	bool has_tls = cert_or_null != NULL;
	struct MHD_OptionItem tls_options[] = {
		{has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, cert_or_null},
		{MHD_OPTION_HTTPS_MEM_KEY, 0, key},
		{MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
		{MHD_OPTION_END, 0, NULL}};
	int sock = dup(listener->socket);
	struct MHD_Daemon *daemon;

	/* Given no socket, libmicrohttpd would listen on every address. */
	if (sock < 0)
		log_fatal(NULL, NULL, "could not start a thread: %s", strerror(errno));
	startup_log = "";

	/* clang-format off */
	daemon = MHD_start_daemon(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG |
			(has_tls ? MHD_USE_TLS : 0),
		0, NULL, NULL, continue_request, NULL,
		MHD_OPTION_EXTERNAL_LOGGER, note_library_message, NULL,
		MHD_OPTION_LISTEN_SOCKET, sock,
		MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
		MHD_OPTION_CONNECTION_LIMIT, limit,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t) CONNECTION_MEMORY,
		MHD_OPTION_NOTIFY_CONNECTION, follow_connection, NULL,
		MHD_OPTION_URI_LOG_CALLBACK, begin_request, loop,
		MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL,
		MHD_OPTION_ARRAY, tls_options,
		MHD_OPTION_END);
	/* clang-format on */

	if (daemon == NULL)
		log_fatal(startup_log[0] != '\0' ? startup_log : NULL,
				  has_tls
					  ? "--tls-cert and --tls-key must be a certificate and "
						"its own key, in PEM and with no passphrase."
					  : NULL,
				  "could not start the HTTP server");
	startup_log = NULL;
	return daemon;
}

void
http_start(const HttpOptions *options, const Listener *listener)
{
	bool has_tls = options->tls_cert_file != NULL;
	char *cert = has_tls ? read_file(options->tls_cert_file) : NULL;
	char *key = has_tls ? read_file(options->tls_key_file) : NULL;
	unsigned int limit = limit_connections(options);

	loop_count = options->threads;
	loops = arena_allocate((size_t) loop_count * sizeof(EventLoop));
	for (int i = 0; i < loop_count; i++)
		event_loop_start(&loops[i],
						 start_daemon(&loops[i], listener, limit, cert, key));
	close(listener->socket);
	free(cert);
	free(key);
	log_info("listening on %s://%s", has_tls ? "https" : "http",
			 listener->address);
}

void
http_stop_listening(void)
{
	for (int i = 0; i < loop_count; i++)
		event_loop_stop_listening(&loops[i]);
}

void
http_stop(void)
{
	for (int i = 0; i < loop_count; i++)
		event_loop_stop(&loops[i]);
}
