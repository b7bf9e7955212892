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

extern int max_clock_wait_ms;

extern void settings_init(void);
extern bool settings_equal(const ServerSettings *a, const ServerSettings *b);

/* Returns when they were loaded, or DT_NOBEGIN if that is unknown. */
extern TimestampTz settings_read(ServerSettings *settings);

/* Names a setting whose real value this backend does not know, or is NULL. */
extern const char *settings_lost(void);

#endif
