/*
 * record.h
 *	  A database's record: the sequences in the schema idgen_catalog, which say
 *	  how far each counter has got in this database, and who drew its last IDs.
 *
 * The state file does not reach a promoted standby, a dump or pg_upgrade, but a
 * sequence does.  So before a value leaves idgen, the database gets a horizon
 * above it.  That is in the WAL ahead of any commit that can hold the value,
 * and needs no flush of its own.  Whoever inherits the database starts above
 * it.
 *
 * Each transaction reads the horizon before its first value.  So nothing need
 * be told of a promotion, a restore or an update of the extension.  A counter
 * does this:
 *
 *		inherited = record_inherited(counter);
 *		if (inherited != 0)
 *			move above it, or decide not to;
 *		draw a value;
 *		record_cover(counter, value, ...);
 *
 * All of it needs a transaction and shared memory, and can wait for a lock, so
 * hold no LWLock.  A database whose extension has not been updated has no
 * record, and a standby only reads it.
 */
#ifndef IDGEN_SNOWFLAKE_RECORD_H
#define IDGEN_SNOWFLAKE_RECORD_H

#include "snowflake/machine_id.h"

/*
 * Here a time is Unix milliseconds above 16 low bits, as in a hybrid timestamp.
 * The Lamport clock's values stand as they are.
 */
#define RECORD_LOW_BITS 16

typedef enum Counter
{
	COUNTER_SNOWFLAKE,
	COUNTER_STAMP,
	COUNTER_HYBRID,
	COUNTER_LAMPORT,
	COUNTER_COUNT
} Counter;

/* What this transaction knows of a counter's horizon in the database. */
typedef struct KnownHorizon
{
	bool is_read;
	uint64 inherited; /* as record_inherited() gave it */
	uint64 untrusted; /* as record_untrusted() gives it */

	/* The values that need no further look at the sequence. */
	uint64 from;
	uint64 span;
} KnownHorizon;

extern KnownHorizon known_horizons[COUNTER_COUNT];

/* Gives the server's own horizon, which is above all its values. */
typedef uint64 (*OwnHorizon)(void);

extern void record_init(void);

/* The slow paths of record_inherited() and record_cover().  Call those. */
extern uint64 record_read_horizon(Counter counter);
extern void record_move_horizon(Counter counter, uint64 value, OwnHorizon own);

static inline uint64
record_value_of_ms(int64 unix_ms)
{
	return (uint64) Min(Max(unix_ms, 0), PG_INT64_MAX >> RECORD_LOW_BITS)
		   << RECORD_LOW_BITS;
}

static inline int64
record_value_to_ms(uint64 value)
{
	return (int64) (value >> RECORD_LOW_BITS);
}

/*
 * Returns the database's horizon if another server wrote it, or this one before
 * it last started, and it is trusted (see catalog.h).  Otherwise it returns 0.
 * The caller must have dealt with it before it calls record_cover(), which
 * overwrites it.
 */
static inline uint64
record_inherited(Counter counter)
{
	if (likely(known_horizons[counter].is_read))
		return known_horizons[counter].inherited;
	return record_read_horizon(counter);
}

/*
 * Returns the horizon if it is not trusted, and otherwise 0.  It must move the
 * server no further than an argument from an ordinary user could.
 */
static inline uint64
record_untrusted(Counter counter)
{
	(void) record_inherited(counter);
	return known_horizons[counter].untrusted;
}

/* Sees to it that the database's horizon is above a value just drawn. */
static inline void
record_cover(Counter counter, uint64 value, OwnHorizon own)
{
	const KnownHorizon *known = &known_horizons[counter];

	if (unlikely(value - known->from >= known->span))
		record_move_horizon(counter, value, own);
}

/* This value as a horizon of the database, for clock_history_follows(). */
extern InheritedHorizon record_describe(Counter counter, uint64 value);

/*
 * The day's rule for a counter that has no machine ID: should it start above
 * this value, if it is now at "own"?  It reads the state file.
 */
extern bool record_should_follow(Counter counter, uint64 value, uint64 own);

/*
 * Reads the horizon afresh, trusted or not, and tells whether it has the tag
 * that this server has used since its start.  Returns 0 if there is none.
 */
extern uint64 record_peek(Counter counter, bool *has_our_tag);

/* Has any server drawn a value of the counter in this database? */
extern bool record_has_horizon(Counter counter);

/* What a choice of machine ID needs of the record: see ServerFacts. */
extern void record_read(DatabaseRecord *record, DatabaseRecord *untrusted);

/* Notes who draws IDs here now.  Pass NO_MACHINE_ID for a leased one. */
extern void record_set_holder(const Holder *self, int32 machine_id);

#endif
