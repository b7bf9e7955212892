/*
 * generator.h
 *	  Issues Snowflake IDs from the server's one generator.
 */
#ifndef IDGEN_GENERATOR_H
#define IDGEN_GENERATOR_H

#include "state/shared.h"

/* Each of these waits briefly if it must, or raises an error. */
extern int64 generator_take_one(void);
extern Run generator_take(int64 max_count);
extern int64 generator_take_after(int64 id);

/* What a call made now would ask of the rule. */
extern Request generator_request(const ServerSettings *settings);

#endif
