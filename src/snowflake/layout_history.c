/*
 * layout_history.c
 *	  Compares a layout with the state file, which speaks for the server, and
 *	  with idgen_leases, which speaks for one database.
 *
 * Pure C.
 */
#include "snowflake/layout_history.h"

/* The most that one idgen_accept_layout() retires, as all sessions wait. */
#define MAX_RETIRED 16

static int32_t
highest_term(ClaimRows rows)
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
has_trusted_layout(ClaimRows rows)
{
	int32_t term = highest_term(rows);

	for (int i = 0; i < rows.count; i++)
	{
		if (rows.items[i].layout_term == term && !rows.items[i].is_untrusted)
			return true;
	}
	return false;
}

bool
layout_history_is_retired(const StateFile *file, const Layout *layout)
{
	for (int i = 0; i < file->retired_layout_count; i++)
	{
		if (layout_equal(&file->retired_layouts[i], layout))
			return true;
	}
	return false;
}

static bool
has_issued(const StateFile *file)
{
	for (int i = 0; i < file->horizon_count; i++)
	{
		if (file->horizons[i].until_ms != 0)
			return true;
	}
	return false;
}

bool
layout_history_in_use(const StateFile *file, const Holder *self,
					  const Layout *layout)
{
	return state_file_belongs_to(file, self) && has_issued(file) &&
		   layout_equal(&file->layout, layout);
}

/*
 * Returns a layout of the rows' highest term that differs from this one, or
 * NULL.  If "file" is not NULL, the layouts that it has retired do not count.
 */
static const Layout *
table_conflict(ClaimRows rows, const Layout *layout, const StateFile *file)
{
	int32_t term = highest_term(rows);

	for (int i = 0; i < rows.count; i++)
	{
		const ClaimRow *row = &rows.items[i];

		if (row->layout_term == term && !layout_equal(&row->layout, layout) &&
			(file == NULL || !layout_history_is_retired(file, &row->layout)))
			return &row->layout;
	}
	return NULL;
}

const Layout *
layout_history_conflict(const StateFile *file, ClaimRows rows,
						const Holder *self, const Layout *layout)
{
	/*
	 * A standby's file is as old as its base backup, while its table is up to
	 * date.  So if the file is another server's, the table has the last word.
	 */
	bool table_overrules = !state_file_belongs_to(file, self) &&
						   has_trusted_layout(rows) &&
						   table_conflict(rows, layout, NULL) == NULL;

	if (has_issued(file) && !layout_equal(&file->layout, layout) &&
		!table_overrules)
		return &file->layout;
	return table_conflict(rows, layout, file);
}

/*
 * The file is shared, so a layout that is retired there is for all databases.
 */
static void
retire(StateFile *file, const Layout *layout, Allocator allocate)
{
	if (layout_history_is_retired(file, layout))
		return;
	file->retired_layouts =
		array_grow(allocate, file->retired_layouts, file->retired_layout_count,
				   1, sizeof(Layout));
	file->retired_layouts[file->retired_layout_count++] = *layout;
}

void
layout_history_accept(StateFile *file, ClaimRows rows, const Layout *layout,
					  Allocator allocate)
{
	if (has_issued(file) && !layout_equal(&file->layout, layout))
		retire(file, &file->layout, allocate);
	for (int i = 0; i < MAX_RETIRED; i++)
	{
		const Layout *other = table_conflict(rows, layout, file);

		if (other == NULL)
			break;
		retire(file, other, allocate);
	}
}

bool
layout_history_term(ClaimRows rows, const Layout *layout, int32_t *term)
{
	bool current = table_conflict(rows, layout, NULL) == NULL;

	*term = rows.count > 0 ? highest_term(rows) : 0;
	if (!current)
		*term = term_after(*term);
	return current;
}
