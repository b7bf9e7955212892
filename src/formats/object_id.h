/*
 * object_id.h
 *	  MongoDB's ObjectID: 4 bytes of Unix seconds, 5 that a process draws at
 *	  random, and a counter of 3 that starts anywhere.
 *
 * Pure C.
 */
#ifndef IDGEN_FORMATS_OBJECT_ID_H
#define IDGEN_FORMATS_OBJECT_ID_H

#include "formats/alphabet.h"
#include "util/scanner.h"

#define OBJECT_ID_LENGTH 24

/* Starts as zero. */
typedef struct ObjectIdSeries
{
	uint64_t process;
	uint32_t counter;
	uint32_t left; /* before the counter comes round */
} ObjectIdSeries;

/* Writes no terminator. */
extern void object_id_next(ObjectIdSeries *series, int64_t unix_s,
						   RandomSource fill, char text[OBJECT_ID_LENGTH]);

/* Also reads ObjectId("..."), as MongoDB's shell prints it. */
extern bool object_id_read_time(Scanner text, int64_t *unix_s);

#endif
