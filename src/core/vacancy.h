/*
 * vacancy.h
 *	  Which machine IDs a coordinator can lease, and which it should.
 */
#ifndef IDGEN_CORE_VACANCY_H
#define IDGEN_CORE_VACANCY_H

#include "grant.h"

/* What a book says of one machine ID. */
typedef struct Standing
{
	int32_t machine_id;
	const LeaseRow *lease;	  /* the one that ends last, or NULL */
	const LeaseRow *embedded; /* of a server that needs no lease, or NULL */
	int64_t floor_ms;		  /* the end of all known use, or 0 */
} Standing;

extern Standing standing_of(const Book *book, int32_t machine_id,
							const Holder *self, Kinship tolerated);

/* Is it unheld, and would a new lease on it begin before it ends? */
extern bool standing_is_vacant(const Standing *standing, const Book *book,
							   const Petition *petition);

/* Gives NO_MACHINE_ID if none is vacant. */
extern Standing vacancy_pick(const Book *book, const Petition *petition,
							 const Holder *self);

#endif
