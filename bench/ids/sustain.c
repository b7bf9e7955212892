/*
 * sustain.c
 *	  Draws batches of IDs on a few connections for a long time, and remembers
 *	  them all.  Prints lines of "round,measure,value", and fails on a repeat.
 *
 * usage: sustain CONNINFO ROUNDS SECONDS_PER_ROUND
 */
#include <libpq-fe.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "../lib/client.h"

#define CLIENT_COUNT 4
#define BATCH_SIZE	 100
#define BATCH_QUERY	 "SELECT snowflake_batch(100)"

/* Slower batches are counted as taking this long. */
#define LONGEST_US 100000

/* Consecutive IDs, so that half a billion of them fit in memory. */
typedef struct Span
{
	long long first;
	long long last;
} Span;

typedef struct Spans
{
	Span *items;
	size_t count;
	size_t capacity;
} Spans;

typedef struct Client
{
	pthread_t thread;
	PGconn *connection;
	Spans spans;
	long batches_by_us[LONGEST_US + 1]; /* in this round */
} Client;

static Client clients[CLIENT_COUNT];
static long long round_ends_us;

static PGresult *
query(const Client *client, const char *sql, int row_count)
{
	PGresult *result = PQexec(client->connection, sql);

	if (PQresultStatus(result) != PGRES_TUPLES_OK)
		die(PQerrorMessage(client->connection));
	if (PQntuples(result) != row_count)
		die("a query gave the wrong number of rows");
	return result;
}

static void
add_span(Spans *spans, Span span)
{
	if (spans->count > 0 &&
		spans->items[spans->count - 1].last + 1 == span.first)
	{
		spans->items[spans->count - 1].last = span.last;
		return;
	}
	if (spans->count == spans->capacity)
	{
		spans->capacity = 2 * spans->capacity + 1024;
		spans->items = realloc(spans->items, spans->capacity * sizeof(Span));
		if (spans->items == NULL)
			die("out of memory");
	}
	spans->items[spans->count++] = span;
}

static void *
draw_for_a_round(void *argument)
{
	Client *client = argument;
	long long started_us;

	while ((started_us = clock_us()) < round_ends_us)
	{
		PGresult *result = query(client, BATCH_QUERY, BATCH_SIZE);
		long long took_us = clock_us() - started_us;

		client->batches_by_us[took_us < LONGEST_US ? took_us : LONGEST_US]++;
		for (int row = 0; row < BATCH_SIZE; row++)
		{
			long long id = strtoll(PQgetvalue(result, row, 0), NULL, 10);

			add_span(&client->spans, (Span){id, id});
		}
		PQclear(result);
	}
	return NULL;
}

/* Returns how many batches took this long, and forgets them. */
static long
collect_batches(int us)
{
	long count = 0;

	for (Client *client = clients; client < clients + CLIENT_COUNT; client++)
	{
		count += client->batches_by_us[us];
		client->batches_by_us[us] = 0;
	}
	return count;
}

static void
run_round(long round, long seconds)
{
	static long batches_within_us[LONGEST_US + 1];
	long long started_us = clock_us();
	long batches = 0;
	int percentile_us = 0;

	round_ends_us = started_us + seconds * 1000000LL;
	for (Client *client = clients; client < clients + CLIENT_COUNT; client++)
		start_thread(&client->thread, draw_for_a_round, client);
	for (Client *client = clients; client < clients + CLIENT_COUNT; client++)
		pthread_join(client->thread, NULL);

	for (int us = 0; us <= LONGEST_US; us++)
		batches_within_us[us] = batches += collect_batches(us);
	while (batches_within_us[percentile_us] * 100 < batches * 99)
		percentile_us++;

	printf("%ld,99th percentile in us,%d\n", round, percentile_us);
	printf("%ld,IDs a second,%lld\n", round,
		   batches * BATCH_SIZE * 1000000LL / (clock_us() - started_us));
	(void) fflush(stdout);
}

/* Of all the sessions together. */
static long
peak_memory_kb(void)
{
	long total = 0;

	for (Client *client = clients; client < clients + CLIENT_COUNT; client++)
	{
		PGresult *result = query(client, "SELECT peak_memory_kb()", 1);

		total += strtol(PQgetvalue(result, 0, 0), NULL, 10);
		PQclear(result);
	}
	return total;
}

static int
compare_spans(const void *left, const void *right)
{
	const Span *a = left;
	const Span *b = right;

	return (a->first > b->first) - (a->first < b->first);
}

static long long
count_repeats(void)
{
	Spans *all = &clients[0].spans;
	long long highest = -1;
	long long repeats = 0;

	for (Client *client = clients + 1; client < clients + CLIENT_COUNT;
		 client++)
	{
		for (size_t i = 0; i < client->spans.count; i++)
			add_span(all, client->spans.items[i]);
	}
	qsort(all->items, all->count, sizeof(Span), compare_spans);

	for (const Span *span = all->items; span < all->items + all->count; span++)
	{
		if (span->first <= highest)
			repeats +=
				(span->last < highest ? span->last : highest) - span->first + 1;
		if (span->last > highest)
			highest = span->last;
	}
	return repeats;
}

int
main(int argc, char **argv)
{
	long rounds = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
	long seconds = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
	long early_kb;
	long long repeats;

	if (rounds < 2 || seconds < 1)
		die("usage: sustain CONNINFO ROUNDS SECONDS_PER_ROUND");
	for (Client *client = clients; client < clients + CLIENT_COUNT; client++)
		client->connection = PQconnectdb(argv[1]);

	/* The first reading takes memory of its own. */
	(void) peak_memory_kb();
	run_round(1, seconds);
	early_kb = peak_memory_kb();
	for (long round = 2; round <= rounds; round++)
		run_round(round, seconds);
	printf("%ld,kB of growth after the first round,%ld\n", rounds,
		   peak_memory_kb() - early_kb);

	repeats = count_repeats();
	printf("%ld,repeats,%lld\n", rounds, repeats);
	if (repeats > 0)
		die("IDs were issued twice");
	return 0;
}
