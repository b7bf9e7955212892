/*
 * lease.h
 *	  A coordinator's lease, as its holder remembers it.
 *
 * A lease bounds the time inside IDs: it covers the ticks that start from
 * from_ms and before until_ms.  So no two clocks need to agree.
 */
#ifndef IDGEN_CORE_LEASE_H
#define IDGEN_CORE_LEASE_H

#include <string.h>

#include "holder.h"
#include "layout.h"

#define LEASE_MIN_TTL_MS 1000
#define LEASE_MAX_TTL_MS 86400000 /* a day */

#define TOKEN_SIZE 16

/* The secret that proves a lease, or its hash.  All zero for none. */
typedef struct Token
{
	uint8_t bytes[TOKEN_SIZE];
} Token;

/* All zero on a server that has never turned to a coordinator. */
typedef struct Lease
{
	uint64_t boot; /* whose it is: see holder_boot() */
	Holder holder;

	/* Outlives the lease, to show that the server belongs to a fleet. */
	int32_t machine_id; /* NO_MACHINE_ID until the first answer */
	Layout layout;
	int64_t from_ms;
	int64_t until_ms; /* FOREVER_MS once the server has left with it */

	Token token;	  /* none if the coordinator no longer knows it */
	Token next_token; /* sent and not yet confirmed, or none */
	bool given_up;	  /* to be exchanged for another machine ID */
} Lease;

static inline bool
token_equal(const Token *a, const Token *b)
{
	return memcmp(a, b, sizeof(Token)) == 0;
}

static inline bool
token_is_set(const Token *token)
{
	return !token_equal(token, &(Token){{0}});
}

#endif
