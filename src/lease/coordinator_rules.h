/*
 * coordinator_rules.h
 *	  The coordinator's rulings on calls to acquire, renew and release a lease.
 *
 * Pure C.
 */
#ifndef IDGEN_LEASE_COORDINATOR_RULES_H
#define IDGEN_LEASE_COORDINATOR_RULES_H

#include "snowflake/state_format.h"

/* A clock that is further off could keep a machine ID from others for long. */
#define MAX_CLOCK_SKEW_MS 3600000

/* Past so many rows, old machine IDs are leased again before new ones. */
#define LEASE_ROWS_KEPT 1024

/* A coordinator's table, and what else its rulings depend on. */
typedef struct Book
{
	ClaimRows rows;
	ClaimRow hold; /* all zero if there is none */

	uint64_t coordinator_id;
	int64_t now_ms;
	int64_t opened_ms; /* when this grantor was first called */

	/* The coordinator's, which knows the layouts that it has retired. */
	const StateFile *file;

	uint32_t random;
	Allocator allocate;
} Book;

/* One call.  Tokens are hashed. */
typedef struct Petition
{
	Token token;
	int64_t clock_ms; /* the holder's */
	int64_t ttl_ms;	  /* a renewal may give 0 for the same as before */

	/* To acquire.  The region and machine ID must fit the layout. */
	const char *name;
	const char *label;
	Layout layout;
	int32_t region;
	int32_t machine_id; /* or NO_MACHINE_ID */
	bool holder_chose_token;
	int64_t held_until_ms; /* or 0, unless the holder reclaims machine_id */
	const int32_t *avoid;
	int avoid_count;

	/* To renew. */
	Token next_token; /* or none */
	bool forever;

	int64_t last_id; /* to release; negative if unknown */
} Petition;

typedef enum Finding
{
	FINDING_GRANTED,
	FINDING_CLOCK_OFF,
	FINDING_OTHER_LAYOUT,
	FINDING_UNKNOWN_TOKEN,
	FINDING_ON_HOLD,
	FINDING_HELD,
	FINDING_NONE_FREE
} Finding;

typedef struct Ruling
{
	Finding finding;

	/*
	 * If granted, this replaces all leases on its machine ID.  For
	 * FINDING_HELD and FINDING_OTHER_LAYOUT, it is what stands in the way.
	 */
	ClaimRow row;

	bool is_free_pick;	 /* another machine ID would do as well */
	bool settles_layout; /* it is the first lease under its layout */

	/* If that is later than the book's hold, write it with a grant. */
	int64_t hold_until_ms;
} Ruling;

/* A grant is sound if no other rules on its machine ID until it is stored. */
extern Ruling grant_acquire(const Book *book, const Petition *petition);
extern Ruling grant_renew(const Book *book, const Petition *petition);
extern Ruling grant_release(const Book *book, const Petition *petition);

/* One of those three. */
typedef Ruling (*Judge)(const Book *book, const Petition *petition);

/* The row that keeps new leases back until this time. */
extern ClaimRow grant_hold(const Book *book, const Layout *layout,
						   int64_t until_ms);

/* What a book says of one machine ID. */
typedef struct Standing
{
	int32_t machine_id;
	const ClaimRow *lease;	  /* the one that ends last, or NULL */
	const ClaimRow *embedded; /* of a server that needs no lease, or NULL */
	int64_t floor_ms;		  /* the end of all known use, or 0 */
} Standing;

extern Standing standing_of(const Book *book, int32_t machine_id,
							const Holder *self, HolderMatch tolerated);

/* Is it unheld, and would a new lease on it begin before it ends? */
extern bool standing_is_vacant(const Standing *standing, const Book *book,
							   const Petition *petition);

/* Gives NO_MACHINE_ID if none is vacant. */
extern Standing vacancy_pick(const Book *book, const Petition *petition,
							 const Holder *self);

#endif
