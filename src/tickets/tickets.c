/*
 * tickets.c
 *	  The SQL functions that give tickets.  They choose between a local sequence
 *	  and the coordinator.  Each call site of ticket_next() looks its sequence
 *	  up once in a statement, and then goes straight to the cache.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "utils/inval.h"
#include "utils/rangetypes.h"
#include "utils/varlena.h"

#include "snowflake/shared.h"
#include "tickets/tickets.h"
#include "util/sql_function.h"

#define MAX_NAME_SIZE 1000

/*
 * A call site's cache entry, kept in fn_extra.  The other fields are all that
 * the lookup and its checks depended on: if one differs, it is done again.
 */
typedef struct CallSite
{
	CacheHandle handle;
	TimestampTz statement;
	uint64 lookup_epoch;
	Oid user;
	char *search_path;
	size_t name_size;
	char name[FLEXIBLE_ARRAY_MEMBER];
} CallSite;

/*
 * Advances whenever a lock on a sequence may have been released, or a relation
 * has changed.  The statement's start time cannot tell that, because a
 * procedure can end transactions and drop sequences within one statement.
 */
static uint64 lookup_epoch;

static void
on_transaction_event(XactEvent event, void *arg)
{
	lookup_epoch++;
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId self,
						SubTransactionId parent, void *arg)
{
	lookup_epoch += event == SUBXACT_EVENT_ABORT_SUB;
}

static void
on_relation_change(Datum arg, Oid relation)
{
	lookup_epoch++;
}

static void
watch_for_changes(void)
{
	if (lookup_epoch != 0)
		return;
	CacheRegisterRelcacheCallback(on_relation_change, 0);
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
	lookup_epoch = 1;
}

static inline bool
is_current(const CallSite *site, const text *name)
{
	return site != NULL && site->lookup_epoch == lookup_epoch &&
		   site->statement == GetCurrentStatementStartTimestamp() &&
		   site->user == GetUserId() &&
		   site->name_size == VARSIZE_ANY_EXHDR(name) &&
		   memcmp(site->name, VARDATA_ANY(name), site->name_size) == 0 &&
		   strcmp(site->search_path, namespace_search_path) == 0;
}

static void
remember(FmgrInfo *function, const text *name, CacheHandle handle)
{
	size_t name_size = VARSIZE_ANY_EXHDR(name);
	size_t path_size = strlen(namespace_search_path) + 1;
	CallSite *site = MemoryContextAlloc(
		function->fn_mcxt, sizeof(CallSite) + name_size + path_size);

	watch_for_changes();
	*site = (CallSite){.handle = handle,
					   .statement = GetCurrentStatementStartTimestamp(),
					   .lookup_epoch = lookup_epoch,
					   .user = GetUserId(),
					   .search_path = site->name + name_size,
					   .name_size = name_size};
	memcpy(site->name, VARDATA_ANY(name), name_size);
	memcpy(site->search_path, namespace_search_path, path_size);

	if (function->fn_extra != NULL)
		pfree(function->fn_extra);
	function->fn_extra = site;
}

/* utf8_argument() is called only to refuse a name that is too long. */
static List *
name_argument(FunctionCallInfo fcinfo)
{
	(void) utf8_argument(fcinfo, 0, "sequence name", MAX_NAME_SIZE);
	return textToQualifiedNameList(PG_GETARG_TEXT_PP(0));
}

/*
 * Returns whether tickets come from a coordinator.  The keeper fetches them
 * with its own role's privileges there, so a role here needs permission of its
 * own: EXECUTE on ticket_block_remote().  Without that, this raises an error.
 */
static bool
may_use_coordinator(FunctionCallInfo fcinfo)
{
	if (shared_settings().coordinator_hash == 0)
		return false;
	if (!compat_may_execute(sibling_function(fcinfo->flinfo->fn_oid,
											 "ticket_block_remote",
											 (Oid[]){TEXTOID}, 1)))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for the coordinator's tickets"),
				errdetail("This server takes them from idgen.coordinator."),
				errhint("A superuser can GRANT EXECUTE ON FUNCTION "
						"ticket_block_remote to the role, in this database."));
	return true;
}

static Datum
block_to_range(TicketBlock block)
{
	RangeBound lower = {.val = Int64GetDatum(block.end - block.count),
						.inclusive = true,
						.lower = true};
	RangeBound upper = {.val = Int64GetDatum(block.end)};

	return RangeTypePGetDatum(compat_make_range(
		lookup_type_cache(INT8RANGEOID, TYPECACHE_RANGE_INFO), &lower, &upper));
}

static pg_noinline int64
look_up_and_take(FunctionCallInfo fcinfo, const text *given)
{
	List *name = name_argument(fcinfo);
	CacheHandle handle;
	int64_t ticket;

	if (!may_use_coordinator(fcinfo) || !remote_ticket(name, &handle, &ticket))
		ticket = local_ticket(name, &handle);
	remember(fcinfo->flinfo, given, handle);
	return ticket;
}

SQL_FUNCTION(ticket_next);
Datum
ticket_next(PG_FUNCTION_ARGS)
{
	const text *name = PG_GETARG_TEXT_PP(0);
	const CallSite *site = fcinfo->flinfo->fn_extra;
	int64_t ticket;

	if (likely(is_current(site, name) &&
			   cache_take_ticket(site->handle, &ticket)))
		PG_RETURN_INT64(ticket);
	PG_RETURN_INT64(look_up_and_take(fcinfo, name));
}

SQL_FUNCTION(ticket_block);
Datum
ticket_block(PG_FUNCTION_ARGS)
{
	List *name = name_argument(fcinfo);
	TicketBlock block;

	if (!may_use_coordinator(fcinfo) || !remote_block(name, &block))
		block = local_block(name);
	return block_to_range(block);
}

SQL_FUNCTION(ticket_block_local);
Datum
ticket_block_local(PG_FUNCTION_ARGS)
{
	return block_to_range(local_block(name_argument(fcinfo)));
}

SQL_FUNCTION(ticket_block_remote);
Datum
ticket_block_remote(PG_FUNCTION_ARGS)
{
	TicketBlock block;

	if (!remote_block(name_argument(fcinfo), &block))
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("this server has no coordinator to take tickets from"),
				errhint("Set idgen.coordinator, or call ticket_block()."));
	return block_to_range(block);
}
