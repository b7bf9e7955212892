/*
 * slug.h
 *	  Turns an ID into 11 characters that look random, and back.  Users keep
 *	  slugs in links, so the construction in docs/reference.md must never
 *	  change.
 *
 * Pure C.
 */
#ifndef IDGEN_FORMATS_SLUG_H
#define IDGEN_FORMATS_SLUG_H

#include "formats/id_text.h"
#include "formats/mask.h"

#define SLUG_LENGTH BASE62_LENGTH

/* Derived from the secret that users call the key. */
typedef struct SlugKey
{
	uint8_t subkey[MASK_SUBKEY_SIZE];
} SlugKey;

/* What the rounds are keyed with in one scope. */
typedef struct ScopeKey
{
	uint8_t bytes[MASK_SUBKEY_SIZE];
} ScopeKey;

/* Deriving a key costs far more than making a slug, so keep the result. */
extern void slug_derive_key(const uint8_t secret[MASK_SECRET_SIZE],
							SlugKey *key);
extern ScopeKey slug_scope_key(const SlugKey *key, MaskScope scope);

/* The ID must not be negative.  Writes no terminator. */
extern void slug_format(const ScopeKey *key, int64_t id,
						char text[SLUG_LENGTH]);

/*
 * Reads a slug as base62_parse() would, but needs all of its digits.  Gives
 * ID_TEXT_TOO_LARGE for 11 digits that are no ID's slug under any key.
 */
extern IdTextResult slug_parse(const ScopeKey *key, Scanner *text, int64_t *id);

#endif
