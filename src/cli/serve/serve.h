/*
 * serve.h
 *	  The command "pg_idgen serve", which hands out IDs over HTTP.
 *
 * The service is one more holder of a lease.  It keeps nothing on disk: each
 * start takes a new lease, and the coordinator keeps that apart from all
 * earlier ones.  Its threads are:
 *
 *	main		starts and stops the others, and drops slow clients (serve.c)
 *	keeper		gets and renews the lease; only it calls the database (keeper.c)
 *	HTTP		several, which never wait (event_loop.c, http.c, api.c)
 *	queue		serves the requests that must wait for a tick (snowflakes.c)
 *
 * Each file's mutex is its own, and none is taken under another.
 */
#ifndef IDGEN_CLI_SERVE_SERVE_H
#define IDGEN_CLI_SERVE_SERVE_H

extern int serve_main(int argc, char **argv);

#endif
