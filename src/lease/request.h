/*
 * request.h
 *	  What the keeper asks of the coordinator, and what it makes of the answers.
 *
 * Pure C.
 */
#ifndef IDGEN_LEASE_REQUEST_H
#define IDGEN_LEASE_REQUEST_H

#include "snowflake/machine_id.h"

/* Enough to renew and reclaim in vain, acquire and release, twice over. */
#define MAX_REQUESTS_PER_ROUND 8

typedef enum LeaseRequestKind
{
	REQUEST_NONE, /* the server is embedded, and needs no keeper */
	REQUEST_ACQUIRE,
	REQUEST_RECLAIM, /* acquire the machine ID that we have been stamping */
	REQUEST_RENEW,
	REQUEST_RESERVE, /* renew for good, in order to leave the fleet */
	REQUEST_RELEASE
} LeaseRequestKind;

/*
 * The arguments of one call.  The keeper fills them in from its state file, and
 * the coordinator from its SQL arguments, with the tokens hashed.
 */
typedef struct LeaseRequest
{
	LeaseRequestKind kind;
	Token token;	  /* of the lease to renew or release */
	Token next_token; /* the lease's from now on; a renewal may give none */
	int64_t clock_ms; /* the holder's */
	int64_t ttl_ms;	  /* a renewal may give 0 for the same as before */

	/* To acquire or reclaim.  The region and machine ID must fit the layout. */
	const char *name;  /* the holder's */
	const char *label; /* or NULL */
	Layout layout;
	int32_t region;		/* counts only if there is no machine_id */
	int32_t machine_id; /* or NO_MACHINE_ID for any */
	bool holder_chose_token;
	int64_t held_until_ms; /* or 0, if not reclaiming */
	int32_t *avoid;
	int avoid_count;

	/* To release: the highest ID used, 0 for none, negative if unknown. */
	int64_t last_id;
} LeaseRequest;

/* What the coordinator granted. */
typedef struct LeaseReply
{
	int32_t machine_id;
	int64_t from_ms;
	int64_t until_ms;
} LeaseReply;

extern LeaseRequestKind lease_request_next(const ServerFacts *facts,
										   const StateFile *file);

/* What is left to do when the server shuts down. */
extern LeaseRequestKind lease_request_last(const ServerFacts *facts,
										   const StateFile *file);

/* If so, close the window before describing it to lease_request_prepare(). */
extern bool lease_request_shortens_lease(LeaseRequestKind kind,
										 const StateFile *file);

/* Updates the record.  Flush that before making the call. */
extern LeaseRequest lease_request_prepare(LeaseRequestKind kind,
										  const ServerFacts *facts,
										  const Token *fresh_token,
										  StateFile *file);

/*
 * Updates the record with an answer.  There are no reply after a release, or
 * if the coordinator does not know the token, or has leased to another what we
 * reclaim.  Any other failure is no answer: the errand is simply tried again.
 *
 * Returns whether an open window may stay open, and grow to the lease's new
 * end once the record is flushed.
 */
extern bool lease_request_conclude(const LeaseRequest *request,
								   const LeaseReply *reply_or_null,
								   const ServerFacts *facts, StateFile *file);

#endif
