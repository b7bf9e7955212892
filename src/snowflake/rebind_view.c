/*
 * rebind_view.c
 *	  Lets the update from 0.1.0 point users' views at the new idgen_leases. The
 *	  script creates this function, and drops it again.
 *
 * CREATE OR REPLACE VIEW would not do.  Reading a literal can run a domain's
 * constraints, and so whatever the view's owner likes, and the script runs as a
 * superuser.
 */
#include "postgres.h"

#include "compat.h"

#include "access/relation.h"
#include "commands/view.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/guc.h"

/* As REFRESH MATERIALIZED VIEW does, this keeps the owner's code confined. */
static Query *
parse_as(Oid owner, const char *sql)
{
	Oid user;
	int context;
	int settings_level;
	Query *query;

	GetUserIdAndSecContext(&user, &context);
	SetUserIdAndSecContext(owner, context | SECURITY_RESTRICTED_OPERATION);
	settings_level = NewGUCNestLevel();
	creating_extension = false;

	query = parse_analyze_fixedparams(
		linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT)), sql, NULL,
		0, NULL);

	creating_extension = true;
	AtEOXact_GUC(false, settings_level);
	SetUserIdAndSecContext(user, context);
	return query;
}

/* Gives a view or a materialized view this query in place of its own. */
SQL_FUNCTION(idgen_rebind_view);
Datum
idgen_rebind_view(PG_FUNCTION_ARGS)
{
	Relation view;

	if (!creating_extension)
		elog(ERROR, "only the extension's script may rebind a view");
	view = relation_open(PG_GETARG_OID(0), AccessExclusiveLock);
	StoreViewQuery(
		RelationGetRelid(view),
		parse_as(view->rd_rel->relowner, text_to_cstring(PG_GETARG_TEXT_PP(1))),
		true);
	relation_close(view, NoLock);
	PG_RETURN_VOID();
}
