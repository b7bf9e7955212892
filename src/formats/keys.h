/*
 * keys.h
 *	  The keys for masks and slugs whose caller passes none.  They are either in
 *	  the database's own tables or in the server's idgen.key_file.
 *
 * No message may show a key.
 */
#ifndef IDGEN_FORMATS_KEYS_H
#define IDGEN_FORMATS_KEYS_H

#include "formats/key_text.h"

typedef enum KeyUse
{
	KEYS_FOR_MASKS,
	KEYS_FOR_SLUGS
} KeyUse;

#define KEY_USE_COUNT 2

/*
 * Returns a ring with at least one key for this use, or raises an error.  It is
 * an error too if the current role may not use them.
 */
extern const KeyRing *keys_for(KeyUse use);

/* The rest is between keys.c and its two sources. */

/* Raises the error for a missing key, with this detail. */
extern _Noreturn void refuse_without_key(const char *detail);

extern bool key_file_is_set(void);

/* As keys_for().  They are as they were at this statement's first call. */
extern const KeyRing *key_file_keys(KeyUse use);

/*
 * As keys_for(), but returns NULL if the database has no schema of keys.  It
 * reads the table at each call.
 */
extern const KeyRing *key_table_keys(KeyUse use);

#endif
