/*
 * state_file.h
 *	  Reads and writes the state record in the data directory.
 */
#ifndef IDGEN_SNOWFLAKE_STATE_FILE_H
#define IDGEN_SNOWFLAKE_STATE_FILE_H

#include "snowflake/shared.h"

/* Gives a blank record with this layout if there is no file.  Takes no lock. */
extern StateFile state_file_read(const Layout *layout);

/* The same, also if the file cannot be used.  Never issue IDs on this. */
extern StateFile state_file_peek(const Layout *layout);

/* Returns when the record is on disk.  Hold the file lock. */
extern void state_file_write(const StateFile *file);

/* Raises the error that a write would, as far as that can be foreseen. */
extern void state_file_check_writable(const SharedState *state);

#endif
