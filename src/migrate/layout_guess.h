/*
 * layout_guess.h
 *	  Guesses which layout another generator used, from one of its IDs.
 *
 * Pure C.
 */
#ifndef IDGEN_MIGRATE_LAYOUT_GUESS_H
#define IDGEN_MIGRATE_LAYOUT_GUESS_H

#include "snowflake/layout_text.h"

#define MAX_GUESSES 16

typedef struct Clues
{
	int64_t id;
	int64_t now_ms;
	const int64_t *row_times_ms; /* one of which may be when the ID was made */
	int row_time_count;
} Clues;

typedef struct Guess
{
	char layout[LAYOUT_TEXT_SIZE];
	int64_t made_ms; /* the ID's time in that layout */
} Guess;

/* Is the ID's time in this layout that of its row? */
extern bool layout_fits_row(const Layout *layout, const Clues *clues);

/*
 * Finds layouts whose next ID is greater, the likeliest first, and returns how
 * many.  One that fits the row is the only one.
 */
extern int layout_guess(const Clues *clues, Guess guesses[MAX_GUESSES]);

#endif
