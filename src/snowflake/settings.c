/*
 * settings.c
 *	  Defines the settings, and passes each value of the server's on to
 *	  dated_settings.c as it is assigned.
 */
#include "postgres.h"

#include "compat.h"

#include "common/hashfn.h"
#include "utils/guc.h"

#include "lease/lease.h"
#include "snowflake/layout_text.h"
#include "snowflake/settings.h"
#include "snowflake/state_format.h"

/* The library may first be needed in the middle of a parallel query. */
#define FLAGS GUC_ALLOW_IN_PARALLEL

#define DEFAULT_MAX_CLOCK_WAIT_MS 1000
#define DEFAULT_LEASE_TTL_MS	  120000
#define DEFAULT_HLC_MAX_OFFSET_MS 500

int max_clock_wait_ms = DEFAULT_MAX_CLOCK_WAIT_MS;
char *coordinator_conninfo;
char *key_file_path;

static int machine_id = NO_MACHINE_ID;
static int region = ANY_REGION;
static char *layout_text;
static int max_clock_lead_ms;
static int random_sequence_start;
static int lease_ttl_ms = DEFAULT_LEASE_TTL_MS;
static int hlc_max_offset_ms = DEFAULT_HLC_MAX_OFFSET_MS;

static const struct config_enum_entry sequence_starts[] = {
	{"zero", false, false}, {"random", true, false}, {NULL, 0, false}};

static void
assign_machine_id(int value, void *extra)
{
	settings_note(SETTING_MACHINE_ID, &value);
}

static void
assign_region(int value, void *extra)
{
	settings_note(SETTING_REGION, &value);
}

static void
assign_layout(const char *text, void *extra)
{
	Layout layout;
	LayoutError error;

	if (layout_parse(text, &layout, &error))
		settings_note(SETTING_LAYOUT, &layout);
}

static void
assign_max_clock_lead(int value_ms, void *extra)
{
	settings_note(SETTING_MAX_CLOCK_LEAD,
				  &(int64){value_ms * INT64CONST(1000)});
}

static void
assign_sequence_start(int value, void *extra)
{
	settings_note(SETTING_SEQUENCE_START, &(bool){value});
}

static void
assign_lease_ttl(int value_ms, void *extra)
{
	settings_note(SETTING_LEASE_TTL, &value_ms);
}

static void
assign_coordinator(const char *text, void *extra)
{
	uint64 hash =
		hash_bytes_extended((const uint8 *) text, (int) strlen(text), 0) | 1;

	settings_note(SETTING_COORDINATOR, &(uint64){text[0] != '\0' ? hash : 0});
}

static void
assign_hlc_max_offset(int value_ms, void *extra)
{
	settings_note(SETTING_HLC_MAX_OFFSET, &value_ms);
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
		"A longer wait is an error.", &max_clock_wait_ms,
		DEFAULT_MAX_CLOCK_WAIT_MS, 0, INT_MAX, PGC_USERSET, FLAGS | GUC_UNIT_MS,
		NULL, NULL, NULL);
	DefineCustomStringVariable(
		"idgen.coordinator",
		"Sets the database that leases this server its machine ID.",
		"It is a libpq connection string with no password, or empty for none.",
		&coordinator_conninfo, "", PGC_SIGHUP, FLAGS, check_conninfo,
		assign_coordinator, NULL);
	DefineCustomIntVariable("idgen.lease_ttl",
							"Sets the length of a lease from the coordinator.",
							NULL, &lease_ttl_ms, DEFAULT_LEASE_TTL_MS,
							LEASE_MIN_TTL_MS, LEASE_MAX_TTL_MS, PGC_SIGHUP,
							FLAGS | GUC_UNIT_MS, NULL, assign_lease_ttl, NULL);
	DefineCustomStringVariable(
		"idgen.key_file", "Sets the file of keys that mask IDs.",
		"The first key masks, and all unmask.", &key_file_path, "", PGC_SIGHUP,
		FLAGS, NULL, NULL, NULL);
	DefineCustomIntVariable("idgen.hlc_max_offset",
							"Sets how far ahead of the clock a timestamp given "
							"to hlc_next() may be.",
							NULL, &hlc_max_offset_ms, DEFAULT_HLC_MAX_OFFSET_MS,
							0, INT_MAX, PGC_SIGHUP, FLAGS | GUC_UNIT_MS, NULL,
							assign_hlc_max_offset, NULL);
	MarkGUCPrefixReserved("idgen");
}

void
settings_init(void)
{
	settings_watch_definition(define_settings);
}
