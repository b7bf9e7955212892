/*
 * obstacles.h
 *	  What would stop an adoption, found all at once.
 */
#ifndef IDGEN_ADOPT_OBSTACLES_H
#define IDGEN_ADOPT_OBSTACLES_H

#include "adopt/catalog.h"

/* Raises an error if there are any.  Returns warnings of lesser ones. */
extern List *obstacles_check(const Target *target, int64 next_id);

/* Raises one error that lists them all, unless there are none. */
extern void raise_if_obstacles(const Target *target, const List *obstacles);

/* For the list: an object whose definition met this error. */
extern char *obstacle_from_error(const char *object, const ErrorData *error);

#endif
