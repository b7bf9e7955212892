/*
 * settings.h
 *	  The settings as this backend sees them.  Those that belong to the server
 *	  take effect only through shared memory: see state/shared.c.
 */
#ifndef IDGEN_SNOWFLAKE_SETTINGS_H
#define IDGEN_SNOWFLAKE_SETTINGS_H

#include "snowflake/layout.h"

extern int max_clock_wait_ms;
extern char *coordinator_conninfo;
extern char *key_file_path;

extern void settings_init(void);

/* ALTER SYSTEM knows our settings only in a session that has loaded them. */
#define HOW_TO_SET_MACHINE_ID                                                  \
	"(LOAD 'idgen'; ALTER SYSTEM SET idgen.machine_id = ...; SELECT "          \
	"pg_reload_conf())"

typedef struct ServerSettings
{
	int machine_id;
	int region;
	Layout layout;
	int64 max_clock_lead_us;
	bool random_sequence_start;
	int lease_ttl_ms;
	uint64 coordinator_hash; /* 0 if there is none; the keeper has the text */
	int hlc_max_offset_ms;
} ServerSettings;

typedef enum ServerSetting
{
	SETTING_MACHINE_ID,
	SETTING_REGION,
	SETTING_LAYOUT,
	SETTING_MAX_CLOCK_LEAD,
	SETTING_SEQUENCE_START,
	SETTING_LEASE_TTL,
	SETTING_COORDINATOR,
	SETTING_HLC_MAX_OFFSET,
	SERVER_SETTING_COUNT
} ServerSetting;

/* Values, each with the monotonic time when it was last known to be right. */
typedef struct DatedSettings
{
	ServerSettings values;
	int64 as_of_us[SERVER_SETTING_COUNT];
} DatedSettings;

/* Calls "define", and notes which placeholders that rejects. */
extern void settings_watch_definition(void (*define)(void));

/* For the assign hooks.  The value has the type of its field. */
extern void settings_note(ServerSetting setting, const void *value);

extern DatedSettings settings_read(void);

/* Names a setting whose value this backend does not know, or is NULL. */
extern const char *settings_lost(void);

/* Takes each value that is newer.  Returns whether any differed. */
extern bool settings_update(DatedSettings *settings,
							const DatedSettings *offered);

#endif
