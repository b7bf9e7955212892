/*
 * request.h
 *	  The messages of the lease protocol, and how a server picks its next
 *	  request and applies the reply to its state file. request.c says why the
 *	  protocol is safe.
 *
 * Pure C.
 */
#ifndef IDGEN_LEASE_REQUEST_H
#define IDGEN_LEASE_REQUEST_H

#include "snowflake/machine_id.h"

/*
 * A round may need four requests: a renewal and a reclaim that are refused, a
 * release, and an acquisition.  This allows twice as many.
 */
#define MAX_REQUESTS_PER_ROUND 8

typedef enum LeaseRequestKind
{
	REQUEST_NONE,	 /* the server is embedded, and needs no keeper */
	REQUEST_ACQUIRE, /* get the pinned machine ID, or any if there is no pin */
	REQUEST_RECLAIM, /* acquire the machine ID that we have been using */
	REQUEST_RENEW,
	REQUEST_LEAVE, /* renew for good, in order to leave the fleet */
	REQUEST_RELEASE
} LeaseRequestKind;

/* The arguments of one call, which the keeper fills in from its state file. */
typedef struct LeaseRequest
{
	LeaseRequestKind kind;
	Token token;	  /* of the lease to renew or release */
	Token next_token; /* the lease's from now on */
	int64_t clock_ms; /* the holder's */
	int64_t ttl_ms;

	/* To acquire or reclaim.  The region and machine ID must fit the layout. */
	const char *name;  /* the holder's */
	const char *label; /* or NULL */
	Layout layout;
	int32_t region;		   /* counts only if there is no machine_id */
	int32_t machine_id;	   /* or NO_MACHINE_ID for any */
	int64_t held_until_ms; /* the end of the lease to reclaim, or 0 */
	int32_t *avoid;		   /* machine IDs that the holder could not use */
	int avoid_count;

	/* To release: the highest ID used, 0 for none, negative if unknown. */
	int64_t last_id;
} LeaseRequest;

/* The lease that the coordinator has given or renewed. */
typedef struct LeaseReply
{
	int32_t machine_id;
	int64_t from_ms;
	int64_t until_ms;
} LeaseReply;

/* How far the server's IDs are ahead of its clock, which a lease must cover. */
extern int64_t lease_lead_ms(const ServerFacts *facts, const StateFile *file);

/*
 * What the keeper should ask for next.  REQUEST_RENEW means that the lease is
 * in order; the keeper decides when a renewal is due.
 */
extern LeaseRequestKind lease_request_next(const ServerFacts *facts,
										   const StateFile *file);

/* The same at shutdown: release the lease, or finish leaving the fleet. */
extern LeaseRequestKind lease_request_at_shutdown(const ServerFacts *facts,
												  const StateFile *file);

/*
 * Will lease_request_prepare() cut the lease back to the last ID issued?  If
 * so, the caller must first stop the generator and put its final position in
 * the facts, or it could issue IDs past the new end.
 */
extern bool lease_request_shortens_lease(LeaseRequestKind kind,
										 const StateFile *file);

/*
 * Builds a request of the kind that lease_request_next() or
 * lease_request_at_shutdown() chose for this file, and notes it in the file.
 * fresh_token must be random.  The caller must hold the file lock, and flush
 * the file before it sends the request.
 */
extern LeaseRequest lease_request_prepare(LeaseRequestKind kind,
										  const ServerFacts *facts,
										  const Token *fresh_token,
										  StateFile *file);

/*
 * Applies the coordinator's reply to the file, which the caller must have
 * locked and read anew.  Pass NULL if there is certainly no lease: it was
 * released, the coordinator does not know the token, or it refuses a reclaim.
 * After any other failure do not call this, for the request may have taken
 * effect.  It is then prepared and sent again.
 *
 * Returns true if the lease has only grown: a running generator may go on, and
 * follow the new end once the file is flushed.  Otherwise the caller must stop
 * it.
 */
extern bool lease_request_conclude(const LeaseRequest *request,
								   const LeaseReply *reply_or_null,
								   const ServerFacts *facts, StateFile *file);

#endif
