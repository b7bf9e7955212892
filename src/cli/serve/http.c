/*
 * http.c
 *	  Sets libmicrohttpd up, and passes its requests to api.c and the answers
 *	  back.  It knows nothing of IDs.
 */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/arena.h"
#include "cli/log.h"
#include "cli/serve/api.h"
#include "cli/serve/clients.h"
#include "cli/serve/http.h"
#include "cli/serve/metrics.h"
#include "util/now.h"
#include "util/pure.h"

/* For the head of a request and that of its answer together. */
#define CONNECTION_MEMORY 32768

#define MAX_BODY_SIZE 1024

/* Kept from clients, so that the keeper can always reach its coordinator. */
#define RESERVED_FILES	   32
#define FILES_FOR_A_THREAD 4

/* A client that we drop has its file until its thread has noticed. */
#define SPARE_FILES_FOR_A_THREAD 8

#define LISTEN_HINT                                                            \
	"Write it as 127.0.0.1:8080, as [::1]:8080, or as 0.0.0.0:8080 for every " \
	"IPv4 address."

typedef struct Connection
{
	Client client;
	Request request; /* the current one */
	int64_t began_us;
	bool has_head;
	size_t body_size;
} Connection;

static int listener;
static const char *address;
static struct MHD_Daemon *server;
static atomic_bool turns_clients_away;

/* What libmicrohttpd has said while it started. */
static _Thread_local char *startup_log;

/*
 * This stands in for MHD_quiesce_daemon(), which in version 0.9.75 races with
 * the threads of the pool, and then aborts the program.
 */
static enum MHD_Result
may_accept(void *unused, const struct sockaddr *peer, socklen_t size)
{
	return turns_clients_away ? MHD_NO : MHD_YES;
}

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
begin_request(void *unused, const char *uri, struct MHD_Connection *handle)
{
	Connection *connection =
		MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;

	if (connection == NULL)
		return NULL;
	connection->request = (Request){
		.handle = handle, .has_zero_byte = uri != NULL && strstr(uri, "%00")};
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
		add_header(response, "Connection",
				   clients_are_draining() ? "close" : NULL))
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

/* Many clients send {} when they have nothing to post, so that is no body. */
static bool
has_content(const char *bytes, size_t size)
{
	Scanner body = {bytes, bytes + size};

	scan_skip(&body, "{}" SCAN_SPACES);
	return !scan_done(&body);
}

/*
 * Called after the head of a request, with each piece of its body, at its end,
 * and again after it was suspended.  An answer before the end would cost the
 * connection, so only a body that we refuse to read gets one.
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
	return send_answer(handle, &request->answer);
}

/* Takes HOST:PORT, where an IPv6 address is in brackets, or just PORT. */
static struct addrinfo *
resolve(const char *listen)
{
	char *host = allocate_printf(arena_allocate, "%s", listen);
	char *colon = strrchr(host, ':');
	char *port = colon != NULL ? colon + 1 : host;
	struct addrinfo wanted = {.ai_socktype = SOCK_STREAM};
	struct addrinfo *found;
	int error;

	if (colon == NULL)
		host = "127.0.0.1";
	else if (host[0] == '[' && colon[-1] == ']')
	{
		host++;
		colon[-1] = '\0';
	}
	else
		*colon = '\0';

	/* getaddrinfo() would take a port that is too large, and wrap it around. */
	if (port[0] == '\0' || port[strspn(port, "0123456789")] != '\0' ||
		strtol(port, NULL, 10) > UINT16_MAX)
		log_fatal("It must end in a port from 0 to 65535.", LISTEN_HINT,
				  "invalid value \"%s\" for option --listen", listen);
	error = getaddrinfo(host, port, &wanted, &found);
	if (error != 0)
		log_fatal(NULL, LISTEN_HINT, "could not look up host \"%s\": %s", host,
				  gai_strerror(error));
	return found;
}

/* Returns -1, with errno set, if it cannot. */
static int
listen_on(const struct addrinfo *candidate)
{
	int on = 1;
	int file = socket(candidate->ai_family, SOCK_STREAM, 0);
	int error;

	/* A restart must not wait for the connections of the last run to expire. */
	if (file < 0 ||
		(setsockopt(file, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
		 bind(file, candidate->ai_addr, candidate->ai_addrlen) == 0 &&
		 listen(file, SOMAXCONN) == 0))
		return file;
	error = errno;
	close(file);
	errno = error;
	return -1;
}

static const char *
address_of(int socket)
{
	struct sockaddr_storage bound;
	socklen_t size = sizeof(bound);
	char host[NI_MAXHOST];
	char port[NI_MAXSERV];

	if (getsockname(socket, (struct sockaddr *) &bound, &size) != 0 ||
		getnameinfo((struct sockaddr *) &bound, size, host, sizeof(host), port,
					sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
		log_fatal(NULL, NULL, "could not read the address of the socket");
	return allocate_printf(arena_allocate,
						   strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

const char *
http_listen(const HttpOptions *options)
{
	struct addrinfo *found = resolve(options->listen);

	listener = -1;
	for (const struct addrinfo *next = found; next && listener < 0;
		 next = next->ai_next)
		listener = listen_on(next);
	if (listener < 0)
		log_fatal(NULL,
				  errno == EADDRINUSE
					  ? "Stop the program that has the port, or choose another "
						"with --listen."
					  : "Choose another address with --listen.",
				  "could not listen on %s: %s", options->listen,
				  strerror(errno));
	freeaddrinfo(found);
	return address = address_of(listener);
}

/*
 * Gets a file for each connection, or allows fewer connections.  Returns the
 * limit for libmicrohttpd, which must be above our own.
 */
static unsigned int
limit_connections(const HttpOptions *options)
{
	int64_t spare = (int64_t) options->threads * SPARE_FILES_FOR_A_THREAD;
	int64_t reserved = spare + RESERVED_FILES +
					   (int64_t) options->threads * FILES_FOR_A_THREAD;
	rlim_t wanted = (rlim_t) (options->max_connections + reserved);
	struct rlimit files;
	int64_t allowed;

	(void) getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = MAX(files.rlim_cur, MIN(wanted, files.rlim_max));
	(void) setrlimit(RLIMIT_NOFILE, &files);
	(void) getrlimit(RLIMIT_NOFILE, &files);

	allowed = MAX((int64_t) MIN(wanted, files.rlim_cur) - reserved, 1);
	if (allowed < options->max_connections)
		log_warning(NULL, "Raise the limit on open files, as with ulimit -n.",
					"there are files for only %d connections", (int) allowed);
	clients_set_limits((int) allowed, options->idle_timeout_ms);
	return (unsigned int) (allowed + spare);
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
 * the log.  That is in its own threads, which have no startup_log.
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

void
http_start(const HttpOptions *options)
{
	bool has_tls = options->tls_cert_file != NULL;
	char *cert = has_tls ? read_file(options->tls_cert_file) : NULL;
	char *key = has_tls ? read_file(options->tls_key_file) : NULL;
	struct MHD_OptionItem tls_options[] = {
		{has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, cert},
		{MHD_OPTION_HTTPS_MEM_KEY, 0, key},
		{MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
		{MHD_OPTION_END, 0, NULL}};

	startup_log = "";

	/* clang-format off */
	server = MHD_start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME |
			MHD_USE_ERROR_LOG | (has_tls ? MHD_USE_TLS : 0),
		0, may_accept, NULL, continue_request, NULL,
		MHD_OPTION_EXTERNAL_LOGGER, note_library_message, NULL,
		MHD_OPTION_LISTEN_SOCKET, listener,
		MHD_OPTION_THREAD_POOL_SIZE, options->threads > 1 ? options->threads : 0,
		MHD_OPTION_CONNECTION_LIMIT, limit_connections(options),
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t) CONNECTION_MEMORY,
		MHD_OPTION_NOTIFY_CONNECTION, follow_connection, NULL,
		MHD_OPTION_URI_LOG_CALLBACK, begin_request, NULL,
		MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL,
		MHD_OPTION_ARRAY, tls_options,
		MHD_OPTION_END);
	/* clang-format on */

	if (server == NULL)
		log_fatal(startup_log[0] != '\0' ? startup_log : NULL,
				  has_tls ? "The certificate and its key must be in PEM, and "
							"the key must have no passphrase."
						  : NULL,
				  "could not start the HTTP server");
	startup_log = NULL;
	free(cert);
	free(key);
	log_info("listening on %s://%s", has_tls ? "https" : "http", address);
}

void
http_stop_accepting(void)
{
	turns_clients_away = true;
}

void
http_stop(void)
{
	MHD_stop_daemon(server);
}
