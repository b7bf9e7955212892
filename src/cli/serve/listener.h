/*
 * listener.h
 *	  The socket that the service listens on.
 */
#ifndef IDGEN_CLI_SERVE_LISTENER_H
#define IDGEN_CLI_SERVE_LISTENER_H

typedef struct Listener
{
	int socket;
	const char *address; /* HOST:PORT, in numbers */
} Listener;

/* Takes the value of --listen.  Ends the program if it cannot listen there. */
extern Listener listener_open(const char *listen);

/* Makes room for so many descriptors, and returns for how many it could. */
extern int listener_raise_fd_limit(int wanted);

#endif
