/*
 * state_format.h
 *	  The state record: all that a server must remember across a crash, and
 *	  its bytes in the state file.
 *
 * A lease bounds the time inside IDs: it covers the ticks that start from
 * from_ms and before until_ms.  So no two clocks need to agree.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_STATE_FORMAT_H
#define IDGEN_SNOWFLAKE_STATE_FORMAT_H

#include <string.h>

#include "snowflake/claims.h"

/* No ceiling is higher, so all values fit a bigint. */
#define LOGICAL_END ((uint64_t) INT64_MAX)

typedef enum LogicalClock
{
	LOGICAL_HYBRID,
	LOGICAL_LAMPORT,
	LOGICAL_CLOCK_COUNT
} LogicalClock;

#define LEASE_MIN_TTL_MS 1000
#define LEASE_MAX_TTL_MS 86400000 /* a day */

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

#define STATE_FILE_FORMAT 1

/* A machine ID that was used with this state file. */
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

	/* The end of the IDs under earlier machine IDs, to keep the order. */
	int64_t order_floor_ms;

	/* The clock when the horizon last moved, to notice a step back. */
	int64_t moved_at_ms;

	/* All values of each logical clock lie below these. */
	uint64_t clock_horizons[LOGICAL_CLOCK_COUNT];

	Horizon *horizons;
	int horizon_count;
	Claims claims; /* our own and all that any database has shown us */
	Layout *retired_layouts;
	int retired_layout_count;

	Lease lease;
} StateFile;

typedef enum DecodeResult
{
	DECODE_OK,
	DECODE_DAMAGED,
	DECODE_TOO_NEW
} DecodeResult;

/* The record of a server that has no state file. */
extern StateFile state_file_blank(const Layout *layout);

/* Returns NULL if the machine ID was never used with this file. */
extern Horizon *state_file_horizon(const StateFile *file, int32_t machine_id);
extern Horizon *state_file_add_horizon(StateFile *file, int32_t machine_id,
									   Allocator allocate);

/* Is this the server that the current machine ID was taken for? */
extern bool state_file_belongs_to(const StateFile *file, const Holder *self);

extern size_t state_file_size(const StateFile *file);
extern void state_file_encode(const StateFile *file, uint8_t *bytes);
extern DecodeResult state_file_decode(const uint8_t *bytes, size_t size,
									  StateFile *file, Allocator allocate);

#endif
