/*
 * backfill.c
 *	  Sorts the rows by time to give them IDs, and back by place to store those.
 *
 * Rows are known by ctid.  No other row can come to have one of those, as the
 * snapshot of the calling statement keeps old versions from being pruned.
 * Where old_snapshot_threshold undoes that, the rows are locked first.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "backfill/backfill.h"
#include "backfill/writer.h"
#include "base/clock.h"
#include "base/user_table.h"
#include "core/past_ids.h"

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
 * Locking each row first would cost nearly as much as the update.  So the first
 * pass misses those that others change meanwhile, and later ones lock the rest.
 */
int64
backfill(Oid table, const char *id_column, const char *time_column)
{
	Job job = job_begin(table, id_column, time_column);
	int64 total = 0;
	int64 missed_before = PG_INT64_MAX;

	for (bool first_pass = true;; first_pass = false)
	{
		Survey survey =
			survey_rows(&job, !first_pass || !compat_snapshots_keep_places());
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
