/*
 * job.c
 *	  The checks and locks that come before a backfill.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "backfill/job.h"
#include "base/errors.h"
#include "base/user_table.h"
#include "state/generator.h"
#include "state/lease_table.h"
#include "state/server_layout.h"

static void
check_columns(Relation table, const char *id_column, const char *time_column)
{
	Oid id_type = user_table_column(table, id_column)->atttypid;
	Oid time_type = user_table_column(table, time_column)->atttypid;

	if (!type_is_bigint(id_type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" is not a bigint column", id_column),
				errdetail("Its type is %s.", format_type_be(id_type)),
				errhint("Name the ID column first. If it is a narrower "
						"integer, widen it with idgen_adopt()."));
	if (!type_is_time(time_type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" does not hold times", time_column),
				errdetail("Its type is %s.", format_type_be(time_type)),
				errhint("Name a timestamptz, timestamp or date column."));
}

static void
check_rows_in_reach(Oid table)
{
	if (get_rel_relkind(table) == RELKIND_FOREIGN_TABLE)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot backfill foreign table \"%s\"", get_rel_name(table)),
			errhint("Backfill the other partitions one by one."));
	if (check_enable_rls(table, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("row-level security can hide rows of table \"%s\" from "
					   "the backfill",
					   get_rel_name(table)),
				errhint("Call as a role with BYPASSRLS, or use ALTER TABLE ... "
						"NO FORCE ROW LEVEL SECURITY for the time."));
}

static bool
is_partitioned_by(Oid relation, const char *column)
{
	Relation table = table_open(relation, NoLock);
	Bitmapset *columns = bms_make_singleton(get_attnum(relation, column) -
											FirstLowInvalidHeapAttributeNumber);
	bool result = has_partition_attrs(table, columns, NULL);

	table_close(table, NoLock);
	return result;
}

static Oid
root_of(Oid table)
{
	List *ancestors =
		get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL;

	return ancestors == NIL ? table : llast_oid(ancestors);
}

/*
 * The partitions of a table share its column, so they share one lock and one
 * set of taken IDs.  The lock on the root also keeps them from being detached.
 */
Job
job_begin(Oid table, const char *id_column, const char *time_column)
{
	Job job = {.table = table,
			   .root = root_of(table),
			   .id_column = quote_identifier(id_column),
			   .time_column = quote_identifier(time_column)};
	Relation relation;
	ListCell *cell;

	table_close(user_table_open(job.root, ShareUpdateExclusiveLock), NoLock);
	relation = user_table_open(table, ShareUpdateExclusiveLock);
	check_columns(relation, id_column, time_column);
	table_close(relation, NoLock);

	check_rows_in_reach(job.root);
	foreach (cell, find_all_inheritors(table, ShareUpdateExclusiveLock, NULL))
		check_rows_in_reach(lfirst_oid(cell));
	foreach (cell, find_all_inheritors(job.root, AccessShareLock, NULL))
		job.moves_rows |= is_partitioned_by(lfirst_oid(cell), id_column);

	job.layout = *server_layout();
	return job;
}

void
job_claim_ids(const Job *job)
{
	int32 reserved = layout_reserved_machine_id(&job->layout);
	LeaseRows rows;
	Run run;

	generator_take(1, &run);
	if (layout_split(&job->layout, run.first_id).machine_id == reserved)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("cannot backfill while this server has machine ID %d",
					   reserved),
				errdetail("Backfills use the highest machine ID, so their IDs "
						  "could repeat this server's."),
				errhint("Set idgen.machine_id to another, and reload."));

	rows = lease_table_read().rows;
	for (int i = 0; i < rows.count; i++)
	{
		if (rows.items[i].claim.machine_id == reserved &&
			layout_equal(&rows.items[i].layout, &job->layout))
		{
			ereport(WARNING,
					errmsg("machine ID %d has been used by \"%s\"", reserved,
						   rows.items[i].name),
					errdetail("Backfilled IDs differ from those that are in "
							  "the column now, but can repeat its others."),
					errhint("Give no server the highest machine ID."));
			break;
		}
	}
}
