/*
 * status_text.h
 *	  Puts a forecast into words, for idgen_status.
 */
#ifndef IDGEN_STATUS_TEXT_H
#define IDGEN_STATUS_TEXT_H

#include "state/forecast.h"

/* Is this a standby that can issue no IDs until it is promoted? */
extern bool status_is_for_promotion(const Forecast *forecast);

extern const char *status_state(const Forecast *forecast);
extern const char *status_mode(const Forecast *forecast);
extern const char *status_detail(const Forecast *forecast);

#endif
