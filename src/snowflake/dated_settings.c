/*
 * dated_settings.c
 *	  Knows how far this backend's values can be trusted to be the server's.
 *	  Passing on a wrong one would drop a pin.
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
								FIELD(max_clock_lead_us)},
	[SETTING_SEQUENCE_START] = {"idgen.sequence_start",
								FIELD(random_sequence_start)},
	[SETTING_LEASE_TTL] = {"idgen.lease_ttl", FIELD(lease_ttl_ms)},
	[SETTING_COORDINATOR] = {"idgen.coordinator", FIELD(coordinator_hash)},
	[SETTING_HLC_MAX_OFFSET] = {"idgen.hlc_max_offset",
								FIELD(hlc_max_offset_ms)},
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
	/* A worker keeps the postmaster's values; its leader's may be stale. */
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
 * A plain SET does not count, as it keeps the value beneath it.  In a parallel
 * worker it does, because only the topmost value is sent there.
 */
static GucSource
source_of(int setting)
{
	const struct config_generic *variable = variables[setting];

	if (variable == NULL)
		return PGC_S_DEFAULT;
	return IsParallelWorker() ? variable->source : variable->reset_source;
}

/* Do this early: a step of the clock since that time makes it wrong. */
static int64
to_monotonic_us(TimestampTz time)
{
	int64 now_us = clock_monotonic_us();
	int64 age_us = GetCurrentTimestamp() - time;

	return age_us >= 0 ? now_us - age_us : DATE_UNKNOWN;
}

/* What the postmaster passed on was right then, however old its reload. */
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
 * Did the last reload find a line for this setting?  An invalid one leaves no
 * other trace than this flag, which the reload happens to leave set.
 */
static bool
is_in_file(int setting)
{
	return variables[setting]->status & GUC_IS_IN_FILE;
}

/* A reload can mend or remove an invalid line, but no other cause. */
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

	/* With preloading, the start is dated only now: too late after a reload. */
	int64 started_us =
		PgReloadTime > MyStartTimestamp ? DATE_UNKNOWN : process_start_us();

	for (int i = 0; i < SERVER_SETTING_COUNT; i++)
	{
		int64 *as_of_us = &settings.as_of_us[i];

		/* No hook runs to confirm a value that is not in the file. */
		if (source_of(i) != PGC_S_FILE && !is_in_file(i))
			*as_of_us = Max(*as_of_us, reloaded_us);
		*as_of_us = is_lost(i) || defined_from_leader
						? DATE_UNKNOWN
						: Max(*as_of_us, started_us);
	}
	return settings;
}

bool
settings_update(DatedSettings *settings, const DatedSettings *offered)
{
	const ServerSettings before = settings->values;
	ServerSettings *after = &settings->values;

	for (int i = 0; i < SERVER_SETTING_COUNT; i++)
	{
		if (offered->as_of_us[i] <= settings->as_of_us[i])
			continue;
		settings->as_of_us[i] = offered->as_of_us[i];
		memcpy((char *) after + fields[i].offset,
			   (const char *) &offered->values + fields[i].offset,
			   fields[i].size);
	}

	return before.machine_id != after->machine_id ||
		   before.region != after->region ||
		   !layout_equal(&before.layout, &after->layout) ||
		   before.max_clock_lead_us != after->max_clock_lead_us ||
		   before.random_sequence_start != after->random_sequence_start ||
		   before.lease_ttl_ms != after->lease_ttl_ms ||
		   before.coordinator_hash != after->coordinator_hash ||
		   before.hlc_max_offset_ms != after->hlc_max_offset_ms;
}
