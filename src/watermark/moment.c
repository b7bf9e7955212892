/*
 * moment.c
 *	  Finds a snapshot's moment.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "common/hashfn.h"

#include "watermark/moment.h"

/* A hash set removes duplicates.  Sorting hundreds of xids costs too much. */
typedef struct XidEntry
{
	TransactionId xid;
	char status;
} XidEntry;

#define SH_PREFIX			  xid_set
#define SH_ELEMENT_TYPE		  XidEntry
#define SH_KEY_TYPE			  TransactionId
#define SH_KEY				  xid
#define SH_HASH_KEY(set, key) murmurhash32(key)
#define SH_EQUAL(set, a, b)	  ((a) == (b))
#define SH_SCOPE			  static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/*
 * A snapshot leaves out the transaction that took it, and can list one twice
 * while that is being prepared.
 */
static uint64
count_running(Snapshot snapshot)
{
	TransactionId own = GetTopTransactionIdIfAny();
	xid_set_hash *set =
		xid_set_create(CurrentMemoryContext, 2 * (snapshot->xcnt + 1), NULL);
	uint64 count;
	bool found;

	for (uint32 i = 0; i < snapshot->xcnt; i++)
		(void) xid_set_insert(set, snapshot->xip[i], &found);
	if (TransactionIdIsValid(own) && TransactionIdPrecedes(own, snapshot->xmax))
		(void) xid_set_insert(set, own, &found);

	count = set->members;
	xid_set_destroy(set);
	return count;
}

Moment
moment_of(Snapshot snapshot)
{
	FullTransactionId next = ReadNextFullTransactionId();
	uint32 age = XidFromFullTransactionId(next) - snapshot->xmax;

	return (Moment){.xmax = U64FromFullTransactionId(next) - age,
					.running = count_running(snapshot)};
}
