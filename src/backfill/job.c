/*
 * job.c
 *	  The checks and locks that come before a backfill.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "rewrite/rewriteDefine.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "backfill/job.h"
#include "base/errors.h"
#include "base/sql.h"
#include "base/user_table.h"
#include "state/generator.h"
#include "state/lease_table.h"
#include "state/server_layout.h"

#define LOCK_MODE ShareUpdateExclusiveLock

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

static void
check_rules(Relation table)
{
	const RuleLock *rules = table->rd_rules;

	for (int i = 0; rules != NULL && i < rules->numLocks; i++)
	{
		const RewriteRule *rule = rules->rules[i];

		if (rule->event == CMD_UPDATE && rule->isInstead &&
			rule->enabled != RULE_DISABLED)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot backfill table \"%s\", which has a rule ON "
						   "UPDATE DO INSTEAD",
						   RelationGetRelationName(table)),
					errhint("Disable the rule for the backfill."));
	}
}

/* The first parent that has the column, or InvalidOid. */
static Oid
parent_with(Oid table, const char *column)
{
	run_sql(psprintf("SELECT inhparent FROM pg_catalog.pg_inherits "
					 "WHERE inhrelid OPERATOR(pg_catalog.=) '%u' "
					 "AND NOT inhdetachpending ORDER BY inhseqno",
					 table));
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		bool is_null;
		Oid parent = DatumGetObjectId(result_value(i, &is_null));

		if (get_attnum(parent, column) != InvalidAttrNumber)
			return parent;
	}
	return InvalidOid;
}

/* From the root down to the table. */
static List *
lineage_of(Oid table, const char *column)
{
	List *lineage = NIL;

	do
		lineage = lcons_oid(table, lineage);
	while (OidIsValid(table = parent_with(table, column)));
	return lineage;
}

/*
 * Partitions and children share their root's column, and so its lock and its
 * taken IDs.  A table can be attached or detached while we wait for a lock.
 */
static Oid
lock_lineage(Oid table, const char *column)
{
	List *lineage = lineage_of(table, column);
	List *locked;

	do
	{
		ListCell *cell;

		locked = lineage;
		table_close(user_table_open(linitial_oid(locked), LOCK_MODE), NoLock);
		foreach (cell, locked)
			LockRelationOid(lfirst_oid(cell), LOCK_MODE);
		lineage = lineage_of(table, column);
	} while (!equal(lineage, locked));
	return linitial_oid(lineage);
}

Job
job_begin(Oid table, const char *id_column, const char *time_column)
{
	Job job = {.table = table,
			   .root = lock_lineage(table, id_column),
			   .id_column = id_column,
			   .time_column = time_column};
	Relation relation = user_table_open(table, LOCK_MODE);
	ListCell *cell;

	check_columns(relation, id_column, time_column);
	check_rules(relation);
	table_close(relation, NoLock);

	check_rows_in_reach(job.root);
	foreach (cell, find_all_inheritors(table, LOCK_MODE, NULL))
		check_rows_in_reach(lfirst_oid(cell));

	job.layout = *server_layout();
	return job;
}

void
job_claim_ids(const Job *job)
{
	int32 reserved = layout_reserved_machine_id(&job->layout);
	LeaseRows rows;

	if (layout_split(&job->layout, generator_take_one()).machine_id == reserved)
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
