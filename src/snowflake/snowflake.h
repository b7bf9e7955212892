/*
 * snowflake.h
 *	  What the other subjects use of Snowflakes: issuing them, their layouts in
 *	  SQL, and the hooks for leases.
 */
#ifndef IDGEN_SNOWFLAKE_SNOWFLAKE_H
#define IDGEN_SNOWFLAKE_SNOWFLAKE_H

#include "fmgr.h"

#include "snowflake/generator.h"
#include "snowflake/layout_text.h"
#include "snowflake/settings.h"

/*
 * Issues an ID that this server has never issued, or raises an error.  It may
 * wait for the clock, a flush or a lease, and may add a row to idgen_leases, so
 * the caller must be in a transaction and hold no LWLock.
 */
extern int64 issue_id(void);

/* A request for one ID, at the time that the clock reads now. */
extern IdRequest id_request_now(const ServerSettings *settings);

/*
 * This server as a holder.  A standby's identity matches no claim, just as it
 * will once the standby is promoted.
 */
extern Holder identity_of_server(void);

/* The same without the network hardware address, as 0.1.0 recorded it. */
extern Holder identity_without_hardware(void);

/* Names this data directory under the running kernel: see holder_boot(). */
extern uint64 identity_of_boot(const Holder *self);

/*
 * The layout for reading IDs when the caller gives none.  Raises an error if
 * this database's IDs were made under another.  It claims and writes nothing,
 * so it works on a standby and without a machine ID.
 */
extern const Layout *server_layout(void);

static inline Datum
layout_to_datum(const Layout *layout)
{
	uint8 *bytes = palloc(LAYOUT_ENCODED_SIZE);

	layout_encode(layout, bytes);
	return PointerGetDatum(bytes);
}

static inline Layout
layout_from_datum(Datum datum)
{
	Layout layout;

	if (!layout_decode((const uint8 *) DatumGetPointer(datum), &layout))
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("stored snowflake_layout value is damaged"),
				errhint("Restore the row that holds it."));
	return layout;
}

static inline char *
layout_to_cstring(const Layout *layout)
{
	char *text = palloc(LAYOUT_TEXT_SIZE);

	layout_format(layout, text);
	return text;
}

/* The layout in an optional last argument, or else the server's. */
static inline Layout
layout_argument(FunctionCallInfo fcinfo, int position)
{
	if (PG_NARGS() > position)
		return layout_from_datum(PG_GETARG_DATUM(position));
	return *server_layout();
}

static inline void
check_range(const char *what, int64 value, int64 max)
{
	if (unlikely(value < 0 || value > max))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("%s %lld is out of range for the layout", what,
					   (long long) value),
				errdetail("Valid values run from 0 to %lld.", (long long) max),
				errhint("Check the value, and that the layout is the right "
						"one."));
}

static inline void
check_id(const Layout *layout, int64 id)
{
	check_range("ID", id, max_of_bits(layout_bits(layout)));
}

/* Raises the error for a layout that differs from that of earlier IDs. */
extern void raise_layout_conflict(const Layout *layout, const Layout *earlier,
								  bool layout_in_use);

/* Returns unless generator_step() has refused. */
extern void raise_if_step_refused(const Layout *layout, bool pinned,
								  const IdRequest *request, const Step *step);

/* One call's wait for a lease, across its attempts.  Starts as zero. */
typedef struct LeaseWait
{
	int64 began_us;
	int64 rounds;
	uint64 generation;
} LeaseWait;

/*
 * A server in a fleet gets its machine ID from the keeper in src/lease, which
 * sets these when the library is loaded.
 */
typedef struct LeaseHooks
{
	/*
	 * For a server that has no lease, or whose generator has come to the end of
	 * one.  Returns when it is worth looking again, and raises an error once
	 * the keeper has failed or ten seconds have passed.
	 */
	void (*wait)(LeaseWait *wait, const Generator *ended_or_null);

	/* Returns when the keeper has given up the lease, to get another. */
	void (*exchange)(void);
} LeaseHooks;

extern LeaseHooks lease_hooks;

#endif
