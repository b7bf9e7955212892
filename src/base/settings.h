/*
 * settings.h
 *	  The settings as this backend sees them.  Those that belong to the server
 *	  take effect only through shared memory: see state/shared.c.
 */
#ifndef IDGEN_SETTINGS_H
#define IDGEN_SETTINGS_H

#include "datatype/timestamp.h"

#include "core/layout.h"

typedef struct ServerSettings
{
	int machine_id;
	int region;
	Layout layout;
	int64 max_clock_lead_us;
	bool random_sequence_start;
} ServerSettings;

#define SERVER_SETTING_COUNT 5

/* Values, each with the time when it was last known to be right. */
typedef struct DatedSettings
{
	ServerSettings values;
	TimestampTz as_of[SERVER_SETTING_COUNT]; /* DT_NOBEGIN if unknown */
} DatedSettings;

extern int max_clock_wait_ms;

extern void settings_init(void);

/* Returns the name of a setting whose value this backend lacks, or NULL. */
extern const char *settings_read(DatedSettings *settings);

/* Takes each value that is newer.  Returns whether any differed. */
extern bool settings_update(DatedSettings *settings,
							const DatedSettings *offered);

#endif
