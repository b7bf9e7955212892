/*
 * state_format.h
 *	  The contents of the state file: all that a server must remember across a
 *	  crash.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_STATE_FORMAT_H
#define IDGEN_SNOWFLAKE_STATE_FORMAT_H

#include <string.h>

#include "snowflake/claims.h"
#include "snowflake/clock_history.h"

/* No logical clock's horizon is higher, so all their values fit a bigint. */
#define LOGICAL_END ((uint64_t) INT64_MAX)

typedef enum LogicalClock
{
	LOGICAL_HYBRID,
	LOGICAL_LAMPORT,
	LOGICAL_CLOCK_COUNT
} LogicalClock;

#define TOKEN_SIZE 16

/* The secret that proves a lease.  All zero for none. */
typedef struct Token
{
	uint8_t bytes[TOKEN_SIZE];
} Token;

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

#define LEASE_MIN_TTL_MS 1000
#define LEASE_MAX_TTL_MS 86400000 /* a day */

/*
 * A coordinator's lease, as its holder remembers it.  It is all zero on a
 * server that has never had a coordinator.
 *
 * A lease limits the time inside IDs, and not the time at which they are
 * issued: it covers the ticks that start from from_ms and before until_ms.  So
 * two leases cannot give the same ID, whatever their holders' clocks say.
 */
typedef struct Lease
{
	uint64_t boot; /* whose it is: see holder_boot() */
	Holder holder;

	/* This stays when the lease ends, to show that the server is in a fleet. */
	int32_t machine_id; /* NO_MACHINE_ID until the first reply */
	Layout layout;
	int64_t from_ms;
	int64_t until_ms; /* FOREVER_MS if it has left the fleet, and kept this */

	Token token;	  /* none if the coordinator no longer knows it */
	Token next_token; /* sent and not yet confirmed, or none */
	bool given_up;	  /* to be exchanged for another machine ID */
} Lease;

#define STATE_FILE_FORMAT 2

/* How far one machine ID has been used with this state file. */
typedef struct Horizon
{
	int32_t machine_id;
	Holder holder;	  /* who used it last */
	int64_t until_ms; /* all its IDs lie before this; 0 if there are none */
} Horizon;

typedef struct StateFile
{
	Layout layout;
	int32_t machine_id; /* the current one, or NO_MACHINE_ID */

	/* For idgen_status: the one before that, and when it changed or 0. */
	int32_t previous_machine_id;
	int64_t changed_at_ms;

	/*
	 * The end of the IDs under earlier machine IDs.  New IDs start above it,
	 * which is needed only to keep them ascending.
	 */
	int64_t order_floor_ms;

	/* The clock when the horizon last moved, to notice a step back. */
	int64_t moved_at_ms;

	ClockHistory clock;

	/* All values of each logical clock lie below these. */
	uint64_t clock_horizons[LOGICAL_CLOCK_COUNT];

	Horizon *horizons;
	int horizon_count;
	Claims claims; /* our own and all that any database has shown us */
	Layout *retired_layouts;
	int retired_layout_count;

	Lease lease;

	/* These two tell how it was read, and are not written. */
	int format;			   /* 0 for a blank */
	bool replaces_damaged; /* a blank in place of a damaged file */
} StateFile;

typedef enum DecodeResult
{
	DECODE_OK,
	DECODE_DAMAGED,
	DECODE_TOO_NEW
} DecodeResult;

/* Stands in for a state file that does not exist. */
extern StateFile state_file_blank(const Layout *layout);

/* Returns NULL if the machine ID was never used with this file. */
extern Horizon *state_file_horizon(const StateFile *file, int32_t machine_id);

/* Adds one at the end.  Pointers to the others become stale. */
extern Horizon *state_file_add_horizon(StateFile *file, int32_t machine_id,
									   Allocator allocate);

/* The end of all use of a machine ID that the file knows of, or 0. */
extern int64_t state_file_used_until_ms(const StateFile *file,
										int32_t machine_id);

/* Where the server's IDs have got to, under whatever machine ID, or 0. */
extern int64_t state_file_position_ms(const StateFile *file);

/* Is this server the holder of the file's current machine ID? */
extern bool state_file_belongs_to(const StateFile *file, const Holder *self);

/* The second fills as many bytes as the first returns. */
extern size_t state_file_size(const StateFile *file);
extern void state_file_encode(const StateFile *file, uint8_t *bytes);

/* Takes any bytes.  Leaves "file" alone unless the result is DECODE_OK. */
extern DecodeResult state_file_decode(const uint8_t *bytes, size_t size,
									  StateFile *file, Allocator allocate);

#endif
