/*
 * constant.c
 *	  The baseline of bench/http: libmicrohttpd with one thread, giving the
 *	  same answer to every request.  That is built once, and has the size and
 *	  the headers of one ID from pg_idgen.  It prints its port.
 */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdio.h>
#include <unistd.h>

static char body[] = "{\"id\": \"263704150920880129\", "
					 "\"issued_at\": \"2026-12-29T16:31:13.042Z\"}\n";

/* An answer at the first call, before the request's end, would close it. */
static enum MHD_Result
answer(void *response, struct MHD_Connection *connection, const char *path,
	   const char *method, const char *version, const char *piece,
	   size_t *piece_size, void **context)
{
	if (*context != NULL)
		return MHD_queue_response(connection, MHD_HTTP_OK, response);
	*context = body;
	return MHD_YES;
}

int
main(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET,
								  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	struct MHD_Response *response = MHD_create_response_from_buffer(
		sizeof(body) - 1, body, MHD_RESPMEM_PERSISTENT);
	struct MHD_Daemon *server;

	MHD_add_response_header(response, "Cache-Control", "no-store");
	MHD_add_response_header(response, "Content-Type", "application/json");
	server = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL,
							  answer, response, MHD_OPTION_SOCK_ADDR, &address,
							  MHD_OPTION_END);
	if (server == NULL)
		return 1;
	(void) fprintf(
		stderr, "listening on http://127.0.0.1:%d\n",
		MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port);
	pause();
	return 0;
}
