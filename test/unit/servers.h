/*
 * servers.h
 *	  What the unit tests of choosing a machine ID share.
 */
#ifndef IDGEN_UNIT_SERVERS_H
#define IDGEN_UNIT_SERVERS_H

#include "check.h"
#include "snowflake/machine_id.h"

#define NOW_MS	INT64_C(1800000000000)
#define YEAR_MS (365 * MS_PER_DAY)

/* Each of these is a predecessor of the next. */
extern const Holder original, new_timeline, new_container, reseeded_container;

extern const Holder copy, second_copy;

typedef struct Database
{
	ClaimRow rows[16];
	int count;
	DatabaseRecord record;
} Database;

typedef struct Server
{
	ServerFacts facts;
	StateFile file;
} Server;

extern Server new_server(Holder self, int32_t pin, const char *layout);
extern Server copy_of(const Server *server, Holder self);

extern Choice choose_once(Server *server, Database *database, Command command);

/* Chooses as a backend does, and checks that choosing again changes nothing. */
extern Choice run(Server *server, Database *database, Command command);
extern Choice check(Server *server, Database *database);

/* Moves the horizon, at the time that the server's clock shows. */
extern void issue_until(Server *server, int64_t until_ms);

#endif
