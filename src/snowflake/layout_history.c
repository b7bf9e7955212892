/*
 * layout_history.c
 *	  Compares a layout with the state record, which speaks for the server, and
 *	  with the lease rows, which speak for one database and travel with it.
 *
 * Pure C.
 */
#include "snowflake/layout_history.h"

static int32_t
highest_term(LeaseRows rows)
{
	int32_t term = INT32_MIN;

	for (int i = 0; i < rows.count; i++)
	{
		if (rows.items[i].layout_term > term)
			term = rows.items[i].layout_term;
	}
	return term;
}

static bool
is_retired(const Record *record, const Layout *layout)
{
	for (int i = 0; i < record->retired_layout_count; i++)
	{
		if (layout_equal(&record->retired_layouts[i], layout))
			return true;
	}
	return false;
}

static bool
has_issued(const Record *record)
{
	for (int i = 0; i < record->horizon_count; i++)
	{
		if (record->horizons[i].until_ms != 0)
			return true;
	}
	return false;
}

bool
layout_history_in_use(const Record *record, const Holder *self,
					  const Layout *layout)
{
	return record_belongs_to(record, self) && has_issued(record) &&
		   layout_equal(&record->layout, layout);
}

const Layout *
layout_history_table_conflict(LeaseRows rows, const Layout *layout,
							  const Record *record)
{
	int32_t term = highest_term(rows);

	for (int i = 0; i < rows.count; i++)
	{
		const LeaseRow *row = &rows.items[i];

		if (row->layout_term == term && !layout_equal(&row->layout, layout) &&
			(record == NULL || !is_retired(record, &row->layout)))
			return &row->layout;
	}
	return NULL;
}

const Layout *
layout_history_conflict(const Record *record, LeaseRows rows,
						const Holder *self, const Layout *layout)
{
	/* A standby's file is as old as its base backup, but its table is not. */
	bool table_overrules =
		!record_belongs_to(record, self) && rows.count > 0 &&
		layout_history_table_conflict(rows, layout, NULL) == NULL;

	if (has_issued(record) && !layout_equal(&record->layout, layout) &&
		!table_overrules)
		return &record->layout;
	return layout_history_table_conflict(rows, layout, record);
}

/* Retiring a layout in the record gives consent for every database. */
static void
retire(Record *record, const Layout *layout, Allocator allocate)
{
	if (is_retired(record, layout))
		return;
	record->retired_layouts =
		array_grow(allocate, record->retired_layouts,
				   record->retired_layout_count, 1, sizeof(Layout));
	record->retired_layouts[record->retired_layout_count++] = *layout;
}

void
layout_history_accept(Record *record, LeaseRows rows, const Layout *layout,
					  Allocator allocate)
{
	const Layout *other;

	if (has_issued(record) && !layout_equal(&record->layout, layout))
		retire(record, &record->layout, allocate);
	while ((other = layout_history_table_conflict(rows, layout, record)) !=
		   NULL)
		retire(record, other, allocate);
}

bool
layout_history_term(LeaseRows rows, const Layout *layout, int32_t *term)
{
	bool current = layout_history_table_conflict(rows, layout, NULL) == NULL;

	*term = rows.count > 0 ? highest_term(rows) : 0;
	if (!current)
		*term = term_after(*term);
	return current;
}
