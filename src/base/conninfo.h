/*
 * conninfo.h
 *	  The check hook of idgen.coordinator.
 */
#ifndef IDGEN_CONNINFO_H
#define IDGEN_CONNINFO_H

#include "utils/guc.h"

extern bool check_conninfo(char **text, void **extra, GucSource source);

#endif
