/*
 * named_layouts.c
 *	  Finds the defaults that name a layout, and compares layouts so named with
 *	  the server's.
 *
 * The defaults come straight from the catalogs, so this needs no privilege or
 * lock on any user's table.  One that is dropped meanwhile is passed over.
 */
#include "postgres.h"

#include "compat.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "snowflake/claim_table.h"
#include "snowflake/layout_history.h"
#include "snowflake/named_layouts.h"
#include "snowflake/record.h"
#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"
#include "util/errors.h"

/* A default that names another layout than the server's. */
typedef struct OtherDefault
{
	ObjectAddress owner; /* a column or a domain */
	Layout layout;
} OtherDefault;

typedef struct Search
{
	const Layout *server;
	Oid function;
	ObjectAddress owner; /* of the default that is being searched */
	List *found;
} Search;

/* The server's layout, and what knows the layouts that it has replaced. */
typedef struct History
{
	const Layout *server;
	StateFile file;
	ClaimRows rows;
} History;

uint64 named_layouts_version;

/* Earlier layouts that have passed in this session, under passed_under. */
static List *passed;
static Layout passed_under;

static Oid
named_layouts_function(void)
{
	Oid extension = get_extension_oid("idgen", true);
	Datum schema = ObjectIdGetDatum(compat_extension_schema(extension));
	Oid type = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid,
							   CStringGetDatum("snowflake_layout"), schema);
	Oid function = GetSysCacheOid3(
		PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("snowflake_next"),
		PointerGetDatum(buildoidvector(&type, 1)), schema);

	/* Until the extension is updated, anyone could make one of this name. */
	return getExtensionOfObject(ProcedureRelationId, function) == extension
			   ? function
			   : InvalidOid;
}

/* A temporary object has come from no other server, so it does not count. */
static bool
is_permanent(const ObjectAddress *owner)
{
	Oid schema = owner->classId == RelationRelationId
					 ? get_rel_namespace(owner->objectId)
					 : GetSysCacheOid1(TYPEOID, Anum_pg_type_typnamespace,
									   ObjectIdGetDatum(owner->objectId));

	return OidIsValid(schema) && !isAnyTempNamespace(schema);
}

/* An argument that is no constant is checked only when the call runs. */
static void
note_argument(const Node *argument, Search *search)
{
	const Const *constant;
	OtherDefault other = {.owner = search->owner};

	if (IsA(argument, NamedArgExpr))
		argument = (const Node *) ((const NamedArgExpr *) argument)->arg;
	constant = (const Const *) argument;
	if (!IsA(argument, Const) || constant->constisnull)
		return;

	other.layout = layout_from_datum(constant->constvalue);
	if (!layout_equal(&other.layout, search->server) &&
		is_permanent(&other.owner))
		search->found = lappend(search->found, memcpy(palloc(sizeof(other)),
													  &other, sizeof(other)));
}

static bool
search_expression(Node *node, void *context)
{
	Search *search = context;

	if (node == NULL)
		return false;
	if (IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == search->function)
		note_argument(linitial(((FuncExpr *) node)->args), search);
	return expression_tree_walker(node, search_expression, search);
}

static void
search_default(Datum tree, Search *search)
{
	(void) search_expression(stringToNode(TextDatumGetCString(tree)), search);
}

static void
search_column_default(Oid oid, Search *search)
{
	Relation catalog = table_open(AttrDefaultRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_attrdef_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(oid));
	scan =
		systable_beginscan(catalog, AttrDefaultOidIndexId, true, NULL, 1, &key);
	if (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_attrdef row = (Form_pg_attrdef) GETSTRUCT(tuple);
		bool is_null;
		Datum tree = heap_getattr(tuple, Anum_pg_attrdef_adbin,
								  RelationGetDescr(catalog), &is_null);

		ObjectAddressSubSet(search->owner, RelationRelationId, row->adrelid,
							row->adnum);
		if (!is_null)
			search_default(tree, search);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

static void
search_domain_default(Oid oid, Search *search)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(oid));
	bool is_null;
	Datum tree;

	if (!HeapTupleIsValid(tuple))
		return;
	tree =
		SysCacheGetAttr(TYPEOID, tuple, Anum_pg_type_typdefaultbin, &is_null);
	ObjectAddressSet(search->owner, TypeRelationId, oid);
	if (!is_null)
		search_default(tree, search);
	ReleaseSysCache(tuple);
}

/* Returns a list of OtherDefault. */
static List *
other_defaults(const Layout *server)
{
	Search search = {.server = server, .function = named_layouts_function()};
	Relation catalog;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	if (!OidIsValid(search.function))
		return NIL;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(ProcedureRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(search.function));
	catalog = table_open(DependRelationId, AccessShareLock);
	scan = systable_beginscan(catalog, DependReferenceIndexId, true, NULL,
							  lengthof(keys), keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend dependent = (Form_pg_depend) GETSTRUCT(tuple);

		CHECK_FOR_INTERRUPTS();
		if (dependent->classid == AttrDefaultRelationId)
			search_column_default(dependent->objid, &search);
		else if (dependent->classid == TypeRelationId)
			search_domain_default(dependent->objid, &search);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return search.found;
}

static History
history_read(const Layout *server)
{
	ClaimRows rows = claim_table_read();

	return (History){server, state_file_peek(server), rows};
}

/*
 * The state file stays behind in a failover, a dump and pg_upgrade.  There the
 * database's earlier claims show that it has left the layout.
 */
static bool
passes(const History *history, const Layout *named)
{
	for (int i = 0; i < history->rows.count; i++)
	{
		if (layout_equal(&history->rows.items[i].layout, named))
			return true;
	}
	return layout_history_is_retired(&history->file, named);
}

static const OtherDefault *
first_refused(const History *history, const List *defaults)
{
	ListCell *cell;

	foreach (cell, defaults)
	{
		const OtherDefault *other = lfirst(cell);

		if (!passes(history, &other->layout))
			return other;
	}
	return NULL;
}

static const char *
describe_owner(const OtherDefault *other)
{
	const char *description = getObjectDescription(&other->owner, true);

	return description != NULL ? description : "a dropped object";
}

static const char *
describe_mismatch(const History *history, const OtherDefault *other)
{
	return psprintf("The default of %s names \"%s\", and idgen.layout is "
					"\"%s\".",
					describe_owner(other), layout_to_cstring(&other->layout),
					layout_to_cstring(history->server));
}

/* Setting another layout would stop a server that has issued IDs. */
static const char *
advise(const History *history, const Layout *named, bool is_in_default)
{
	Holder self = identity_of_server();
	const char *otherwise =
		is_in_default ? "call idgen_accept_layout() in this database on the "
						"primary to keep this server's"
					  : "name this server's layout in the call";

	if (layout_history_in_use(&history->file, &self, history->server))
		return psprintf("This server has issued IDs under its own layout. Use "
						"a server with the named one, or %s.",
						otherwise);
	return psprintf("Give this server the named layout (LOAD 'idgen'; ALTER "
					"SYSTEM SET idgen.layout = '%s'; SELECT pg_reload_conf()), "
					"or %s.",
					layout_to_cstring(named), otherwise);
}

static void
raise_mismatch(const char *detail, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
			errmsg("idgen.layout differs from the layout given to "
				   "snowflake_next()"),
			errdetail_internal("%s", detail), errhint("%s", hint));
}

static void
check_defaults(const Layout *server, const List *defaults)
{
	const OtherDefault *refused;
	History history;

	if (defaults == NIL)
		return;
	history = history_read(server);
	refused = first_refused(&history, defaults);
	if (refused != NULL)
		raise_mismatch(describe_mismatch(&history, refused),
					   advise(&history, &refused->layout, true));
}

/* The call cannot tell where it stands, so look for a default like it. */
static void
refuse_call(const History *history, const Layout *named)
{
	ListCell *cell;

	foreach (cell, other_defaults(history->server))
	{
		const OtherDefault *other = lfirst(cell);

		if (layout_equal(&other->layout, named))
			raise_mismatch(describe_mismatch(history, other),
						   advise(history, named, true));
	}
	raise_mismatch(psprintf("The call names \"%s\", and idgen.layout is "
							"\"%s\".",
							layout_to_cstring(named),
							layout_to_cstring(history->server)),
				   advise(history, named, false));
}

static bool
has_passed(const Layout *server, const Layout *named)
{
	ListCell *cell;

	if (!layout_equal(server, &passed_under))
	{
		list_free_deep(passed);
		passed = NIL;
		passed_under = *server;
	}
	foreach (cell, passed)
	{
		if (layout_equal(lfirst(cell), named))
			return true;
	}
	return false;
}

void
named_layouts_check_call(const Layout *server, const Layout *named)
{
	MemoryContext caller_context;
	History history;

	if (layout_equal(named, server) || has_passed(server, named))
		return;

	/* If the setting has been changed without consent, that is the fault. */
	(void) server_layout();
	history = history_read(server);
	if (!passes(&history, named))
		refuse_call(&history, named);

	caller_context = MemoryContextSwitchTo(TopMemoryContext);
	passed =
		lappend(passed, memcpy(palloc(sizeof(Layout)), named, sizeof(Layout)));
	MemoryContextSwitchTo(caller_context);
}

static void
on_relation_change(Datum arg, Oid relation)
{
	named_layouts_version++;
}

void
named_layouts_init(void)
{
	CacheRegisterRelcacheCallback(on_relation_change, (Datum) 0);
}

void
named_layouts_check_database(const Layout *server)
{
	if (!record_has_horizon(COUNTER_SNOWFLAKE))
		check_defaults(server, other_defaults(server));
}

void
named_layouts_check_column(const Layout *server, Oid table, const char *column)
{
	AttrNumber number = get_attnum(table, column);
	Search search = {.server = server, .function = named_layouts_function()};
	Relation relation = table_open(table, NoLock);

	ObjectAddressSubSet(search.owner, RelationRelationId, table, number);
	(void) search_expression(build_column_default(relation, number), &search);
	table_close(relation, NoLock);
	check_defaults(server, search.found);
}

const Layout *
named_layouts_accept(const Layout *server)
{
	History history = history_read(server);
	const OtherDefault *refused =
		first_refused(&history, other_defaults(server));
	ClaimRow as_row = {0};
	StateFile file;

	if (refused == NULL)
		return NULL;

	as_row.layout = refused->layout;
	shared_lock_file();
	file = state_file_read(server);
	layout_history_accept(&file, (ClaimRows){&as_row, 1}, server, palloc0);
	state_file_write(&file);
	shared_unlock_file();
	return &refused->layout;
}

const char *
named_layouts_advice(const Layout *server, const StateFile *file,
					 ClaimRows rows)
{
	History history = {server, *file, rows};
	List *defaults = other_defaults(server);
	const OtherDefault *refused = first_refused(&history, defaults);

	if (refused != NULL)
		return psprintf("Calls that name another layout fail. %s %s",
						describe_mismatch(&history, refused),
						advise(&history, &refused->layout, true));
	if (defaults != NIL)
		return psprintf("The default of %s names an earlier layout, which a "
						"dump would pass on; adopt the column again, or "
						"change the default.",
						describe_owner(linitial(defaults)));
	return NULL;
}
