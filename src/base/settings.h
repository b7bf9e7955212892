/*
 * settings.h
 *	  The settings as this backend sees them.  Those that belong to the server
 *	  take effect only through shared memory: see state/shared.c.
 */
#ifndef IDGEN_SETTINGS_H
#define IDGEN_SETTINGS_H

#include "core/layout.h"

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

#define SERVER_SETTING_COUNT 8

/* Values, each with the monotonic time when it was last known to be right. */
typedef struct DatedSettings
{
	ServerSettings values;
	int64 as_of_us[SERVER_SETTING_COUNT];
} DatedSettings;

extern int max_clock_wait_ms;
extern char *coordinator_conninfo;
extern char *key_file_path;

extern void settings_init(void);

extern DatedSettings settings_read(void);

/* Names a setting whose value this backend does not know, or is NULL. */
extern const char *settings_lost(void);

/* Takes each value that is newer.  Returns whether any differed. */
extern bool settings_update(DatedSettings *settings,
							const DatedSettings *offered);

#endif
