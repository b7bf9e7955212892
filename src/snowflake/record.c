/*
 * record.c
 *	  The only code that touches the record's sequences, whose values
 *	  docs/reference.md describes.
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
#include "common/hashfn.h"
#include "common/pg_prng.h"

#include "snowflake/catalog.h"
#include "snowflake/record.h"
#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"
#include "util/clock.h"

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

/* Gives 0 in place of a value that is not trusted. */
static uint64
trusted(CatalogValue found)
{
	return found.value > 0 && (found.is_sealed || catalog_is_trusted())
			   ? (uint64) found.value
			   : 0;
}

static uint64
read_trusted(const char *name)
{
	return trusted(catalog_read(name));
}

/* Returns whether that has changed anything. */
static bool
write_value(const char *name, uint64 value)
{
	Relation sequence = catalog_open_sequence(name, AccessShareLock);
	CatalogValue old;
	bool has_changed;

	if (sequence == NULL)
		return false;
	old = catalog_get(sequence);
	has_changed =
		(old.value != (int64) value || !old.is_sealed) &&
		catalog_swap(sequence, old.value, (CatalogValue){(int64) value, true});
	relation_close(sequence, AccessShareLock);
	return has_changed;
}

static bool
is_ours(CatalogValue stored)
{
	uint32 tag = pg_atomic_read_u32(&idgen_shared->record_tag);

	return tag != 0 && ((uint64) stored.value & TAG_MASK) == tag;
}

static uint64
without_tag(CatalogValue stored)
{
	return (uint64) Max(stored.value, 0) & ~TAG_MASK;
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
	CatalogValue stored;
	uint64 horizon;

	if (RecoveryInProgress())
	{
		know_covered(counter, 0, PG_UINT64_MAX);
		return 0;
	}

	stored = catalog_read(counters[counter].sequence);
	horizon = without_tag(stored);
	if (is_ours(stored))
		know_covered(counter, horizon - Min(horizon, counters[counter].lead),
					 horizon);
	else if (trusted(stored) != 0)
		known_horizons[counter] =
			(KnownHorizon){.is_read = true, .inherited = horizon};
	else
		known_horizons[counter] =
			(KnownHorizon){.is_read = true, .untrusted = horizon};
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
		const KnownHorizon *known = &known_horizons[counter];
		CatalogValue stored = catalog_get(sequence);
		uint64 horizon = without_tag(stored);
		uint64 wanted = round_up(Max(own(), value + 1));
		uint64 tagged;

		if (is_ours(stored))
		{
			if (horizon > value &&
				horizon - Min(horizon, wanted) <= counters[counter].lead)
				return horizon;
		}
		else if (horizon > wanted && horizon != known->inherited &&
				 horizon != known->untrusted)
		{
			/*
			 * A restore has written it since we read it.  The next transaction
			 * will inherit it.
			 */
			return horizon;
		}

		tagged = wanted | own_tag((uint64) stored.value);
		if (catalog_swap(sequence, stored.value,
						 (CatalogValue){(int64) tagged, true}))
			return wanted;
		CHECK_FOR_INTERRUPTS();
	}
}

void
record_move_horizon(Counter counter, uint64 value, OwnHorizon own)
{
	Relation sequence = NULL;

	if (value < LAST_HORIZON && !RecoveryInProgress())
		sequence =
			catalog_open_sequence(counters[counter].sequence, AccessShareLock);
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
		.created_ms = (int64) read_trusted("created_at"),
		.is_own = (stored & TAG_MASK & ~(uint64) TAG_DRAWN_MASK) ==
				  identity_in_tag()};
}

InheritedHorizon
record_describe(Counter counter, uint64 value)
{
	InheritedHorizon horizon =
		as_inherited(read_trusted(counters[counter].sequence));

	horizon.until_ms = record_value_to_ms(value);
	return horizon;
}

bool
record_should_follow(Counter counter, uint64 value, uint64 own)
{
	ClockHistory history = state_file_peek(&(Layout){0}).clock;
	InheritedHorizon horizon = record_describe(counter, value);

	/* No operator gives up the order of stamps. */
	if (counter == COUNTER_STAMP)
		history.given_up_ms = 0;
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

uint64
record_peek(Counter counter, bool *has_our_tag)
{
	CatalogValue stored = catalog_read(counters[counter].sequence);

	*has_our_tag = is_ours(stored);
	return without_tag(stored);
}

bool
record_has_horizon(Counter counter)
{
	return catalog_read(counters[counter].sequence).value != 0;
}

static DatabaseRecord
record_of_holder(uint64 holder)
{
	return (DatabaseRecord){.holder_digest = (uint32) holder,
							.machine_id = (int32) (holder >> 32)};
}

void
record_read(DatabaseRecord *record, DatabaseRecord *untrusted)
{
	CatalogValue horizon = catalog_read(counters[COUNTER_SNOWFLAKE].sequence);
	CatalogValue holder = catalog_read("last_holder");

	*record = record_of_holder(trusted(holder));
	if (!is_ours(horizon))
	{
		uint64 timeline = read_trusted("last_timeline");
		uint64 own = own_timeline();

		record->horizon = as_inherited(trusted(horizon));
		record->is_from_earlier_timeline =
			timeline >> TIMELINE_BITS == own >> TIMELINE_BITS && timeline < own;
	}

	*untrusted = (DatabaseRecord){0};
	if ((int64) trusted(holder) != holder.value ||
		(int64) trusted(horizon) != horizon.value)
	{
		*untrusted = record_of_holder((uint64) Max(holder.value, 0));
		untrusted->horizon.until_ms = record_value_to_ms(without_tag(horizon));
	}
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
 * so it goes by the session's settings.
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
	{
		/*
		 * This fails if the server has yet to be restarted.  The update would
		 * stop the sessions that still have the old library.
		 */
		shared_attach();
		copy_horizons_from_state_file();
	}
	PG_RETURN_VOID();
}
