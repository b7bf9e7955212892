/*
 * sequence_page.c
 *	  Like the server's own functions, these hold the lock on the sequence's
 *	  buffer from reading the row until the change is logged.
 */
#include "postgres.h"

#include "access/generic_xlog.h"
#include "access/htup_details.h"
#include "access/xlog.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "util/sequence_page.h"

/* The page must be locked, or be a private copy. */
static Form_pg_sequence_data
row_in_page(Relation sequence, Page page)
{
	HeapTupleData tuple;

	if (PageGetMaxOffsetNumber(page) != FirstOffsetNumber)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("sequence \"%s\" is damaged",
					   RelationGetRelationName(sequence)),
				errdetail("Its page has no row."),
				errhint("Drop it, and create it again with a START above every "
						"value that it has given. For one in idgen_catalog, "
						"create the extension again."));
	tuple.t_data = (HeapTupleHeader) PageGetItem(
		page, PageGetItemId(page, FirstOffsetNumber));
	return (Form_pg_sequence_data) GETSTRUCT(&tuple);
}

/*
 * Gives the row to change.  It must be logged as a full image: after a
 * nextval() the replayed page differs from ours, so a delta would not fit it.
 * Without its hole, the image is small.
 */
static Form_pg_sequence_data
row_to_change(GenericXLogState *change, Relation sequence, Buffer buffer)
{
	Page copy =
		GenericXLogRegisterBuffer(change, buffer, GENERIC_XLOG_FULL_IMAGE);

	return row_in_page(sequence, copy);
}

FormData_pg_sequence_data
sequence_read(Relation sequence, XLogRecPtr *lsn_or_null)
{
	Buffer buffer = ReadBuffer(sequence, 0);
	Form_pg_sequence_data row;
	FormData_pg_sequence_data copy;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	row = row_in_page(sequence, BufferGetPage(buffer));
	copy = (FormData_pg_sequence_data){.last_value = row->last_value,
									   .log_cnt = row->log_cnt,
									   .is_called = row->is_called};
	if (lsn_or_null != NULL)
		*lsn_or_null = BufferGetLSNAtomic(buffer);
	UnlockReleaseBuffer(buffer);
	return copy;
}

bool
sequence_swap(Relation sequence, int64 expected, int64 value, int64 log_count)
{
	Buffer buffer = ReadBuffer(sequence, 0);
	bool is_expected;

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	is_expected =
		row_in_page(sequence, BufferGetPage(buffer))->last_value == expected;
	if (is_expected)
	{
		GenericXLogState *change = GenericXLogStart(sequence);
		Form_pg_sequence_data row = row_to_change(change, sequence, buffer);

		row->last_value = value;
		row->log_cnt = log_count;
		row->is_called = true;

		/* Without a commit, nothing else would have the WAL writer send it. */
		XLogSetAsyncXactLSN(GenericXLogFinish(change));
	}
	UnlockReleaseBuffer(buffer);
	return is_expected;
}

/*
 * nextval() logs a value some steps ahead, and counts in log_cnt the steps that
 * it may then take without WAL.  But ALTER SEQUENCE ... START, SET LOGGED and
 * CREATE DATABASE log the page as it stands, count included.  The count then
 * promises steps that no WAL covers, and a crash or a failover repeats them.
 * setval() would clear it, but needs UPDATE, and would undo a nextval() that
 * came after we read the value.  No other function does, so we change the page
 * ourselves.  test/t/062_tickets.pl checks that this has the effect.
 *
 * This is safe beside nextval(), which reads, changes and logs the row under
 * the exclusive buffer lock, as we do.  So our image has the last value that
 * anyone took, and whoever takes the next finds zero and logs ahead again.  If
 * that is another session, the count that it leaves is true, and serves us as
 * well.  The caller's lock on the sequence keeps ALTER SEQUENCE from making it
 * untrue.
 *
 * It is also safe after a crash, and on a standby.  Replaying the image takes
 * the sequence back from the value that was logged ahead to the last one taken,
 * just as setval() to that value would.  Each later value depends on a later
 * WAL record, so replay that ends here forgets no value whose WAL was flushed.
 */
void
sequence_clear_log_count(Relation sequence)
{
	Buffer buffer = ReadBuffer(sequence, 0);

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	if (row_in_page(sequence, BufferGetPage(buffer))->log_cnt != 0)
	{
		GenericXLogState *change = GenericXLogStart(sequence);

		row_to_change(change, sequence, buffer)->log_cnt = 0;
		(void) GenericXLogFinish(change);
	}
	UnlockReleaseBuffer(buffer);
}
