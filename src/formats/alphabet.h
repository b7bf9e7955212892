/*
 * alphabet.h
 *	  Picks places in an alphabet, each as often as any other.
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

/* Fills "places" with numbers below alphabet_size. */
extern void alphabet_pick(unsigned alphabet_size, RandomSource fill,
						  uint8_t *places, size_t count);

#endif
