/*
 * options.h
 *	  The options of a connection, and the lists of hosts among them.  It is a
 *	  header because PGXS builds a second library from one source file.
 */
#ifndef IDGEN_LIBPQ_OPTIONS_H
#define IDGEN_LIBPQ_OPTIONS_H

#include <libpq-fe.h>

#include "lib/stringinfo.h"
#include "nodes/pg_list.h"

#define MAX_OPTIONS 128

typedef struct Options
{
	const char *keywords[MAX_OPTIONS + 1];
	const char *values[MAX_OPTIONS + 1];
	int count;
} Options;

static inline const char *
get_option(const Options *options, const char *keyword)
{
	for (int i = options->count - 1; i >= 0; i--)
	{
		if (strcmp(options->keywords[i], keyword) == 0)
			return options->values[i];
	}
	return NULL;
}

/* libpq takes the last value of a keyword. */
static inline void
add_option(Options *options, const char *keyword, const char *value)
{
	if (options->count == MAX_OPTIONS)
		elog(ERROR, "too many connection options");
	options->keywords[options->count] = pstrdup(keyword);
	options->values[options->count++] = pstrdup(value);
}

/* Frees the list. */
static inline Options
options_from(PQconninfoOption *list)
{
	Options options = {0};

	if (list == NULL)
		elog(ERROR, "could not read the connection options");
	for (const PQconninfoOption *option = list; option->keyword; option++)
	{
		if (option->val != NULL)
			add_option(&options, option->keyword, option->val);
	}
	PQconninfoFree(list);
	return options;
}

/* As libpq splits lists of hosts and ports: at every comma. */
static inline List *
split_option(const Options *options, const char *keyword)
{
	const char *value = get_option(options, keyword);
	List *items = NIL;

	while (value != NULL && (items != NIL || value[0] != '\0'))
	{
		size_t length = strcspn(value, ",");

		items = lappend(items, pnstrdup(value, length));
		value = value[length] == ',' ? value + length + 1 : NULL;
	}
	return items;
}

/* An item that is left out stands for the default, whatever that is. */
static inline bool
may_name(List *items, int index, const char *name)
{
	const char *item = index < list_length(items) ? list_nth(items, index) : "";

	return item[0] == '\0' || strcmp(item, name) == 0;
}

static inline void
drop_item(Options *options, const char *keyword, int index)
{
	List *items = split_option(options, keyword);
	StringInfo rest = makeStringInfo();
	ListCell *cell;

	if (list_length(items) < 2)
		return;
	items = list_delete_nth_cell(items, index);
	foreach (cell, items)
		appendStringInfo(rest, "%s%s", cell == list_head(items) ? "" : ",",
						 (const char *) lfirst(cell));

	for (int i = 0; i < options->count; i++)
	{
		if (strcmp(options->keywords[i], keyword) == 0)
			options->values[i] = rest->data;
	}
}

/* Returns false if no other host is left.  A service file may list them. */
static inline bool
drop_current_host(PGconn *connection, Options *options)
{
	List *hosts;
	List *ports;

	*options = options_from(PQconninfo(connection));
	ports = split_option(options, "port");
	hosts = split_option(options, "host");
	if (hosts == NIL)
		hosts = split_option(options, "hostaddr");

	for (int i = 0; list_length(hosts) > 1 && i < list_length(hosts); i++)
	{
		if (may_name(hosts, i, PQhost(connection)) &&
			may_name(ports, i, PQport(connection)))
		{
			drop_item(options, "host", i);
			drop_item(options, "hostaddr", i);
			drop_item(options, "port", i);
			return true;
		}
	}
	return false;
}

#endif
