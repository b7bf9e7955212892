/*
 * metrics.h
 *	  The counters of requests, and the text for Prometheus.
 *	  Any thread may call these.
 */
#ifndef IDGEN_CLI_SERVE_METRICS_H
#define IDGEN_CLI_SERVE_METRICS_H

#include "cli/serve/id_types.h"

extern void metrics_count_request(unsigned int status, int64_t duration_us);
extern void metrics_count_ids(const IdType *type, int count);

/* Of a request for Snowflakes.  A /readyz that fails is no refusal. */
extern void metrics_count_refusal(void);

/* From malloc(), or NULL if there is no memory. */
extern char *metrics_text(void);

#endif
