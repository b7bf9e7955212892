/*
 * standby.c
 *	  Waits for synchronous standbys to have a block of tickets.  It only reads
 *	  what the WAL senders publish.
 *
 * A client can see a ticket before its transaction commits, and the transaction
 * may never commit.  So the commit's own wait comes too late to keep a promoted
 * standby from serving the ticket again.  Each ticket is checked, and not just
 * each block as it is taken: the session that took the block may not have
 * waited, or may be waiting still.
 *
 * We poll, because SyncRepWaitForLSN() is made for a commit that cannot be
 * undone.  It turns a cancel into a warning, and returns as if it had
 * succeeded.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "replication/syncrep.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "tickets/standby.h"

#define MAX_PAUSE_MS 100

/* How far we last saw the standbys to have flushed.  It spares us the lock. */
static XLogRecPtr confirmed_lsn;

static bool
must_wait_for(XLogRecPtr lsn)
{
	if (lsn <= confirmed_lsn || !SyncRepRequested() ||
		!compat_has_sync_standbys())
		return false;

	LWLockAcquire(SyncRepLock, LW_SHARED);
	confirmed_lsn = WalSndCtl->lsn[SYNC_REP_WAIT_FLUSH];
	LWLockRelease(SyncRepLock);
	return lsn > confirmed_lsn;
}

void
standby_await(XLogRecPtr lsn)
{
	int64 waited_ms = 0;

	while (must_wait_for(lsn))
	{
		/* Prompt for a standby that is near, and cheap for one that is gone. */
		long pause_ms = (long) Min(1 + waited_ms / 8, MAX_PAUSE_MS);

		(void) WaitLatch(MyLatch,
						 WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
						 pause_ms, WAIT_EVENT_SYNC_REP);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		waited_ms += pause_ms;
	}
}
