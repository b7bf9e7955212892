/*
 * holders.c
 *	  Simulates the keepers of many servers that start at the same instant, each
 *	  in a thread.  Prints a line for each lease and renewal, for COPY to read.
 *
 * The pauses and time-outs are those of src/lease/keeper.c for the default
 * idgen.lease_ttl.  The statements are the keeper's too, given as arguments.
 */
#include <libpq-fe.h>
#include <pthread.h>
#include <sodium.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lib/client.h"

#define TTL			   "120000 ms"
#define TIMEOUT_S	   "5"
#define TIMEOUT_MS	   "5000"
#define RENEWAL_MS	   30000
#define FIRST_PAUSE_MS 50
#define MAX_PAUSE_MS   15000 /* as when the coordinator is out of slots */

/* So every holder renews at least twice. */
#define HOLD_MS (2 * RENEWAL_MS)

#define GIVE_UP_MS 60000

#define lengthof(array) ((int) (sizeof(array) / sizeof((array)[0])))

/* Of 16 bytes, in hex. */
typedef struct Token
{
	char text[33];
} Token;

typedef struct Holder
{
	pthread_t thread;
	char name[49];
	bool has_lease;
	Token token;
	Token next_token;
	long machine_id;
	char error[200];
} Holder;

static const char *acquire_conninfo;
static const char *renew_conninfo;
static const char *sql_greet;
static const char *sql_acquire;
static const char *sql_renew;

/* Held until all threads exist.  macOS has no barriers. */
static pthread_rwlock_t starting_line = PTHREAD_RWLOCK_INITIALIZER;
static long long started_us;

static double
now_ms(void)
{
	return (double) (clock_us() - started_us) / 1e3;
}

static void
sleep_until(double due_ms)
{
	long long wait_ns = (long long) ((due_ms - now_ms()) * 1e6);

	if (wait_ns > 0)
		nanosleep(
			&(struct timespec){wait_ns / 1000000000, wait_ns % 1000000000},
			NULL);
}

static double
jitter_ms(uint32_t time_ms)
{
	return time_ms / 2.0 + randombytes_uniform(time_ms * 500) / 1e3;
}

static void
random_hex(char *text, size_t size)
{
	unsigned char bytes[32];

	randombytes_buf(bytes, size / 2);
	sodium_bin2hex(text, size, bytes, size / 2);
}

/* Returns the first value of the one row, or NULL.  The caller frees it. */
static char *
query(PGconn *connection, const char *sql, int count,
	  const char *const *parameters)
{
	PGresult *result =
		PQexecParams(connection, sql, count, NULL, parameters, NULL, NULL, 0);
	char *value =
		PQntuples(result) == 1 ? strdup(PQgetvalue(result, 0, 0)) : NULL;

	PQclear(result);
	return value;
}

static char *
acquire_or_renew(PGconn *connection, const Holder *holder)
{
	char clock[32];
	time_t now = time(NULL);
	struct tm fields;
	const char *next_token = holder->next_token.text;
	const char *acquire[] = {holder->name, "default",  TTL,	 "-1", "-1",
							 clock,		   next_token, NULL, "{}", NULL};
	const char *renew[] = {holder->token.text, TTL, clock, next_token, "f"};

	(void) strftime(clock, sizeof(clock), "%FT%TZ", gmtime_r(&now, &fields));
	return holder->has_lease
			   ? query(connection, sql_renew, lengthof(renew), renew)
			   : query(connection, sql_acquire, lengthof(acquire), acquire);
}

static bool
do_round(Holder *holder)
{
	const char *keywords[] = {"dbname", "connect_timeout",
							  "target_session_attrs", NULL};
	const char *conninfo =
		holder->has_lease ? renew_conninfo : acquire_conninfo;
	const char *values[] = {conninfo, TIMEOUT_S, "read-write", NULL};
	PGconn *connection = PQconnectdbParams(keywords, values, true);
	char *schema =
		PQstatus(connection) == CONNECTION_OK
			? query(connection, sql_greet, 1, (const char *[]){TIMEOUT_MS})
			: NULL;
	char *machine_id = schema ? acquire_or_renew(connection, holder) : NULL;
	bool succeeded = machine_id != NULL;

	if (succeeded)
		holder->machine_id = strtol(machine_id, NULL, 10);
	else
		(void) snprintf(holder->error, sizeof(holder->error), "%.*s",
						(int) strcspn(PQerrorMessage(connection), "\t\n"),
						PQerrorMessage(connection));
	free(schema);
	free(machine_id);
	PQfinish(connection);
	return succeeded;
}

/* Retries with the same new token.  Returns when the last round began. */
static double
run_request(Holder *holder)
{
	double first_ms = now_ms();
	double began_ms = first_ms;
	uint32_t pause_ms = FIRST_PAUSE_MS;
	int failures = 0;

	holder->error[0] = '\0';
	random_hex(holder->next_token.text, sizeof(Token));
	for (; !do_round(holder); failures++)
	{
		if (now_ms() - first_ms > GIVE_UP_MS)
			die(holder->error);
		sleep_until(now_ms() + jitter_ms(pause_ms));
		pause_ms = pause_ms * 2 < MAX_PAUSE_MS ? pause_ms * 2 : MAX_PAUSE_MS;
		began_ms = now_ms();
	}
	printf("%s\t%d\t%ld\t%.3f\t%.3f\t%d\t%s\n", holder->name, holder->has_lease,
		   holder->machine_id, first_ms, now_ms(), failures, holder->error);
	holder->token = holder->next_token;
	holder->has_lease = true;
	return began_ms;
}

static void *
hold(void *argument)
{
	Holder *holder = argument;
	double due_ms;
	double last_ms;

	random_hex(holder->name, sizeof(holder->name));
	pthread_rwlock_rdlock(&starting_line);
	pthread_rwlock_unlock(&starting_line);
	due_ms = run_request(holder) + jitter_ms(RENEWAL_MS);
	for (last_ms = now_ms() + HOLD_MS; due_ms <= last_ms;)
	{
		sleep_until(due_ms);
		due_ms = run_request(holder) + jitter_ms(RENEWAL_MS);
	}
	return NULL;
}

int
main(int argc, char **argv)
{
	long count = argc == 7 ? strtol(argv[1], NULL, 10) : 0;
	Holder *holders;

	if (count <= 0)
		die("the arguments are COUNT GREET CONNINFO ACQUIRE CONNINFO RENEW");
	sql_greet = argv[2];
	acquire_conninfo = argv[3];
	sql_acquire = argv[4];
	renew_conninfo = argv[5];
	sql_renew = argv[6];

	holders = calloc((size_t) count, sizeof(Holder));
	if (holders == NULL || sodium_init() < 0 ||
		pthread_rwlock_wrlock(&starting_line) != 0)
		die("could not set up");
	for (long i = 0; i < count; i++)
		start_thread(&holders[i].thread, hold, &holders[i]);

	started_us = clock_us();
	pthread_rwlock_unlock(&starting_line);
	for (long i = 0; i < count; i++)
		pthread_join(holders[i].thread, NULL);
	free(holders);
	return 0;
}
