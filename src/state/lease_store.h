/*
 * lease_store.h
 *	  Changes the lease in the state file, and the window along with it.
 */
#ifndef IDGEN_LEASE_STORE_H
#define IDGEN_LEASE_STORE_H

#include "core/errand.h"

/* errand_next() or errand_last(). */
typedef ErrandKind (*ErrandChooser)(const Situation *, const Record *);

/* Chooses an errand, and flushes all that must be on disk before its call. */
extern Errand lease_store_prepare(ErrandChooser choose);

extern void lease_store_conclude(const Errand *errand,
								 const Terms *terms_or_null);

/* Makes the next errands exchange the lease for another machine ID's. */
extern void lease_store_give_up(void);

#endif
