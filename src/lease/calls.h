/*
 * calls.h
 *	  A connection to the coordinator, and the SQL call for each LeaseRequest.
 *	  These functions wait for the network, so the caller must hold no lock.
 *
 * Plain C.
 */
#ifndef IDGEN_LEASE_CALLS_H
#define IDGEN_LEASE_CALLS_H

#include "lease/remote.h"
#include "lease/request.h"

/* Some of the ways in which a coordinator refuses. */
#define SQLSTATE_NO_SUCH_LEASE "42704" /* its holder must stop at once */
#define SQLSTATE_NOT_FREE	   "55006" /* the machine ID, or any in the region */
#define SQLSTATE_MISFIT		   "22023" /* of the layout or the region */
#define SQLSTATE_NO_EXTENSION  "42883"
#define SQLSTATE_OTHER_FLEET   "55000" /* see coordinator_check_fleet() */
#define SQLSTATE_CROWDED	   "53300" /* it is out of connections */

typedef struct Coordinator
{
	Remote remote;			  /* has the reason for any failure */
	char schema[256];		  /* of idgen there, quoted */
	bool is_portable;		  /* it has that edition */
	char checked_setting[24]; /* see coordinator_check_fleet() */
} Coordinator;

typedef enum CallResult
{
	CALL_LEASED,   /* the reply is filled in */
	CALL_NO_LEASE, /* released, or lost: see lease_request_conclude() */
	CALL_FAILED	   /* the request may or may not have taken effect */
} CallResult;

/*
 * Connects, and finds idgen's schema.  Set the Remote's wait, allocate and
 * timeout_ms first, and disconnect even after a failure.
 */
extern bool coordinator_connect(Coordinator *coordinator, const char *conninfo);

/* Safe to call when there is no connection. */
extern void coordinator_disconnect(Coordinator *coordinator);

/* Sends a request.  CALL_LEASED means that the coordinator has committed. */
extern CallResult coordinator_call(Coordinator *coordinator,
								   const LeaseRequest *request,
								   LeaseReply *reply);

/* Finds the layout that the coordinator would give a lease under. */
extern bool coordinator_read_layout(Coordinator *coordinator, Layout *layout);

/*
 * Any database can give leases, but one on a member of another coordinator's
 * fleet would give out machine IDs that the fleet is using.  So this fails for
 * a member that has no lease from this very database.  Once it has passed, it
 * goes on passing until the member's idgen.coordinator changes, as a restore or
 * a failover can leave the member without a lease for a while.
 */
extern bool coordinator_check_fleet(Coordinator *coordinator);

/* Runs a statement that gives a row, and returns that, or NULL if it fails. */
extern char **coordinator_ask(Coordinator *coordinator, const char *sql,
							  int count, const char *const *parameters);

/* In lower case. */
extern const char *hex_text(Allocator allocate, const void *bytes, size_t size);

#endif
