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

Form_pg_sequence_data
sequence_row_in_page(Relation sequence, Page page)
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

int64
sequence_read(Relation sequence)
{
	Buffer buffer = ReadBuffer(sequence, 0);
	int64 value;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	value = sequence_row_in_page(sequence, BufferGetPage(buffer))->last_value;
	UnlockReleaseBuffer(buffer);
	return value;
}

/*
 * It must log a full image: after a nextval() the replayed page differs from
 * ours, so a delta would not fit it.  Without its hole, the image is small.
 */
bool
sequence_swap(Relation sequence, int64 expected, int64 value)
{
	Buffer buffer = ReadBuffer(sequence, 0);
	bool is_expected;

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	is_expected =
		sequence_row_in_page(sequence, BufferGetPage(buffer))->last_value ==
		expected;
	if (is_expected)
	{
		GenericXLogState *change = GenericXLogStart(sequence);
		Form_pg_sequence_data row = sequence_row_in_page(
			sequence,
			GenericXLogRegisterBuffer(change, buffer, GENERIC_XLOG_FULL_IMAGE));

		row->last_value = value;
		row->log_cnt = 0;
		row->is_called = true;

		/* Without a commit, nothing else would have the WAL writer send it. */
		XLogSetAsyncXactLSN(GenericXLogFinish(change));
	}
	UnlockReleaseBuffer(buffer);
	return is_expected;
}
