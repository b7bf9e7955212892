/*
 * calls.h
 *	  A connection to the coordinator, and the SQL call for each LeaseRequest.
 *	  For the keeper's process only.  These functions wait for the network, so
 *	  the caller must hold no lock.
 */
#ifndef IDGEN_LEASE_CALLS_H
#define IDGEN_LEASE_CALLS_H

#include "lease/remote.h"
#include "lease/request.h"

typedef struct Coordinator
{
	Remote remote;					  /* has the reason for any failure */
	char schema[2 * NAMEDATALEN + 2]; /* of the extension there, quoted */
} Coordinator;

typedef enum CallResult
{
	CALL_LEASED,   /* the reply is filled in */
	CALL_NO_LEASE, /* released, or lost: see lease_request_conclude() */
	CALL_FAILED	   /* the request may or may not have taken effect */
} CallResult;

/*
 * Connects, and finds the extension's schema.  Set remote.timeout_ms and
 * remote.should_stop first, and disconnect even after a failure.
 */
extern bool coordinator_connect(Coordinator *coordinator, const char *conninfo);

/* Safe to call when there is no connection. */
extern void coordinator_disconnect(Coordinator *coordinator);

/* Sends a request.  CALL_LEASED means that the coordinator has committed. */
extern CallResult coordinator_call(Coordinator *coordinator,
								   const LeaseRequest *request,
								   LeaseReply *reply);

/* In lower case, in the current memory context. */
extern const char *hex_text(const void *bytes, size_t size);

#endif
