/*
 * settings.c
 *	  Defines the settings, and knows how far this backend's values can be
 *	  trusted to be the server's.  Passing on a wrong one would drop a pin.
 *
 * Until the library loads, each setting is a placeholder that accepts anything
 * from anyone.  If the definition then rejects the value (it is invalid, or it
 * came from PGOPTIONS or ALTER DATABASE and hid the configuration file's), the
 * backend is left at the default: the value is lost.  And if a reload brings an
 * invalid value, the backend keeps whatever it had, however old.
 */
#include "postgres.h"

#include "compat.h"

#include "access/parallel.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "base/settings.h"
#include "core/decision.h"
#include "core/layout_text.h"

/* The library may first be needed in the middle of a parallel query. */
#define FLAGS GUC_ALLOW_IN_PARALLEL

enum
{
	SETTING_MACHINE_ID,
	SETTING_REGION,
	SETTING_LAYOUT,
	SETTING_MAX_CLOCK_LEAD,
	SETTING_SEQUENCE_START
};

#define FIELD(member)                                                          \
	offsetof(ServerSettings, member), sizeof(((ServerSettings *) 0)->member)

static const struct
{
	const char *name;
	size_t offset;
	size_t size;
} fields[SERVER_SETTING_COUNT] = {
	[SETTING_MACHINE_ID] = {"idgen.machine_id", FIELD(machine_id)},
	[SETTING_REGION] = {"idgen.region", FIELD(region)},
	[SETTING_LAYOUT] = {"idgen.layout", FIELD(layout)},
	[SETTING_MAX_CLOCK_LEAD] = {"idgen.max_clock_lead",
								FIELD(max_clock_lead_us)},
	[SETTING_SEQUENCE_START] = {"idgen.sequence_start",
								FIELD(random_sequence_start)},
};

int max_clock_wait_ms = 1000;

static int machine_id = NO_MACHINE_ID;
static int region = ANY_REGION;
static char *layout_text;
static int max_clock_lead_ms;
static int random_sequence_start;

static const struct config_enum_entry sequence_starts[] = {
	{"zero", false, false}, {"random", true, false}, {NULL, 0, false}};

/* A reload assigns each valid value in the file, changed or not. */
static TimestampTz assigned_at[SERVER_SETTING_COUNT];

/* The source of a rejected placeholder, or PGC_S_DEFAULT. */
static GucSource lost_from[SERVER_SETTING_COUNT];

/* What a parallel worker had before its leader's values replaced it. */
static struct
{
	bool valid;
	DatedSettings settings;
	const char *lost;
} inherited;

static void
note_assignment(int setting)
{
	assigned_at[setting] = GetCurrentTimestamp();
	if (lost_from[setting] == PGC_S_FILE)
		lost_from[setting] = PGC_S_DEFAULT;
}

static void
assign_machine_id(int value, void *extra)
{
	note_assignment(SETTING_MACHINE_ID);
}

static void
assign_region(int value, void *extra)
{
	note_assignment(SETTING_REGION);
}

static void
assign_layout(const char *value, void *extra)
{
	note_assignment(SETTING_LAYOUT);
}

static void
assign_max_clock_lead(int value, void *extra)
{
	note_assignment(SETTING_MAX_CLOCK_LEAD);
}

static void
assign_sequence_start(int value, void *extra)
{
	note_assignment(SETTING_SEQUENCE_START);
}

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
	DefineCustomIntVariable("idgen.machine_id",
							"Sets the machine ID in this server's IDs.",
							"-1 chooses one automatically.", &machine_id,
							NO_MACHINE_ID, NO_MACHINE_ID, INT_MAX, PGC_SIGHUP,
							FLAGS, NULL, assign_machine_id, NULL);
	DefineCustomIntVariable(
		"idgen.region", "Sets the high bits of an automatic machine ID.",
		"-1 allows any.", &region, ANY_REGION, ANY_REGION, INT_MAX, PGC_SIGHUP,
		FLAGS, NULL, assign_region, NULL);
	DefineCustomStringVariable(
		"idgen.layout", "Sets how IDs divide into time, machine and sequence.",
		NULL, &layout_text, "default", PGC_SIGHUP, FLAGS, check_layout,
		assign_layout, NULL);
	DefineCustomIntVariable(
		"idgen.max_clock_lead", "Sets how far IDs may run ahead of the clock.",
		NULL, &max_clock_lead_ms, 0, 0, INT_MAX, PGC_SIGHUP,
		FLAGS | GUC_UNIT_MS, NULL, assign_max_clock_lead, NULL);
	DefineCustomEnumVariable(
		"idgen.sequence_start", "Sets where the sequence starts in each tick.",
		NULL, &random_sequence_start, false, sequence_starts, PGC_SIGHUP, FLAGS,
		NULL, assign_sequence_start, NULL);
	DefineCustomIntVariable(
		"idgen.max_clock_wait",
		"Sets the longest wait for a clock that is behind the IDs.",
		"A longer wait is an error.", &max_clock_wait_ms, 1000, 0, INT_MAX,
		PGC_USERSET, FLAGS | GUC_UNIT_MS, NULL, NULL, NULL);
	MarkGUCPrefixReserved("idgen");
}

/*
 * A plain SET does not count, as it keeps the value beneath it.  In a parallel
 * worker it does, because only the topmost value is sent there.
 */
static GucSource
source_of(int setting)
{
	const struct config_generic *variable =
		compat_find_setting(fields[setting].name);

	if (variable == NULL)
		return PGC_S_DEFAULT;
	return IsParallelWorker() ? variable->source : variable->reset_source;
}

void
settings_init(void)
{
	GucSource given_from[SERVER_SETTING_COUNT];

	for (int i = 0; i < SERVER_SETTING_COUNT; i++)
		given_from[i] = source_of(i);

	define_settings();

	for (int i = 0; i < SERVER_SETTING_COUNT; i++)
	{
		assigned_at[i] = PgReloadTime;
		if (given_from[i] != PGC_S_DEFAULT && source_of(i) == PGC_S_DEFAULT)
			lost_from[i] = given_from[i];
	}

	if (InitializingParallelWorker)
	{
		inherited.lost = settings_read(&inherited.settings);
		inherited.valid = true;
	}
}

static TimestampTz
known_as_of(int setting)
{
	const struct config_generic *variable =
		compat_find_setting(fields[setting].name);

	/* A worker has its leader's values, but the postmaster's reload time. */
	if (lost_from[setting] != PGC_S_DEFAULT ||
		(IsParallelWorker() && !InitializingParallelWorker))
		return DT_NOBEGIN;

	/*
	 * A default can be stale too, if the file has an invalid value instead.
	 * The only trace of that is a flag which the reload happens to leave set.
	 */
	if (variable->source == PGC_S_FILE || (variable->source == PGC_S_DEFAULT &&
										   (variable->status & GUC_IS_IN_FILE)))
		return assigned_at[setting];
	return PgReloadTime;
}

const char *
settings_read(DatedSettings *settings)
{
	ServerSettings *values = &settings->values;
	const char *lost = NULL;
	LayoutError error;

	if (inherited.valid)
	{
		*settings = inherited.settings;
		return inherited.lost;
	}

	if (!layout_parse(layout_text, &values->layout, &error))
		elog(ERROR, "idgen.layout passed its check but is invalid");
	values->machine_id = machine_id;
	values->region = region;
	values->max_clock_lead_us = max_clock_lead_ms * INT64CONST(1000);
	values->random_sequence_start = random_sequence_start;

	for (int i = 0; i < SERVER_SETTING_COUNT; i++)
	{
		settings->as_of[i] = known_as_of(i);
		if (lost_from[i] != PGC_S_DEFAULT)
			lost = fields[i].name;
	}
	return lost;
}

bool
settings_update(DatedSettings *settings, const DatedSettings *offered)
{
	const ServerSettings before = settings->values;
	ServerSettings *after = &settings->values;

	for (int i = 0; i < SERVER_SETTING_COUNT; i++)
	{
		if (offered->as_of[i] <= settings->as_of[i])
			continue;
		settings->as_of[i] = offered->as_of[i];
		memcpy((char *) after + fields[i].offset,
			   (const char *) &offered->values + fields[i].offset,
			   fields[i].size);
	}

	return before.machine_id != after->machine_id ||
		   before.region != after->region ||
		   !layout_equal(&before.layout, &after->layout) ||
		   before.max_clock_lead_us != after->max_clock_lead_us ||
		   before.random_sequence_start != after->random_sequence_start;
}
