/*
 * record.h
 *	  A simulated database's record, as src/snowflake/record.c keeps it.
 */
#ifndef IDGEN_SIM_RECORD_H
#define IDGEN_SIM_RECORD_H

#include "world.h"

/* A database in which the extension has just been created. */
extern Database record_new_database(const Server *server);

/* Did another server write its horizon, or this one before it last started? */
extern bool record_is_inherited(const Server *server, const Record *record);

extern DatabaseRecord record_read(const Server *server, const Record *record);

/* After a check that has succeeded. */
extern void record_set_holder(Server *server, Record *record,
							  const Choice *choice);

/* Sees to it that the horizon is above an ID of this time. */
extern void record_cover(Server *server, Record *record, int64_t time_ms);

#endif
