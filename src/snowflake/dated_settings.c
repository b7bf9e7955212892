/*
 * dated_settings.c
 *	  Tells how recent this backend's values of the server settings are.
 *	  shared.c takes the most recent value that any backend submits.
 *
 * Without preloading, only backends can put a setting into shared memory, and a
 * backend's value can be wrong in two ways.  Passing on a wrong one could drop
 * a pin, and with it the machine ID that keeps this server apart from others.
 *
 * A value can be old.  An idle backend misses reloads, and if the latest one
 * brings an invalid value, it keeps whatever it had.  So each value has a date:
 * the last time at which it was assigned or otherwise confirmed.
 *
 * A value can be lost.  Until the library loads, each setting is a placeholder
 * that accepts anything from anyone.  If the definition then rejects that
 * value, because it is invalid or came from PGOPTIONS or ALTER DATABASE, the
 * backend is left with the default.  A lost value is never submitted.
 */
#include "postgres.h"

#include "compat.h"

#include "access/parallel.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "snowflake/settings.h"
#include "util/clock.h"

#define DATE_UNKNOWN PG_INT64_MIN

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
								FIELD(max_clock_lead_ms)},
	[SETTING_ON_CLOCK_BEHIND] = {"idgen.on_clock_behind", FIELD(runs_ahead)},
	[SETTING_COORDINATOR] = {"idgen.coordinator", FIELD(coordinator_hash)},
};

/* Kept by the assign hooks.  A reload assigns each valid value in the file. */
static DatedSettings assigned;

/* The definitions; before those, the placeholders or NULL. */
static const struct config_generic *variables[SERVER_SETTING_COUNT];

/* The source of a rejected placeholder, or PGC_S_DEFAULT. */
static GucSource lost_from[SERVER_SETTING_COUNT];

/* The state of affairs when the library was loaded. */
static bool defined;
static TimestampTz defined_at_reload;
static bool defined_from_leader;

void
settings_note(ServerSetting setting, const void *value)
{
	/*
	 * A parallel worker is about to be given its leader's values, which may be
	 * old.  Keep those that it has inherited from the postmaster.
	 */
	if (defined && IsParallelWorker())
		return;

	memcpy((char *) &assigned.values + fields[setting].offset, value,
		   fields[setting].size);
	assigned.as_of_us[setting] = clock_monotonic_us();
}

static void
find_variables(void)
{
	for (int i = 0; i < SERVER_SETTING_COUNT; i++)
		variables[i] = compat_find_setting(fields[i].name);
}

/*
 * Where the value came from.  A plain SET is left out, because the value
 * beneath it is kept and comes back when the definition rejects the SET.  A
 * parallel worker is sent only the topmost value, so there it counts.
 */
static GucSource
source_of(int setting)
{
	const struct config_generic *variable = variables[setting];

	if (variable == NULL)
		return PGC_S_DEFAULT;
	return IsParallelWorker() ? variable->source : variable->reset_source;
}

/*
 * Converts a time of the wall clock.  A step of the clock since that time makes
 * the result wrong, so call this as early as possible.
 */
static int64
to_monotonic_us(TimestampTz time)
{
	int64 now_us = clock_monotonic_us();
	int64 age_us = GetCurrentTimestamp() - time;

	return age_us >= 0 ? now_us - age_us : DATE_UNKNOWN;
}

/*
 * A process inherits the postmaster's values, which have seen every reload.  So
 * they were right when it started.
 */
static int64
process_start_us(void)
{
	static int pid;
	static int64 start_us;

	if (pid != MyProcPid)
		start_us = to_monotonic_us(MyStartTimestamp);
	pid = MyProcPid;
	return start_us;
}

void
settings_watch_definition(void (*define)(void))
{
	GucSource given_from[SERVER_SETTING_COUNT];
	int64 started_us = process_start_us();
	int64 reloaded_us = to_monotonic_us(PgReloadTime);

	find_variables();
	for (int i = 0; i < SERVER_SETTING_COUNT; i++)
		given_from[i] = source_of(i);

	define();
	find_variables();
	defined = true;
	defined_at_reload = PgReloadTime;
	defined_from_leader = IsParallelWorker() && !InitializingParallelWorker;

	for (int i = 0; i < SERVER_SETTING_COUNT; i++)
	{
		assigned.as_of_us[i] = Max(reloaded_us, started_us);
		if (given_from[i] != PGC_S_DEFAULT && source_of(i) == PGC_S_DEFAULT)
			lost_from[i] = given_from[i];
	}
}

/*
 * May the configuration files have a line for this setting?  A reload calls no
 * hook for a line that is invalid, just as for one that is absent, so only the
 * files can tell the two apart.  They are parsed once for each reload.
 */
static bool
is_in_file(int setting)
{
	static TimestampTz parsed_at_reload = DT_NOBEGIN;
	static bool has_line[SERVER_SETTING_COUNT];
	ConfigVariable *lines = NULL;
	ConfigVariable *last = NULL;
	bool parsed;

	if (parsed_at_reload == PgReloadTime)
		return has_line[setting];

	parsed = ParseConfigFile(ConfigFileName, true, NULL, 0, 0, DEBUG3, &lines,
							 &last) &&
			 ParseConfigFile(PG_AUTOCONF_FILENAME, false, NULL, 0, 0, DEBUG3,
							 &lines, &last);
	for (int i = 0; i < SERVER_SETTING_COUNT; i++)
	{
		has_line[i] = !parsed;
		for (const ConfigVariable *line = lines; line != NULL;
			 line = line->next)
			has_line[i] |= line->name != NULL &&
						   pg_strcasecmp(line->name, fields[i].name) == 0;
	}
	FreeConfigVariables(lines);

	parsed_at_reload = PgReloadTime;
	return has_line[setting];
}

/*
 * A value that was lost to an invalid line is found again when a reload has
 * corrected or removed the line.  One from any other source stays lost.
 */
static bool
is_lost(int setting)
{
	if (lost_from[setting] == PGC_S_FILE && PgReloadTime != defined_at_reload &&
		(source_of(setting) == PGC_S_FILE || !is_in_file(setting)))
		lost_from[setting] = PGC_S_DEFAULT;
	return lost_from[setting] != PGC_S_DEFAULT;
}

const char *
settings_lost(void)
{
	for (int i = 0; i < SERVER_SETTING_COUNT; i++)
	{
		if (is_lost(i))
			return fields[i].name;
	}
	return NULL;
}

DatedSettings
settings_read(void)
{
	DatedSettings settings = assigned;
	int64 reloaded_us = to_monotonic_us(PgReloadTime);

	/*
	 * A preloaded library first sees this process here.  If the process has
	 * since been through a reload, it may have been idle through a step of the
	 * clock too, and its start can no longer be dated.
	 */
	int64 started_us =
		PgReloadTime > MyStartTimestamp ? DATE_UNKNOWN : process_start_us();

	for (int i = 0; i < SERVER_SETTING_COUNT; i++)
	{
		int64 *as_of_us = &settings.as_of_us[i];

		*as_of_us = Max(*as_of_us, started_us);

		/* A reload confirms a value that is not in the files, with no hook. */
		if (reloaded_us > *as_of_us && source_of(i) != PGC_S_FILE &&
			!is_in_file(i))
			*as_of_us = reloaded_us;

		if (is_lost(i) || defined_from_leader)
			*as_of_us = DATE_UNKNOWN;
	}
	return settings;
}

bool
settings_update(DatedSettings *settings, const DatedSettings *submitted)
{
	const ServerSettings before = settings->values;
	ServerSettings *after = &settings->values;

	for (int i = 0; i < SERVER_SETTING_COUNT; i++)
	{
		if (submitted->as_of_us[i] <= settings->as_of_us[i])
			continue;
		settings->as_of_us[i] = submitted->as_of_us[i];
		memcpy((char *) after + fields[i].offset,
			   (const char *) &submitted->values + fields[i].offset,
			   fields[i].size);
	}

	return before.machine_id != after->machine_id ||
		   before.region != after->region ||
		   !layout_equal(&before.layout, &after->layout) ||
		   before.max_clock_lead_ms != after->max_clock_lead_ms ||
		   before.runs_ahead != after->runs_ahead ||
		   before.coordinator_hash != after->coordinator_hash;
}
