/*
 * lease_book.h
 *	  idgen_leases as a coordinator keeps it.
 */
#ifndef IDGEN_LEASE_BOOK_H
#define IDGEN_LEASE_BOOK_H

#include "core/grant.h"

/*
 * Stores a grant in the caller's transaction, which will commit durably.  A
 * clock of 0 in the petition stands for the coordinator's.  Also gives the book
 * that the ruling was made on.
 */
extern Ruling lease_book_rule(Judge judge, Petition *petition, Book *book);

/* Keeps new leases back for so long from now.  Returns the end. */
extern int64 lease_book_hold(int64 duration_ms);

#endif
