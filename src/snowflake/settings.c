/*
 * settings.c
 *	  Defines the settings of Snowflakes.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/guc.h"

#include "snowflake/layout_text.h"
#include "snowflake/settings.h"

#define DEFAULT_MAX_CLOCK_WAIT_MS 1000

int max_clock_wait_ms = DEFAULT_MAX_CLOCK_WAIT_MS;
int random_sequence_start = true;

/* Nothing reads these, as the values that count are in shared memory. */
static int machine_id = NO_MACHINE_ID;
static int region = ANY_REGION;
static char *layout_text;
static int max_clock_lead_ms;
static int runs_ahead = true;

static const struct config_enum_entry sequence_starts[] = {
	{"zero", false, false}, {"random", true, false}, {NULL, 0, false}};

static const struct config_enum_entry clock_behind_actions[] = {
	{"continue", true, false}, {"refuse", false, false}, {NULL, 0, false}};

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
	settings_note(SETTING_MAX_CLOCK_LEAD, &value_ms);
}

static void
assign_on_clock_behind(int value, void *extra)
{
	settings_note(SETTING_ON_CLOCK_BEHIND, &(bool){value});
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

void
snowflake_define_settings(void)
{
	DefineCustomIntVariable("idgen.machine_id",
							"Sets the machine ID in this server's IDs.",
							"-1 chooses one automatically.", &machine_id,
							NO_MACHINE_ID, NO_MACHINE_ID, INT_MAX, PGC_SIGHUP,
							SETTING_FLAGS, NULL, assign_machine_id, NULL);
	DefineCustomIntVariable(
		"idgen.region", "Sets the high bits of an automatic machine ID.",
		"-1 allows any.", &region, ANY_REGION, ANY_REGION, INT_MAX, PGC_SIGHUP,
		SETTING_FLAGS, NULL, assign_region, NULL);
	DefineCustomStringVariable(
		"idgen.layout", "Sets how IDs divide into time, machine and sequence.",
		NULL, &layout_text, "default", PGC_SIGHUP, SETTING_FLAGS, check_layout,
		assign_layout, NULL);
	DefineCustomEnumVariable(
		"idgen.on_clock_behind",
		"Sets whether IDs go on while the clock is behind earlier ones.", NULL,
		&runs_ahead, true, clock_behind_actions, PGC_SIGHUP, SETTING_FLAGS,
		NULL, assign_on_clock_behind, NULL);
	DefineCustomIntVariable(
		"idgen.max_clock_lead",
		"Sets how far load or a given ID may take IDs ahead of the clock.",
		NULL, &max_clock_lead_ms, 0, 0, INT_MAX, PGC_SIGHUP,
		SETTING_FLAGS | GUC_UNIT_MS, NULL, assign_max_clock_lead, NULL);
	DefineCustomEnumVariable(
		"idgen.sequence_start", "Sets where the sequence starts in each tick.",
		NULL, &random_sequence_start, true, sequence_starts, PGC_SIGHUP,
		SETTING_FLAGS, NULL, NULL, NULL);
	DefineCustomIntVariable(
		"idgen.max_clock_wait",
		"Sets the longest wait for a clock that is behind an ID.",
		"Only snowflake_after() waits, unless idgen.on_clock_behind is refuse. "
		"A longer wait is an error.",
		&max_clock_wait_ms, DEFAULT_MAX_CLOCK_WAIT_MS, 0, INT_MAX, PGC_USERSET,
		SETTING_FLAGS | GUC_UNIT_MS, NULL, NULL, NULL);
}
