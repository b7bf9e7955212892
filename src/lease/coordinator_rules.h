/*
 * coordinator_rules.h
 *	  How the coordinator handles requests to acquire, renew and release a
 *	  lease.
 *
 * Pure C.
 */
#ifndef IDGEN_LEASE_COORDINATOR_RULES_H
#define IDGEN_LEASE_COORDINATOR_RULES_H

#include "lease/request.h"

/*
 * A clock that is further off could keep a machine ID from others for long.
 * This allows for a step of a whole hour by a clock that was not quite right.
 */
#define MAX_CLOCK_SKEW_MS 3900000

/* Past so many rows, old machine IDs are leased again before new ones. */
#define LEASE_ROWS_KEPT 1024

/* A coordinator's table, and what else its replies depend on. */
typedef struct LeaseTable
{
	ClaimRows rows;
	ClaimRow hold; /* all zero if there is none */

	uint64_t coordinator_id;
	int64_t now_ms;
	int64_t opened_ms; /* when this coordinator was first called */

	/* The coordinator's state file, for the layouts that it has retired. */
	const StateFile *file;

	uint32_t random;
	Allocator allocate;
} LeaseTable;

typedef enum LeaseResult
{
	LEASE_OK,
	LEASE_CLOCK_OFF,
	LEASE_OTHER_LAYOUT,
	LEASE_UNKNOWN_TOKEN,
	LEASE_ON_HOLD,
	LEASE_HELD,
	LEASE_NONE_FREE
} LeaseResult;

typedef struct LeaseChange
{
	LeaseResult result;

	/*
	 * For LEASE_OK, this replaces all leases on its machine ID.  For LEASE_HELD
	 * and LEASE_OTHER_LAYOUT, it is the row that is in the way.
	 */
	ClaimRow row;

	bool is_free_pick; /* another machine ID would do as well */
	bool sets_layout;  /* it is the first lease under its layout */

	/* If that is later than the table's hold, store it with the row. */
	int64_t hold_until_ms;
} LeaseChange;

/*
 * Works out what a request changes, and stores nothing.  Before it stores the
 * row, the caller must lock the row's machine ID, make sure that the table is
 * still up to date for it, and hold the lock until the row is committed.
 */
extern LeaseChange lease_table_handle(const LeaseTable *table,
									  const LeaseRequest *request);

/* The row that keeps new leases back until this time. */
extern ClaimRow lease_hold_row(const LeaseTable *table, const Layout *layout,
							   int64_t until_ms);

/* What a table says of one machine ID. */
typedef struct MachineIdUse
{
	int32_t machine_id;
	const ClaimRow *lease;	  /* the one that ends last, or NULL */
	const ClaimRow *embedded; /* of a server that needs no lease, or NULL */
	int64_t floor_ms;		  /* the end of all known use, or 0 */
} MachineIdUse;

extern MachineIdUse machine_id_use(const LeaseTable *table, int32_t machine_id,
								   const Holder *self, HolderMatch ignored);

/* Is it unheld, and would a new lease on it begin before it ends? */
extern bool machine_id_is_free(const MachineIdUse *use, const LeaseTable *table,
							   const LeaseRequest *request);

/* Gives NO_MACHINE_ID if none is free. */
extern MachineIdUse pick_free_machine_id(const LeaseTable *table,
										 const LeaseRequest *request,
										 const Holder *self);

#endif
