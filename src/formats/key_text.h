/*
 * key_text.h
 *	  The contents of idgen.key_file: one key a line, in hex.
 *
 * Pure C.
 */
#ifndef IDGEN_FORMATS_KEY_TEXT_H
#define IDGEN_FORMATS_KEY_TEXT_H

#include "formats/mask.h"

#define KEY_DIGITS 64

/* Each one adds to the time, and to the luck, of a made-up mask. */
#define MAX_KEYS 64

typedef struct KeyRing
{
	int count;
	MaskKey keys[MAX_KEYS]; /* the first one masks */
} KeyRing;

typedef enum KeyProblem
{
	KEY_NOT_HEX,
	KEY_WRONG_LENGTH,
	KEY_ONE_TOO_MANY
} KeyProblem;

/* It goes into messages, so it holds none of the text. */
typedef struct KeyError
{
	KeyProblem problem;
	int line;
	int digits; /* at the start of the key */
} KeyError;

/* Changes the text.  The ring can come out empty, and does after an error. */
extern bool keys_parse(char *text, size_t size, KeyRing *ring, KeyError *error);

#endif
