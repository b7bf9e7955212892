/*
 * settings.h
 *	  The settings of Snowflakes.
 *
 * Most are ordinary settings, which each backend reads for itself.  Six decide
 * which machine ID and which ticks the shared generator uses, so backends must
 * not disagree about them, and shared memory holds one value of each for the
 * server. dated_settings.c says how it gets there.
 */
#ifndef IDGEN_SNOWFLAKE_SETTINGS_H
#define IDGEN_SNOWFLAKE_SETTINGS_H

#include "snowflake/layout.h"

/* For hints.  ALTER SYSTEM knows our settings only after a LOAD. */
#define HOW_TO_SET_MACHINE_ID                                                  \
	"(LOAD 'idgen'; ALTER SYSTEM SET idgen.machine_id = ...; SELECT "          \
	"pg_reload_conf())"

extern int max_clock_wait_ms;
extern int random_sequence_start;

typedef struct ServerSettings
{
	int machine_id;
	int region;
	Layout layout;
	int max_clock_lead_ms;
	bool runs_ahead;		 /* idgen.on_clock_behind is not "refuse" */
	uint64 coordinator_hash; /* 0 if there is none; the keeper has the text */
} ServerSettings;

typedef enum ServerSetting
{
	SETTING_MACHINE_ID,
	SETTING_REGION,
	SETTING_LAYOUT,
	SETTING_MAX_CLOCK_LEAD,
	SETTING_ON_CLOCK_BEHIND,
	SETTING_COORDINATOR,
	SERVER_SETTING_COUNT
} ServerSetting;

/* Values, each with the monotonic time when it was last known to be right. */
typedef struct DatedSettings
{
	ServerSettings values;
	int64 as_of_us[SERVER_SETTING_COUNT];
} DatedSettings;

extern void snowflake_define_settings(void);

/*
 * Calls "define", which must define all the server settings, and notes which
 * of the values given before the library was loaded it has rejected.
 */
extern void settings_watch_definition(void (*define)(void));

/* Each assign hook must call this.  The value has the type of its field. */
extern void settings_note(ServerSetting setting, const void *value);

/*
 * This backend's values and their dates.  After a reload it may read the
 * configuration files, so the caller must hold no LWLock.
 */
extern DatedSettings settings_read(void);

/* Names a setting whose value this backend does not know, or returns NULL. */
extern const char *settings_lost(void);

/* Takes each submitted value that is newer.  Returns whether any differed. */
extern bool settings_update(DatedSettings *settings,
							const DatedSettings *submitted);

#endif
