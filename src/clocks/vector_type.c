/*
 * vector_type.c
 *	  The type vector_clock: its text, binary and jsonb forms, and the SQL
 *	  functions that tick, merge and compare it.  It keeps no state in the
 *	  server.
 *
 * Text goes through the server's JSON lexer and not through jsonb, which would
 * read all of a huge input, and drop one of two entries for a node.  Nor does
 * jsonb go through text, in which a number of a few bytes can take 128 kB.
 */
#include "postgres.h"

#include "compat.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/jsonb.h"
#include "utils/numeric.h"

#include "clocks/vector_clock.h"

static inline Vector
vector_of(bytea *detoasted)
{
	return (Vector){(const uint8 *) VARDATA_ANY(detoasted),
					VARSIZE_ANY_EXHDR(detoasted)};
}

/* NULL counts as the empty clock. */
static inline Vector
vector_argument(FunctionCallInfo fcinfo, int position)
{
	if (PG_ARGISNULL(position))
		return (Vector){0};
	return vector_of(PG_GETARG_BYTEA_PP(position));
}

/*
 * These two raise an error, or report it to a context that takes soft errors
 * and return false.
 */
static inline bool
check_entry_count(int64 count, Node *context)
{
	if (count > VECTOR_MAX_ENTRIES)
		ereturn(context, false, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("vector clock has too many entries"),
				errdetail("The limit is %d.", VECTOR_MAX_ENTRIES),
				errhint("Name a node for each server or device, not for each "
						"request."));
	return true;
}

static inline bool
check_node_size(size_t size, Node *context)
{
	if (size == 0 || size > VECTOR_MAX_NODE_SIZE)
		ereturn(context, false, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid node name for a vector clock"),
				errdetail("It has %zu bytes.", size),
				errhint("Use a name of 1 to %d bytes.", VECTOR_MAX_NODE_SIZE));
	return true;
}

/* Collects entries in any order, for builder_finish() to sort and store. */
typedef struct Builder
{
	StringInfoData entries;
	int count;
	size_t size;   /* in the stored form, at most */
	Node *context; /* for soft errors, or NULL */
} Builder;

static Builder
builder_begin(Node *context)
{
	Builder builder = {.context = context};

	initStringInfo(&builder.entries);
	return builder;
}

static bool
add_entry(Builder *builder, const char *node, int64 count)
{
	VectorEntry entry = {node, strlen(node), count};

	CHECK_FOR_INTERRUPTS();
	if (!check_entry_count(builder->count + 1, builder->context) ||
		!check_node_size(entry.node_size, builder->context))
		return false;
	if (count < 0)
		ereturn(builder->context, false,
				errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("invalid count for node \"%s\" in a vector clock", node),
				errdetail("Counts are whole numbers from 0 to %lld.",
						  (long long) PG_INT64_MAX),
				errhint("Write it in digits, with no sign or exponent."));

	appendBinaryStringInfo(&builder->entries, (const char *) &entry,
						   sizeof(entry));
	builder->count++;
	builder->size += vector_entry_size(&entry);
	return true;
}

static Datum
builder_finish(Builder *builder)
{
	VectorEntry *entries = (VectorEntry *) builder->entries.data;
	const VectorEntry *repeat = vector_sort(entries, builder->count);
	bytea *result = palloc(VARHDRSZ + builder->size);

	if (repeat != NULL)
		ereturn(builder->context, (Datum) 0,
				errcode(ERRCODE_DUPLICATE_JSON_OBJECT_KEY_VALUE),
				errmsg("vector clock names node \"%s\" twice", repeat->node),
				errhint("Keep the entry with the higher count."));
	SET_VARSIZE(result, VARHDRSZ + vector_write(entries, builder->count,
												(uint8 *) VARDATA(result)));
	PG_RETURN_BYTEA_P(result);
}

static JsonTokenType
next_token(JsonLexContext *lexer)
{
	return json_lex(lexer) == JSON_SUCCESS ? lexer->token_type
										   : JSON_TOKEN_INVALID;
}

static bool
refuse_token(const Builder *builder, const char *expected)
{
	ereturn(
		builder->context, false, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
		errmsg("invalid vector clock"),
		errdetail("Expected %s. Entries read so far: %d.", expected,
				  builder->count),
		errhint(
			"Write a JSON object of counts, such as {\"a\": 3, \"b\": 1}."));
}

/*
 * Accepts 3.0, which some languages write for 3.  Gives -1 if it is no count.
 */
static int64
count_in_token(const JsonLexContext *lexer)
{
	char *rest;
	int64 count;

	errno = 0;
	count = strtoi64(lexer->token_start, &rest, 10);
	if (*rest == '.')
		rest += 1 + strspn(rest + 1, "0");
	return errno == 0 && rest == lexer->token_terminator ? count : -1;
}

static bool
read_entry(Builder *builder, JsonLexContext *lexer, JsonTokenType token)
{
	char *node;

	if (token != JSON_TOKEN_STRING)
		return refuse_token(builder, "a node's name in double quotes");
	node = pstrdup(lexer->strval->data);
	if (next_token(lexer) != JSON_TOKEN_COLON)
		return refuse_token(builder, "\":\"");
	if (next_token(lexer) != JSON_TOKEN_NUMBER)
		return refuse_token(builder, "a number");
	return add_entry(builder, node, count_in_token(lexer));
}

static bool
read_text(Builder *builder, char *text)
{
	JsonLexContext *lexer = compat_json_lexer(text);
	JsonTokenType token;

	if (next_token(lexer) != JSON_TOKEN_OBJECT_START)
		return refuse_token(builder, "\"{\"");
	while ((token = next_token(lexer)) != JSON_TOKEN_OBJECT_END)
	{
		if (builder->count > 0)
		{
			if (token != JSON_TOKEN_COMMA)
				return refuse_token(builder, "\",\" or \"}\"");
			token = next_token(lexer);
		}
		if (!read_entry(builder, lexer, token))
			return false;
	}
	return next_token(lexer) == JSON_TOKEN_END ||
		   refuse_token(builder, "nothing after \"}\"");
}

static Datum
from_text(char *text, Node *context)
{
	Builder builder = builder_begin(context);

	return read_text(&builder, text) ? builder_finish(&builder) : (Datum) 0;
}

static int
compare_numeric(Numeric a, int64 b)
{
	Numeric other = int64_to_numeric(b);
	int order = DatumGetInt32(DirectFunctionCall2(
		numeric_cmp, NumericGetDatum(a), NumericGetDatum(other)));

	pfree(other);
	return order;
}

/* Gives -1 if it is no count, as count_in_token() does. */
static int64
count_in_numeric(Numeric number)
{
	int64 rounded;

	if (compare_numeric(number, 0) < 0 ||
		compare_numeric(number, PG_INT64_MAX) > 0)
		return -1;
	rounded = DatumGetInt64(
		DirectFunctionCall1(numeric_int8, NumericGetDatum(number)));
	return compare_numeric(number, rounded) == 0 ? rounded : -1;
}

static char *
to_text(Vector clock)
{
	StringInfo text = makeStringInfo();
	VectorEntry entry;

	appendStringInfoChar(text, '{');
	while (vector_read(&clock, &entry))
	{
		appendStringInfoString(text, text->len > 1 ? ", " : "");
		escape_json(text, pnstrdup(entry.node, entry.node_size));
		appendStringInfo(text, ": %lld", (long long) entry.count);
	}
	appendStringInfoChar(text, '}');
	return text->data;
}

SQL_FUNCTION(vector_clock_in);
Datum
vector_clock_in(PG_FUNCTION_ARGS)
{
	return from_text(PG_GETARG_CSTRING(0), fcinfo->context);
}

SQL_FUNCTION(vector_clock_out);
Datum
vector_clock_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(to_text(vector_argument(fcinfo, 0)));
}

SQL_FUNCTION(vector_clock_recv);
Datum
vector_clock_recv(PG_FUNCTION_ARGS)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	uint32 count = pq_getmsgint(message, 4);
	Builder builder = builder_begin(NULL);

	(void) check_entry_count(count, NULL);
	for (uint32 i = 0; i < count; i++)
	{
		const char *node = pq_getmsgstring(message);

		(void) add_entry(&builder, node, pq_getmsgint64(message));
	}
	return builder_finish(&builder);
}

SQL_FUNCTION(vector_clock_send);
Datum
vector_clock_send(PG_FUNCTION_ARGS)
{
	Vector clock = vector_argument(fcinfo, 0);
	StringInfoData message;
	VectorEntry entry;
	uint32 count = 0;

	for (Vector rest = clock; vector_read(&rest, &entry);)
		count++;

	pq_begintypsend(&message);
	pq_sendint32(&message, count);
	while (vector_read(&clock, &entry))
	{
		pq_sendstring(&message, pnstrdup(entry.node, entry.node_size));
		pq_sendint64(&message, (uint64) entry.count);
	}
	PG_RETURN_BYTEA_P(pq_endtypsend(&message));
}

SQL_FUNCTION(vector_clock_from_jsonb);
Datum
vector_clock_from_jsonb(PG_FUNCTION_ARGS)
{
	Jsonb *given = PG_GETARG_JSONB_P(0);
	JsonbIterator *iterator = JsonbIteratorInit(&given->root);
	Builder builder = builder_begin(NULL);
	JsonbValue item;

	if (JsonbIteratorNext(&iterator, &item, true) != WJB_BEGIN_OBJECT)
		(void) refuse_token(&builder, "\"{\"");
	(void) check_entry_count(JB_ROOT_COUNT(given), NULL);

	while (JsonbIteratorNext(&iterator, &item, true) == WJB_KEY)
	{
		char *node = pnstrdup(item.val.string.val, (Size) item.val.string.len);

		(void) JsonbIteratorNext(&iterator, &item, true);
		if (item.type != jbvNumeric)
			(void) refuse_token(&builder, "a number");
		(void) add_entry(&builder, node, count_in_numeric(item.val.numeric));
	}
	return builder_finish(&builder);
}

SQL_FUNCTION(vector_clock_to_json);
Datum
vector_clock_to_json(PG_FUNCTION_ARGS)
{
	return CStringGetTextDatum(to_text(vector_argument(fcinfo, 0)));
}

SQL_FUNCTION(vector_clock_to_jsonb);
Datum
vector_clock_to_jsonb(PG_FUNCTION_ARGS)
{
	return DirectFunctionCall1(
		jsonb_in, CStringGetDatum(to_text(vector_argument(fcinfo, 0))));
}

static bytea *
merge(Vector a, Vector b)
{
	bytea *result = palloc(VARHDRSZ + a.size + b.size);
	int entry_count;
	size_t size = vector_merge(a, b, (uint8 *) VARDATA(result), &entry_count);

	(void) check_entry_count(entry_count, NULL);
	SET_VARSIZE(result, VARHDRSZ + size);
	return result;
}

SQL_FUNCTION(vector_clock_tick);
Datum
vector_clock_tick(PG_FUNCTION_ARGS)
{
	Vector clock = vector_argument(fcinfo, 0);
	VectorEntry entry;
	text *node;
	uint8 *ticked;

	/* Do not return NULL, which an UPDATE would store over the clock. */
	if (PG_ARGISNULL(1))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("node name for a vector clock is null"),
				errhint("Pass the name of the node where the event happens."));
	node = PG_GETARG_TEXT_PP(1);
	entry = (VectorEntry){VARDATA_ANY(node), VARSIZE_ANY_EXHDR(node), 0};
	(void) check_node_size(entry.node_size, NULL);

	entry.count = vector_count_of(clock, entry.node, entry.node_size);
	if (entry.count == PG_INT64_MAX)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("count of node \"%s\" has reached the end of bigint",
					   text_to_cstring(node)),
				errhint("Go on under a new node name."));
	entry.count++;

	ticked = palloc(vector_entry_size(&entry));
	PG_RETURN_BYTEA_P(
		merge(clock, (Vector){ticked, vector_write(&entry, 1, ticked)}));
}

SQL_FUNCTION(vector_clock_merge);
Datum
vector_clock_merge(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0) && PG_ARGISNULL(1))
		PG_RETURN_NULL();
	PG_RETURN_BYTEA_P(
		merge(vector_argument(fcinfo, 0), vector_argument(fcinfo, 1)));
}

/*
 * The aggregate's state.  Merging each row into one large clock would copy that
 * clock for every row.  So a row is merged only with clocks of up to twice its
 * size, which leaves a stack in which each layer has over twice the bytes of
 * the one above.  A value has under 2^30 bytes, so 32 layers are enough.
 */
typedef struct MergeStack
{
	int height;
	bytea *layers[32];
} MergeStack;

SQL_FUNCTION(vector_clock_merge_step);
Datum
vector_clock_merge_step(PG_FUNCTION_ARGS)
{
	MergeStack *stack =
		PG_ARGISNULL(0) ? NULL : (MergeStack *) PG_GETARG_POINTER(0);
	MemoryContext context;
	bytea *top;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "vector_clock_merge_step called in non-aggregate context");
	if (PG_ARGISNULL(1))
	{
		fcinfo->isnull = stack == NULL;
		PG_RETURN_POINTER(stack);
	}
	if (stack == NULL)
		stack = MemoryContextAllocZero(context, sizeof(MergeStack));

	top = PG_GETARG_BYTEA_P(1);
	while (stack->height > 0 &&
		   VARSIZE(stack->layers[stack->height - 1]) <= 2 * VARSIZE(top))
	{
		bytea *below = stack->layers[--stack->height];

		top = merge(vector_of(top), vector_of(below));
		pfree(below);
	}
	stack->layers[stack->height++] =
		memcpy(MemoryContextAlloc(context, VARSIZE(top)), top, VARSIZE(top));
	PG_RETURN_POINTER(stack);
}

SQL_FUNCTION(vector_clock_merge_final);
Datum
vector_clock_merge_final(PG_FUNCTION_ARGS)
{
	const MergeStack *stack = (const MergeStack *) PG_GETARG_POINTER(0);
	bytea *result =
		merge(vector_of(stack->layers[stack->height - 1]), (Vector){0});

	for (int i = stack->height - 2; i >= 0; i--)
		result = merge(vector_of(result), vector_of(stack->layers[i]));
	PG_RETURN_BYTEA_P(result);
}

static Causality
compare_arguments(FunctionCallInfo fcinfo)
{
	return vector_compare(vector_argument(fcinfo, 0),
						  vector_argument(fcinfo, 1));
}

SQL_FUNCTION(vector_clock_compare);
Datum
vector_clock_compare(PG_FUNCTION_ARGS)
{
	static const char *const names[] = {[CAUSALITY_EQUAL] = "equal",
										[CAUSALITY_BEFORE] = "before",
										[CAUSALITY_AFTER] = "after",
										[CAUSALITY_CONCURRENT] = "concurrent"};

	return CStringGetTextDatum(names[compare_arguments(fcinfo)]);
}

SQL_FUNCTION(vector_clock_lt);
Datum
vector_clock_lt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_arguments(fcinfo) == CAUSALITY_BEFORE);
}

SQL_FUNCTION(vector_clock_le);
Datum
vector_clock_le(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL((compare_arguments(fcinfo) & CAUSALITY_AFTER) == 0);
}

SQL_FUNCTION(vector_clock_gt);
Datum
vector_clock_gt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_arguments(fcinfo) == CAUSALITY_AFTER);
}

SQL_FUNCTION(vector_clock_ge);
Datum
vector_clock_ge(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL((compare_arguments(fcinfo) & CAUSALITY_BEFORE) == 0);
}
