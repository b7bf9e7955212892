/*
 * alphabet.h
 *	  Picks characters of an alphabet at random, by index.  The caller brings
 *	  the random bytes.
 *
 * Pure C.
 */
#ifndef IDGEN_FORMATS_ALPHABET_H
#define IDGEN_FORMATS_ALPHABET_H

#include <stddef.h>
#include <stdint.h>

#define ALPHABET_MIN_SIZE 2
#define ALPHABET_MAX_SIZE 256

typedef void (*RandomSource)(void *buffer, size_t length);

/* Fills "indexes" with numbers below alphabet_size, all equally likely. */
extern void alphabet_pick(unsigned alphabet_size, RandomSource fill,
						  uint8_t *indexes, size_t count);

#endif
