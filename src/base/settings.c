/*
 * settings.c
 *	  Defines the settings, and knows when this backend's values are not the
 *	  server's.
 *
 * Until the library loads, each setting is a placeholder that accepts anything
 * from anyone.  If the definition then rejects the value (it is invalid, or it
 * came from PGOPTIONS or ALTER DATABASE and hid the configuration file's), the
 * backend is left at the default.  Passing that on would drop a server's pin.
 */
#include "postgres.h"

#include "compat.h"

#include "access/parallel.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "base/settings.h"
#include "core/decision.h"
#include "core/layout_text.h"

int max_clock_wait_ms = 1000;

static int machine_id = NO_MACHINE_ID;
static int region = ANY_REGION;
static char *layout_text;
static int max_clock_lead_ms;
static int random_sequence_start;

static const struct config_enum_entry sequence_starts[] = {
	{"zero", false, false}, {"random", true, false}, {NULL, 0, false}};

static struct
{
	const char *name;
	GucSource lost_from; /* of a rejected placeholder, or PGC_S_DEFAULT */
} server_settings[] = {{"idgen.machine_id", PGC_S_DEFAULT},
					   {"idgen.region", PGC_S_DEFAULT},
					   {"idgen.layout", PGC_S_DEFAULT},
					   {"idgen.max_clock_lead", PGC_S_DEFAULT},
					   {"idgen.sequence_start", PGC_S_DEFAULT}};

/* A parallel worker's values before its leader's replace them. */
static ServerSettings inherited;
static bool have_inherited;

static bool
check_layout(char **text, void **extra, GucSource source)
{
	Layout layout;
	LayoutError error;

	if (layout_parse(*text, &layout, &error))
		return true;
	GUC_check_errdetail("%s", error.detail);
	GUC_check_errhint("%s", error.hint);
	return false;
}

static void
define_settings(void)
{
	DefineCustomIntVariable(
		"idgen.machine_id", "Sets the machine ID in this server's IDs.",
		"-1 chooses one automatically.", &machine_id, NO_MACHINE_ID,
		NO_MACHINE_ID, INT_MAX, PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("idgen.region",
							"Sets the high bits of an automatic machine ID.",
							"-1 allows any.", &region, ANY_REGION, ANY_REGION,
							INT_MAX, PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomStringVariable(
		"idgen.layout", "Sets how IDs divide into time, machine and sequence.",
		NULL, &layout_text, "default", PGC_SIGHUP, 0, check_layout, NULL, NULL);
	DefineCustomIntVariable("idgen.max_clock_lead",
							"Sets how far IDs may run ahead of the clock.",
							NULL, &max_clock_lead_ms, 0, 0, INT_MAX, PGC_SIGHUP,
							GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomIntVariable(
		"idgen.max_clock_wait",
		"Sets the longest wait for a clock that is behind the IDs.",
		"A longer wait is an error.", &max_clock_wait_ms, 1000, 0, INT_MAX,
		PGC_USERSET, GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomEnumVariable("idgen.sequence_start",
							 "Sets where the sequence starts in each tick.",
							 NULL, &random_sequence_start, false,
							 sequence_starts, PGC_SIGHUP, 0, NULL, NULL, NULL);
	MarkGUCPrefixReserved("idgen");
}

/*
 * A plain SET does not count, as it keeps the value beneath it.  In a parallel
 * worker it does, because only the topmost value is sent there.
 */
static GucSource
source_of(const char *name)
{
	const struct config_generic *setting = compat_find_setting(name);

	if (setting == NULL)
		return PGC_S_DEFAULT;
	return IsParallelWorker() ? setting->source : setting->reset_source;
}

static void
read_variables(ServerSettings *settings)
{
	LayoutError error;

	if (!layout_parse(layout_text, &settings->layout, &error))
		elog(ERROR, "idgen.layout passed its check but is invalid");
	settings->machine_id = machine_id;
	settings->region = region;
	settings->max_clock_lead_us = max_clock_lead_ms * INT64CONST(1000);
	settings->random_sequence_start = random_sequence_start;
}

void
settings_init(void)
{
	for (size_t i = 0; i < lengthof(server_settings); i++)
		server_settings[i].lost_from = source_of(server_settings[i].name);

	define_settings();

	for (size_t i = 0; i < lengthof(server_settings); i++)
	{
		if (server_settings[i].lost_from != PGC_S_DEFAULT &&
			source_of(server_settings[i].name) != PGC_S_DEFAULT)
			server_settings[i].lost_from = PGC_S_DEFAULT;
	}

	have_inherited = InitializingParallelWorker;
	if (have_inherited)
		read_variables(&inherited);
}

const char *
settings_lost(void)
{
	for (size_t i = 0; i < lengthof(server_settings); i++)
	{
		const char *name = server_settings[i].name;

		/* A reload can mend an invalid line in the configuration file. */
		if (server_settings[i].lost_from == PGC_S_FILE && !have_inherited &&
			source_of(name) == PGC_S_FILE)
			server_settings[i].lost_from = PGC_S_DEFAULT;
		if (server_settings[i].lost_from != PGC_S_DEFAULT)
			return name;
	}
	return NULL;
}

TimestampTz
settings_read(ServerSettings *settings)
{
	if (have_inherited)
	{
		*settings = inherited;
		return PgReloadTime;
	}

	/* A worker has its leader's values, but the postmaster's reload time. */
	read_variables(settings);
	return IsParallelWorker() ? DT_NOBEGIN : PgReloadTime;
}

bool
settings_equal(const ServerSettings *a, const ServerSettings *b)
{
	return a->machine_id == b->machine_id && a->region == b->region &&
		   layout_equal(&a->layout, &b->layout) &&
		   a->max_clock_lead_us == b->max_clock_lead_us &&
		   a->random_sequence_start == b->random_sequence_start;
}
