/*
 * serve.c
 *	  The options of "pg_idgen serve", and the life of its main thread.
 */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/serve/api.h"
#include "cli/serve/clients.h"
#include "cli/serve/http.h"
#include "cli/serve/keeper.h"
#include "cli/serve/serve.h"
#include "cli/serve/snowflakes.h"
#include "cli/serve/thread.h"
#include "lease/schedule.h"
#include "snowflake/layout_text.h"
#include "util/pure.h"

#define MAX_THREADS			256
#define MAX_DEFAULT_THREADS 8
#define MAX_CONNECTIONS		1000000

/* How often the main thread looks for signals and for slow clients. */
#define WATCH_INTERVAL_US 100000

/* clang-format off */
static const char help[] =
	"pg_idgen serve hands out IDs over HTTP. It leases a machine ID from a\n"
	"database that has either edition of idgen.\n"
	"\n"
	"Usage:\n"
	"  pg_idgen serve [OPTION]... [DBNAME]\n"
	"\n"
	"Options:\n"
	"      --listen=[HOST:]PORT  address to serve on (default: 127.0.0.1:8080)\n"
	"      --region=N            region to lease a machine ID in (default: any)\n"
	"      --layout=LAYOUT       layout of Snowflakes (default: the database's)\n"
	"      --lease-ttl=TIME      length of the lease (default: 2min)\n"
	"      --threads=N           threads for HTTP (default: one a CPU, up to 8)\n"
	"      --tls-cert=FILE       serve HTTPS with this certificate chain, in PEM\n"
	"      --tls-key=FILE        its private key, in PEM\n"
	"      --max-connections=N   connections to keep open (default: 4096)\n"
	"      --idle-timeout=TIME   when to close an unused one (default: 75s)\n"
	"      --drain-time=TIME     how long to go on after SIGTERM (default: 2s)\n"
	"  -V, --version             output version information, then exit\n"
	"  -?, --help                show this help, then exit\n"
	"\n"
	CONNECTION_HELP
	"\n"
	"A password comes from a passfile or from PGPASSWORD.\n";
/* clang-format on */

enum
{
	OPTION_LISTEN = FIRST_OWN_OPTION,
	OPTION_REGION,
	OPTION_LAYOUT,
	OPTION_LEASE_TTL,
	OPTION_THREADS,
	OPTION_TLS_CERT,
	OPTION_TLS_KEY,
	OPTION_MAX_CONNECTIONS,
	OPTION_IDLE_TIMEOUT,
	OPTION_DRAIN_TIME
};

static const struct option known_options[] = {
	COMMON_OPTIONS,
	{"listen", required_argument, NULL, OPTION_LISTEN},
	{"region", required_argument, NULL, OPTION_REGION},
	{"layout", required_argument, NULL, OPTION_LAYOUT},
	{"lease-ttl", required_argument, NULL, OPTION_LEASE_TTL},
	{"threads", required_argument, NULL, OPTION_THREADS},
	{"tls-cert", required_argument, NULL, OPTION_TLS_CERT},
	{"tls-key", required_argument, NULL, OPTION_TLS_KEY},
	{"max-connections", required_argument, NULL, OPTION_MAX_CONNECTIONS},
	{"idle-timeout", required_argument, NULL, OPTION_IDLE_TIMEOUT},
	{"drain-time", required_argument, NULL, OPTION_DRAIN_TIME},
	{0}};

typedef struct ServeOptions
{
	const char *listen;
	HttpOptions http;
	KeeperOptions keeper;
	int64_t drain_ms;
} ServeOptions;

/* The signal that has asked us to stop, or 0.  Any thread may get it. */
static atomic_int stop_signal;

static void
read_layout(KeeperOptions *keeper)
{
	LayoutError error;

	if (!layout_parse(optarg, &keeper->layout, &error))
		options_reject(error.detail, error.hint);
	if (keeper->layout.machine_bits == 0)
		options_reject(
			"It has no machine bits, so no machine ID can be leased.",
			"Give the layout of the coordinator's fleet.");
	keeper->has_layout = true;
}

static void
read_option(int option, ServeOptions *options)
{
	switch (option)
	{
		case OPTION_LISTEN:
			options->listen = optarg;
			break;
		case OPTION_REGION:
			options->keeper.region = options_integer(0, INT32_MAX);
			break;
		case OPTION_LAYOUT:
			read_layout(&options->keeper);
			break;
		case OPTION_LEASE_TTL:
			options->keeper.ttl_ms =
				options_duration_ms(LEASE_MIN_TTL_MS, LEASE_MAX_TTL_MS);
			break;
		case OPTION_THREADS:
			options->http.threads = options_integer(1, MAX_THREADS);
			break;
		case OPTION_TLS_CERT:
			options->http.tls_cert_file = optarg;
			break;
		case OPTION_TLS_KEY:
			options->http.tls_key_file = optarg;
			break;
		case OPTION_MAX_CONNECTIONS:
			options->http.max_connections = options_integer(1, MAX_CONNECTIONS);
			break;
		case OPTION_IDLE_TIMEOUT:
			options->http.idle_timeout_ms =
				options_duration_ms(MS_PER_SECOND, MS_PER_DAY);
			break;
		case OPTION_DRAIN_TIME:
			options->drain_ms = options_duration_ms(0, MS_PER_HOUR);
			break;
	}
}

static ServeOptions
read_options(int argc, char **argv)
{
	long cpus = sysconf(_SC_NPROCESSORS_ONLN);
	ServeOptions options = {
		.listen = "127.0.0.1:8080",
		.http = {.threads = (int) MIN(MAX(cpus, 1), MAX_DEFAULT_THREADS),
				 .max_connections = 4096,
				 .idle_timeout_ms = 75 * MS_PER_SECOND},
		.keeper = {.region = ANY_REGION, .ttl_ms = DEFAULT_LEASE_TTL_MS},
		.drain_ms = 2 * MS_PER_SECOND};
	KeeperOptions *keeper = &options.keeper;
	ConnectionOptions connection = {0};
	int option;

	while ((option = options_next(argc, argv, known_options, help,
								  &connection)) != -1)
		read_option(option, &options);
	keeper->conninfo = options_conninfo(&connection);

	if ((options.http.tls_cert_file == NULL) !=
		(options.http.tls_key_file == NULL))
		log_fatal(NULL, "Give both, or neither for plain HTTP.",
				  "options --tls-cert and --tls-key go together");
	if (keeper->has_layout &&
		keeper->region > max_of_bits(keeper->layout.region_bits))
		log_fatal(NULL, "Correct --region or --layout.",
				  "region %d does not fit the layout, which allows 0 to %d",
				  keeper->region,
				  (int) max_of_bits(keeper->layout.region_bits));
	return options;
}

static void
note_signal(int number)
{
	stop_signal = number;
}

static void
handle_signals(void)
{
	struct sigaction stop = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
	struct sigaction ignore = {.sa_handler = SIG_IGN};
	struct sigaction inherited;

	sigaction(SIGTERM, &stop, NULL);
	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGPIPE, &ignore, NULL);

	/* Release the lease when our terminal closes, but go on under nohup. */
	sigaction(SIGHUP, NULL, &inherited);
	if (inherited.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &stop, NULL);
}

static void
sleep_and_drop_overdue(void)
{
	thread_sleep(WATCH_INTERVAL_US);
	clients_drop_overdue();
}

/*
 * A load balancer sends requests until it has seen /readyz fail, so we serve
 * those for a while.  Someone who presses Ctrl-C does not want to wait for
 * that.
 */
static void
drain(int64_t drain_ms)
{
	int64_t until_us = clock_monotonic_us() + drain_ms * 1000;

	api_begin_draining();
	while (stop_signal != SIGINT && clock_monotonic_us() < until_us)
		sleep_and_drop_overdue();

	/* A request that is in hand now ends within this time, or is dropped. */
	http_stop_listening();
	until_us = clock_monotonic_us() + REQUEST_TIMEOUT_MS * INT64_C(1000);
	do
		sleep_and_drop_overdue();
	while (clients_have_requests() && clock_monotonic_us() < until_us);
}

int
serve_main(int argc, char **argv)
{
	ServeOptions options = read_options(argc, argv);
	Listener listener = listener_open(options.listen);

	handle_signals();
	options.keeper.address = listener.address;
	snowflakes_open();
	keeper_init(&options.keeper);
	http_start(&options.http, &listener);

	/* Last, so that a start which fails leaves no lease behind. */
	keeper_start();

	while (stop_signal == 0)
		sleep_and_drop_overdue();

	log_info("shutting down");
	drain(options.drain_ms);
	snowflakes_close();
	http_stop();
	keeper_stop();
	return EXIT_SUCCESS;
}
