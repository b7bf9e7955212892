/*
 * listener.c
 *	  Opens the socket for --listen.  libmicrohttpd could, but takes no names of
 *	  hosts, and does not tell why it has failed.
 */
#include <errno.h>
#include <netdb.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/arena.h"
#include "cli/log.h"
#include "cli/serve/listener.h"
#include "util/pure.h"

#define LISTEN_HINT                                                            \
	"Write it as 127.0.0.1:8080, as [::1]:8080, or as 0.0.0.0:8080 for every " \
	"IPv4 address."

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
	if (host[0] == '\0')
		log_fatal("The host is missing.", LISTEN_HINT,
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
	int sock = socket(candidate->ai_family, SOCK_STREAM, 0);
	int error;

	/* A restart must not wait for the connections of the last run to expire. */
	if (sock < 0 ||
		(setsockopt(sock, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
		 bind(sock, candidate->ai_addr, candidate->ai_addrlen) == 0 &&
		 listen(sock, SOMAXCONN) == 0))
		return sock;
	error = errno;
	close(sock);
	errno = error;
	return -1;
}

static const char *
address_of(int sock)
{
	struct sockaddr_storage bound;
	socklen_t size = sizeof(bound);
	char host[NI_MAXHOST];
	char port[NI_MAXSERV];

	if (getsockname(sock, (struct sockaddr *) &bound, &size) != 0 ||
		getnameinfo((struct sockaddr *) &bound, size, host, sizeof(host), port,
					sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
		log_fatal(NULL, NULL, "could not read the address of the socket");
	return allocate_printf(arena_allocate,
						   strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

Listener
listener_open(const char *listen)
{
	struct addrinfo *found = resolve(listen);
	int sock = -1;

	for (const struct addrinfo *next = found; next && sock < 0;
		 next = next->ai_next)
		sock = listen_on(next);
	if (sock < 0)
		log_fatal(NULL,
				  errno == EADDRINUSE
					  ? "Stop the program that has the port, or choose another "
						"with --listen."
					  : "Choose another address with --listen.",
				  "could not listen on %s: %s", listen, strerror(errno));
	freeaddrinfo(found);
	return (Listener){sock, address_of(sock)};
}

int
listener_raise_fd_limit(int wanted)
{
	struct rlimit fds;

	(void) getrlimit(RLIMIT_NOFILE, &fds);
	fds.rlim_cur = MAX(fds.rlim_cur, MIN((rlim_t) wanted, fds.rlim_max));
	(void) setrlimit(RLIMIT_NOFILE, &fds);
	(void) getrlimit(RLIMIT_NOFILE, &fds);
	return (int) MIN((rlim_t) wanted, fds.rlim_cur);
}
