/*
 * state_file.h
 *	  Reads and writes idgen/state in the data directory. state_format.h says
 *	  what is in it.
 */
#ifndef IDGEN_SNOWFLAKE_STATE_FILE_H
#define IDGEN_SNOWFLAKE_STATE_FILE_H

#include "snowflake/shared.h"

/*
 * Returns a blank with this layout if there is no file, and raises an error if
 * there is one that cannot be used.  An automatic server can do without a
 * damaged file, by taking a new machine ID, so it too gets a blank.  It needs
 * no lock, but a caller who will write the result back must hold the file lock
 * from before the read.
 */
extern StateFile state_file_read(const Layout *layout);

/*
 * The same, but returns a blank in place of an error.  That forgets all
 * horizons, so never issue IDs on the result.
 */
extern StateFile state_file_peek(const Layout *layout);

/*
 * Returns when the file is on disk, or raises an error; then either the old or
 * the new file is in place.  Hold the file lock.
 */
extern void state_file_write(const StateFile *file);

/* Raises the error that a write would, as far as that can be foreseen. */
extern void state_file_check_writable(const SharedState *state);

#endif
