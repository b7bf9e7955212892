/*
 * server_layout.h
 *	  The layout for reading IDs when the caller gives none.
 */
#ifndef IDGEN_SERVER_LAYOUT_H
#define IDGEN_SERVER_LAYOUT_H

#include "core/layout.h"

/* Raises an error if this database's IDs were made under another. */
extern const Layout *server_layout(void);

#endif
