/*
 * backfill.c
 *	  idgen_backfill(), which gives IDs to the rows that have none.  Sorts the
 *	  rows by time to give them IDs, and back by place to store those.
 *
 * Rows are known by ctid.  No other row can come to have one of those, as the
 * snapshot of the calling statement keeps old versions from being pruned.
 * Where old_snapshot_threshold undoes that, the rows are locked first.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "rewrite/rewriteDefine.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/timestamp.h"

#include "migrate/backfill.h"
#include "migrate/migrate.h"
#include "migrate/past_ids.h"
#include "snowflake/claim_table.h"
#include "snowflake/named_layouts.h"
#include "snowflake/snowflake.h"
#include "util/clock.h"
#include "util/errors.h"

#define LOCK_MODE ShareUpdateExclusiveLock

#define FETCH_SIZE 2000

typedef struct Cursor
{
	Portal portal;
	SPITupleTable *rows;
	uint64 next;
} Cursor;

/* The rows that have no ID. */
typedef struct Survey
{
	RowSort *by_time;
	int64 usable;
	int64 earliest_ms;

	int64 null_times;
	int64 infinite_times;
	int64 before_epoch;
	int64 past_end;
} Survey;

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

/* Keeps other backfills and DDL out, but not the application's writes. */
static Job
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
	named_layouts_check_column(&job.layout, table, id_column);
	return job;
}

/* Commits the server to the layout, and checks the reserved machine ID. */
static void
job_claim_ids(const Job *job)
{
	int32 reserved = layout_reserved_machine_id(&job->layout);
	ClaimRows rows;

	if (layout_split(&job->layout, issue_id()).machine_id == reserved)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("cannot backfill while this server has machine ID %d",
					   reserved),
				errdetail("Backfills use the highest machine ID, so their IDs "
						  "could repeat this server's."),
				errhint("Set idgen.machine_id to another, and reload."));

	rows = claim_table_read();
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

static Cursor
cursor_open(const char *query)
{
	return (Cursor){SPI_cursor_open_with_args(NULL, query, 0, NULL, NULL, NULL,
											  false, CURSOR_OPT_NO_SCROLL),
					NULL, 0};
}

static bool
cursor_next(Cursor *cursor, Datum *values, bool *nulls)
{
	if (cursor->rows == NULL || cursor->next == cursor->rows->numvals)
	{
		SPI_freetuptable(cursor->rows);
		SPI_cursor_fetch(cursor->portal, true, FETCH_SIZE);
		cursor->rows = SPI_tuptable;
		cursor->next = 0;
		if (cursor->rows->numvals == 0)
			return false;
	}
	heap_deform_tuple(cursor->rows->vals[cursor->next++], cursor->rows->tupdesc,
					  values, nulls);
	return true;
}

static void
cursor_close(Cursor *cursor)
{
	SPI_freetuptable(cursor->rows);
	SPI_cursor_close(cursor->portal);
}

static void
survey_row(Survey *survey, const Layout *layout, const RowRef *row)
{
	int64 time_ms = timestamptz_to_unix_ms(row->value);

	if (TIMESTAMP_NOT_FINITE(row->value))
	{
		survey->infinite_times++;
		return;
	}
	survey->earliest_ms = Min(survey->earliest_ms, time_ms);
	if (time_ms < layout->epoch_ms)
		survey->before_epoch++;
	else if (layout_tick_at(layout, time_ms) > layout_last_tick(layout))
		survey->past_end++;
	else
	{
		survey->usable++;
		row_sort_put(survey->by_time, row);
	}
}

static Survey
survey_rows(const Job *job, bool lock_rows)
{
	Cursor cursor = cursor_open(
		psprintf("SELECT %s::pg_catalog.timestamptz, ctid, tableoid FROM %s "
				 "WHERE %s IS NULL%s",
				 quote_identifier(job->time_column),
				 user_table_name(job->table), quote_identifier(job->id_column),
				 lock_rows ? " FOR NO KEY UPDATE" : ""));
	Survey survey = {row_sort_begin(BY_VALUE), .earliest_ms = PG_INT64_MAX};
	RowRef row = {0};
	int table_number = 0;
	Datum values[3];
	bool nulls[3];

	while (cursor_next(&cursor, values, nulls))
	{
		if (nulls[0])
		{
			survey.null_times++;
			continue;
		}
		table_number += row.table != DatumGetObjectId(values[2]);
		row = (RowRef){
			DatumGetTimestampTz(values[0]),
			row_place(table_number, (ItemPointer) DatumGetPointer(values[1])),
			DatumGetObjectId(values[2])};
		survey_row(&survey, &job->layout, &row);
	}
	cursor_close(&cursor);
	return survey;
}

static void
raise_if_unusable_times(const Job *job, const Survey *survey)
{
	int64 count = survey->null_times + survey->infinite_times +
				  survey->before_epoch + survey->past_end;

	if (count == 0)
		return;
	ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
			errmsg("no ID can carry the time of %lld of the rows in table "
				   "\"%s\"",
				   (long long) count, get_rel_name(job->table)),
			errdetail("The time is NULL in %lld, infinite in %lld, before the "
					  "epoch (%s) in %lld, and past the layout's end in %lld.",
					  (long long) survey->null_times,
					  (long long) survey->infinite_times,
					  unix_ms_to_cstring(job->layout.epoch_ms),
					  (long long) survey->before_epoch,
					  (long long) survey->past_end),
			errhint("No row has been changed. Correct those times, or give "
					"those rows IDs from snowflake_next().%s",
					survey->before_epoch == 0 ||
							survey->earliest_ms < LAYOUT_MIN_EPOCH_MS
						? ""
						: psprintf(" For the early ones, set an idgen.layout "
								   "whose epoch is no later than %s.",
								   unix_ms_to_cstring(survey->earliest_ms))));
}

static int64_t
next_taken_id(void *cursor)
{
	Datum id;
	bool is_null;

	return cursor_next(cursor, &id, &is_null) ? DatumGetInt64(id) : NO_ID;
}

static Cursor
open_taken_ids(const Job *job, int64 from_ms)
{
	const Layout *layout = &job->layout;
	long long machine_bits = layout_compose(
		layout, (IdFields){.machine_id = layout_reserved_machine_id(layout)});

	return cursor_open(psprintf(
		"SELECT id FROM (SELECT %s::bigint FROM %s) t(id) "
		"WHERE id OPERATOR(pg_catalog.>=) '%lld' "
		"AND (id OPERATOR(pg_catalog.&) '%lld') OPERATOR(pg_catalog.=) '%lld' "
		"ORDER BY id",
		quote_identifier(job->id_column), user_table_name(job->root),
		(long long) layout_floor(layout, from_ms), machine_bits, machine_bits));
}

static RowSort *
assign_ids(const Job *job, const Survey *survey)
{
	Cursor taken = open_taken_ids(job, survey->earliest_ms);
	PastIds ids = past_ids_begin(&job->layout, next_taken_id, &taken);
	RowSort *by_place = row_sort_begin(BY_PLACE);
	RowRef row;

	while (row_sort_get(survey->by_time, &row))
	{
		row.value = past_ids_next(
			&ids,
			layout_tick_at(&job->layout, timestamptz_to_unix_ms(row.value)));
		if (row.value == NO_ID)
			ereport(
				ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
				errmsg("cannot issue IDs past the end of the layout"),
				errdetail(
					"Its last tick is %s, and more rows have times up to "
					"then than it has IDs left.",
					unix_ms_to_cstring(layout_last_tick_ms(&job->layout))),
				errhint("Correct the latest times, or set an idgen.layout that "
						"lasts longer."));
		row_sort_put(by_place, &row);
	}
	row_sort_end(survey->by_time);
	cursor_close(&taken);
	return by_place;
}

/*
 * Returns how many rows it filled.  Connect to SPI first.
 *
 * Locking each row first would cost nearly as much as the update.  So the first
 * pass misses those that others change meanwhile, and later ones lock the rest.
 */
static int64
backfill(Oid table, const char *id_column, const char *time_column)
{
	Job job = job_begin(table, id_column, time_column);
	int64 total = 0;
	int64 missed_before = PG_INT64_MAX;

	for (bool first_pass = true;; first_pass = false)
	{
		Survey survey =
			survey_rows(&job, !first_pass || !compat_snapshots_keep_tids());
		RowSort *ids;
		int64 missed;

		raise_if_unusable_times(&job, &survey);
		if (survey.usable == 0)
		{
			row_sort_end(survey.by_time);
			return total;
		}
		if (first_pass)
			job_claim_ids(&job);

		ids = assign_ids(&job, &survey);
		missed = survey.usable - write_ids(&job, ids);
		row_sort_end(ids);
		total += survey.usable - missed;
		if (missed == 0)
			return total;
		if (first_pass)
			continue;

		/* Only a trigger can make us miss a row that we have locked. */
		if (missed >= missed_before)
			ereport(ERROR, errcode(ERRCODE_TRIGGERED_ACTION_EXCEPTION),
					errmsg("a trigger keeps %lld of the rows in table \"%s\" "
						   "from getting IDs",
						   (long long) missed, get_rel_name(table)),
					errhint("No row has been changed. Disable it for the "
							"backfill."));
		missed_before = missed;
	}
}

SQL_FUNCTION(idgen_backfill);
Datum
idgen_backfill(PG_FUNCTION_ARGS)
{
	int64 filled;

	PreventCommandIfReadOnly("idgen_backfill()");
	require_read_committed("idgen_backfill()");

	SPI_connect();
	filled = backfill(PG_GETARG_OID(0), NameStr(*PG_GETARG_NAME(1)),
					  NameStr(*PG_GETARG_NAME(2)));
	SPI_finish();
	PG_RETURN_INT64(filled);
}
