/*
 * media_type.h
 *	  Choosing between JSON and plain text by a request's Accept header.
 */
#ifndef IDGEN_CLI_SERVE_MEDIA_TYPE_H
#define IDGEN_CLI_SERVE_MEDIA_TYPE_H

#include <stdbool.h>

/* JSON wins a tie, and is also what a client gets that accepts neither. */
extern bool prefers_plain_text(const char *header_or_null);

#endif
