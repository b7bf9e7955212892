/*
 * clock_messages.h
 *	  What a call for an ID logs about the clock.  snowflake.h declares the
 *	  errors.
 */
#ifndef IDGEN_SNOWFLAKE_CLOCK_MESSAGES_H
#define IDGEN_SNOWFLAKE_CLOCK_MESSAGES_H

#include "snowflake/shared.h"

/* What is worth a message, and is not held back by the rate limits. */
typedef struct ClockNews
{
	int64 step_us; /* negative if the clock went back, or 0 */
	bool is_behind;
	bool is_far_behind;
	bool is_outside_layout;
	bool layout_ends_soon;
} ClockNews;

/* For each step of the generator.  Hold idgen_shared->lock exclusively. */
extern ClockNews clock_news_gather(SharedState *state, const IdRequest *request,
								   const Step *step);

/* Call it after releasing the lock. */
extern void clock_news_report(const ClockNews *news,
							  const ServerSettings *settings,
							  const IdRequest *request, const Step *step);

#endif
