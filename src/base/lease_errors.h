/*
 * lease_errors.h
 *	  The errors of a server that has no lease, and of a coordinator that grants
 *	  none.
 */
#ifndef IDGEN_LEASE_ERRORS_H
#define IDGEN_LEASE_ERRORS_H

#include "core/grant.h"
#include "core/rule.h"

/* Why the keeper's round failed.  Small, because it is in shared memory. */
typedef struct LeaseFailure
{
	int sqlstate; /* 0 if it did not */
	char message[508];
} LeaseFailure;

/* An SQLSTATE of 0 stands for a coordinator that could not be reached. */
extern LeaseFailure lease_failure(int sqlstate, const char *message);
extern const char *lease_failure_hint(const LeaseFailure *failure);

/* The SQLSTATE that tells a caller whether to try again. */
extern int lease_failure_class(const LeaseFailure *failure);

extern void raise_no_lease(const Generator *ended_or_null,
						   const LeaseFailure *failure);
extern void raise_no_keeper(bool has_slot);
extern void raise_left_without_machine_id(void);

extern void raise_if_ruling_refused(const Book *book, const Petition *petition,
									const Ruling *ruling);

#endif
