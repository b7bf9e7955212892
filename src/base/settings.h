/*
 * settings.h
 *	  The settings as this backend sees them.  Those that belong to the server
 *	  take effect only through shared memory: see state/shared.c.
 */
#ifndef IDGEN_SETTINGS_H
#define IDGEN_SETTINGS_H

extern int max_clock_wait_ms;
extern char *coordinator_conninfo;
extern char *key_file_path;

extern void settings_init(void);

#endif
