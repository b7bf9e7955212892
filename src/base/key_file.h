/*
 * key_file.h
 *	  The keys in idgen.key_file, as they were at a statement's first call.
 */
#ifndef IDGEN_KEY_FILE_H
#define IDGEN_KEY_FILE_H

#include "core/key_text.h"

/* Returns at least one key, or raises an error. */
extern const KeyRing *key_file_keys(void);

#endif
