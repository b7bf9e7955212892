/*
 * mask.h
 *	  Turns an ID into what looks like a random version 4 UUID, and back.  Users
 *	  keep masks in links, so the construction in docs/reference.md must never
 *	  change.
 *
 * Pure C.
 */
#ifndef IDGEN_FORMATS_MASK_H
#define IDGEN_FORMATS_MASK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MASK_SIZE			16
#define MASK_SECRET_SIZE	32
#define MASK_SUBKEY_SIZE	16
#define MASK_MAX_SCOPE_SIZE 1000

/* Derived from the secret that users call the key. */
typedef struct MaskKey
{
	uint8_t tag_key[MASK_SUBKEY_SIZE];
	uint8_t pad_key[MASK_SUBKEY_SIZE];
} MaskKey;

typedef struct MaskScope
{
	const char *bytes;
	size_t size; /* at most MASK_MAX_SCOPE_SIZE */
} MaskScope;

/* Gives an independent subkey for each purpose. */
extern void mask_derive_subkey(const uint8_t secret[MASK_SECRET_SIZE],
							   const char *purpose,
							   uint8_t subkey[MASK_SUBKEY_SIZE]);

/* Deriving a key costs far more than making a mask, so keep the result. */
extern void mask_derive_key(const uint8_t secret[MASK_SECRET_SIZE],
							MaskKey *key);

/*
 * Always gives the same mask for the same inputs.  The ID must not be negative.
 */
extern void mask_id(const MaskKey *key, MaskScope scope, int64_t id,
					uint8_t mask[MASK_SIZE]);

/*
 * Gives the ID, or returns false if this key and scope did not make the mask.
 */
extern bool unmask_id(const MaskKey *key, MaskScope scope,
					  const uint8_t mask[MASK_SIZE], int64_t *id);

#endif
