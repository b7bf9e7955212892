/*
 * calls.h
 *	  The keeper's errands, as SQL calls on the coordinator.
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
	CALL_LEASED,
	CALL_NO_LEASE, /* see lease_request_conclude() */
	CALL_FAILED
} CallResult;

extern bool coordinator_connect(Coordinator *coordinator, const char *conninfo);
extern void coordinator_disconnect(Coordinator *coordinator);
extern CallResult coordinator_call(Coordinator *coordinator,
								   const LeaseRequest *request,
								   LeaseReply *reply);

extern const char *hex_text(const void *bytes, size_t size);

#endif
