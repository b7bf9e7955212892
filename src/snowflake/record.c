/*
 * record.c
 *	  The only code that touches the sequences in idgen_catalog, whose values
 *	  docs/formats.md describes.
 *
 * A horizon is always somewhat ahead of the last value.  A server that took its
 * own horizons for inherited ones would chase them into the future.  So the low
 * bits of each carry a tag.  Half of it is from the server's identity, and half
 * is drawn once after each start.
 */
#include "postgres.h"

#include "compat.h"

#include "access/relation.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "common/hashfn.h"
#include "common/pg_prng.h"
#include "utils/lsyscache.h"

#include "snowflake/record.h"
#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"
#include "util/clock.h"
#include "util/sequence_page.h"

#define TAG_MASK	   ((UINT64CONST(1) << RECORD_LOW_BITS) - 1)
#define TAG_DRAWN_MASK 0xff
#define LAST_HORIZON   ((uint64) PG_INT64_MAX & ~TAG_MASK)

/* The timeline has 31 bits, below a hash of the system identifier. */
#define TIMELINE_BITS 31

#define TIME_LEAD ((uint64) (2 * HORIZON_DISTANCE_MS) << RECORD_LOW_BITS)

static const struct
{
	const char *sequence;
	uint64 lead; /* a horizon is seldom further above the last value */
} counters[COUNTER_COUNT] = {
	[COUNTER_SNOWFLAKE] = {"snowflake_horizon", TIME_LEAD},
	[COUNTER_STAMP] = {"uuid_horizon", TIME_LEAD},
	[COUNTER_HYBRID] = {"hybrid_horizon", TIME_LEAD},
	[COUNTER_LAMPORT] = {"lamport_horizon", LAST_HORIZON}};

KnownHorizon known_horizons[COUNTER_COUNT];

static void
on_transaction_event(XactEvent event, void *arg)
{
	memset(known_horizons, 0, sizeof(known_horizons));
}

void
record_init(void)
{
	RegisterXactCallback(on_transaction_event, NULL);
}

/*
 * Returns NULL if there is no such sequence.  Until the extension is updated,
 * anyone could make a schema of this name, so it counts only if it is ours.
 */
static Relation
open_sequence(const char *name)
{
	static Oid our_schema = InvalidOid;
	Oid schema = get_namespace_oid("idgen_catalog", true);
	Oid oid = get_relname_relid(name, schema);
	Relation sequence;

	if (!OidIsValid(oid))
		return NULL;
	if (schema != our_schema)
	{
		Oid extension = getExtensionOfObject(NamespaceRelationId, schema);

		if (!OidIsValid(extension) ||
			extension != get_extension_oid("idgen", true))
			return NULL;
		our_schema = schema;
	}

	sequence = try_relation_open(oid, AccessShareLock);
	if (sequence != NULL && sequence->rd_rel->relkind != RELKIND_SEQUENCE)
	{
		relation_close(sequence, AccessShareLock);
		return NULL;
	}
	return sequence;
}

/* Gives 0 if there is no such sequence. */
static uint64
read_value(const char *name)
{
	Relation sequence = open_sequence(name);
	int64 value;

	if (sequence == NULL)
		return 0;
	value = sequence_read(sequence, NULL).last_value;
	relation_close(sequence, AccessShareLock);
	return (uint64) Max(value, 0);
}

/* Returns whether that has changed anything. */
static bool
write_value(const char *name, uint64 value)
{
	Relation sequence = open_sequence(name);
	int64 old;
	bool has_changed;

	if (sequence == NULL)
		return false;
	old = sequence_read(sequence, NULL).last_value;
	has_changed =
		old != (int64) value && sequence_swap(sequence, old, (int64) value);
	relation_close(sequence, AccessShareLock);
	return has_changed;
}

static bool
is_ours(uint64 stored)
{
	uint32 tag = pg_atomic_read_u32(&idgen_shared->record_tag);

	return tag != 0 && (stored & TAG_MASK) == tag;
}

static uint32
identity_in_tag(void)
{
	return (uint32) (identity_of_server().server & TAG_MASK &
					 ~(uint64) TAG_DRAWN_MASK);
}

/*
 * The tag is drawn when it is first needed, so that it can differ from the one
 * that it replaces.  That is the previous server's, in every database.
 */
static uint64
own_tag(uint64 replaced)
{
	uint32 tag = pg_atomic_read_u32(&idgen_shared->record_tag);

	while (tag == 0)
	{
		uint32 drawn = identity_in_tag() |
					   (uint32) pg_prng_uint64_range(&pg_global_prng_state, 1,
													 TAG_DRAWN_MASK);

		if (drawn != (replaced & TAG_MASK) &&
			pg_atomic_compare_exchange_u32(&idgen_shared->record_tag, &tag,
										   drawn))
			tag = drawn;
	}
	return tag;
}

static uint64
round_up(uint64 horizon)
{
	return horizon < LAST_HORIZON ? (horizon + TAG_MASK) & ~TAG_MASK
								  : LAST_HORIZON;
}

/*
 * The range has a lower end so that a counter which has returned to the clock
 * brings the database's horizon back with it.
 */
static void
know_covered(Counter counter, uint64 from, uint64 until)
{
	known_horizons[counter] =
		(KnownHorizon){.is_read = true, .from = from, .span = until - from};
}

uint64
record_read_horizon(Counter counter)
{
	uint64 stored;
	uint64 horizon;

	if (RecoveryInProgress())
	{
		know_covered(counter, 0, PG_UINT64_MAX);
		return 0;
	}

	stored = read_value(counters[counter].sequence);
	horizon = stored & ~TAG_MASK;
	if (is_ours(stored))
		know_covered(counter, horizon - Min(horizon, counters[counter].lead),
					 horizon);
	else
		known_horizons[counter] =
			(KnownHorizon){.is_read = true, .inherited = horizon};
	return known_horizons[counter].inherited;
}

/*
 * Returns the sequence's horizon, once that is above the value.
 *
 * The server's own horizon is asked for after the sequence is read, and the
 * swap fails if that has changed since.  So no race can move the sequence back.
 * It comes down only when the counter itself has.
 */
static uint64
move_horizon(Relation sequence, Counter counter, uint64 value, OwnHorizon own)
{
	for (;;)
	{
		int64 stored = sequence_read(sequence, NULL).last_value;
		uint64 horizon = (uint64) Max(stored, 0) & ~TAG_MASK;
		uint64 wanted = round_up(Max(own(), value + 1));

		if (is_ours((uint64) stored))
		{
			if (horizon > value &&
				horizon - Min(horizon, wanted) <= counters[counter].lead)
				return horizon;
		}
		else if (horizon > wanted &&
				 horizon != known_horizons[counter].inherited)
		{
			/* A restore has written it since we read it.  The next transaction
			 * will inherit it. */
			return horizon;
		}

		if (sequence_swap(sequence, stored,
						  (int64) (wanted | own_tag((uint64) stored))))
			return wanted;
		CHECK_FOR_INTERRUPTS();
	}
}

void
record_move_horizon(Counter counter, uint64 value, OwnHorizon own)
{
	Relation sequence = NULL;

	if (value < LAST_HORIZON && !RecoveryInProgress())
		sequence = open_sequence(counters[counter].sequence);
	if (sequence == NULL)
	{
		know_covered(counter, 0, PG_UINT64_MAX);
		return;
	}
	know_covered(counter, value, move_horizon(sequence, counter, value, own));
	relation_close(sequence, AccessShareLock);
}

static InheritedHorizon
as_inherited(uint64 stored)
{
	return (InheritedHorizon){
		.until_ms = record_value_to_ms(stored),
		.created_ms = (int64) read_value("created_at"),
		.is_own = (stored & TAG_MASK & ~(uint64) TAG_DRAWN_MASK) ==
				  identity_in_tag()};
}

bool
record_should_follow(Counter counter, uint64 value, uint64 own)
{
	ClockHistory history = state_file_peek(&(Layout){0}).clock;
	InheritedHorizon horizon =
		as_inherited(read_value(counters[counter].sequence));

	/* No operator gives up the order of stamps. */
	if (counter == COUNTER_STAMP)
		history.given_up_ms = 0;
	horizon.until_ms = record_value_to_ms(value);
	return clock_history_follows(&history, horizon, record_value_to_ms(own),
								 clock_wall_ms());
}

/* A standby counts as promoted, for the sake of the dry run. */
static uint64
own_timeline(void)
{
	uint64 system = GetSystemIdentifier();
	uint64 last = (UINT64CONST(1) << TIMELINE_BITS) - 1;

	return (uint64) murmurhash32((uint32) (system ^ system >> 32))
			   << TIMELINE_BITS |
		   (RecoveryInProgress() ? last : GetWALInsertionTimeLine() & last);
}

/* Each new session comes here, and usually needs only two of the sequences. */
DatabaseRecord
record_read(void)
{
	uint64 horizon = read_value(counters[COUNTER_SNOWFLAKE].sequence);
	uint64 holder = read_value("last_holder");
	DatabaseRecord record = {.holder_digest = (uint32) holder,
							 .machine_id = (int32) (holder >> 32)};

	if (!is_ours(horizon))
	{
		uint64 timeline = read_value("last_timeline");
		uint64 own = own_timeline();

		record.horizon = as_inherited(horizon);
		record.is_from_earlier_timeline =
			timeline >> TIMELINE_BITS == own >> TIMELINE_BITS && timeline < own;
	}
	return record;
}

void
record_set_holder(const Holder *self, int32 machine_id)
{
	uint64 holder = machine_id != NO_MACHINE_ID
						? (uint64) machine_id << 32 | holder_digest(self)
						: 0;

	if (!RecoveryInProgress() && write_value("last_holder", holder))
		(void) write_value("last_timeline", own_timeline());
}

/*
 * These get no tag, so they count as inherited.  The file has no horizon for
 * stamps, so they get the latest of the clock and the other two times.
 */
static void
copy_horizons_from_state_file(void)
{
	StateFile file = state_file_peek(&(Layout){0});
	int64 position_ms = state_file_position_ms(&file);
	uint64 hybrid = file.clock_horizons[LOGICAL_HYBRID];
	const uint64 horizons[COUNTER_COUNT] = {
		[COUNTER_SNOWFLAKE] = record_value_of_ms(position_ms),
		[COUNTER_STAMP] = Max(
			record_value_of_ms(Max(position_ms, clock_wall_ms() + 1)), hybrid),
		[COUNTER_HYBRID] = hybrid,
		[COUNTER_LAMPORT] = file.clock_horizons[LOGICAL_LAMPORT]};

	for (int i = 0; i < COUNTER_COUNT; i++)
		(void) write_value(counters[i].sequence, round_up(horizons[i]));
}

/*
 * The extension's scripts call this once they have made the sequences.  The
 * argument tells whether the database may have values already.
 *
 * A pin goes on record at once, so that a standby knows of it even if no ID is
 * ever drawn in this database.  None of this may fail for want of a machine ID,
 * so it goes by the session's settings, and leaves shared memory alone.
 */
SQL_FUNCTION(idgen_begin_record);
Datum
idgen_begin_record(PG_FUNCTION_ARGS)
{
	ServerSettings settings = settings_read().values;
	Holder self = identity_without_hardware();

	(void) write_value("created_at", (uint64) Max(clock_wall_ms(), 0));
	if (settings.coordinator_hash == 0)
		record_set_holder(&self, settings.machine_id);
	if (PG_GETARG_BOOL(0))
		copy_horizons_from_state_file();
	PG_RETURN_VOID();
}
