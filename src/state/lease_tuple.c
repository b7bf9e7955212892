/*
 * lease_tuple.c
 *	  Converts between the rows of idgen_leases and heap tuples.  A superuser
 *	  can put anything there, so what is not understood reads as the strictest.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/layout_datum.h"
#include "state/lease_tuple.h"

enum
{
	COLUMN_MACHINE_ID,
	COLUMN_HOLDER,
	COLUMN_LABEL,
	COLUMN_LAYOUT,
	COLUMN_VALID_FROM,
	COLUMN_VALID_UNTIL,
	COLUMN_DISPLACES,
	COLUMN_HOLDER_TERM,
	COLUMN_LAYOUT_TERM,
	COLUMN_KIND,
	COLUMN_TOKEN_HASH,
	COLUMN_RENEWED_AT,
	COLUMN_EXPIRES_AT,
	COLUMN_GRANTOR,
	COLUMN_COUNT
};

static const struct
{
	Oid type; /* InvalidOid for snowflake_layout */
	bool nullable;
} columns[COLUMN_COUNT] = {
	[COLUMN_MACHINE_ID] = {INT4OID, false},
	[COLUMN_HOLDER] = {TEXTOID, false},
	[COLUMN_LABEL] = {TEXTOID, true},
	[COLUMN_LAYOUT] = {InvalidOid, false},
	[COLUMN_VALID_FROM] = {TIMESTAMPTZOID, false},
	[COLUMN_VALID_UNTIL] = {TIMESTAMPTZOID, false},
	[COLUMN_DISPLACES] = {TEXTOID, true},
	[COLUMN_HOLDER_TERM] = {INT4OID, false},
	[COLUMN_LAYOUT_TERM] = {INT4OID, false},
	[COLUMN_KIND] = {TEXTOID, false},
	[COLUMN_TOKEN_HASH] = {BYTEAOID, true},
	[COLUMN_RENEWED_AT] = {TIMESTAMPTZOID, true},
	[COLUMN_EXPIRES_AT] = {TIMESTAMPTZOID, true},
	[COLUMN_GRANTOR] = {INT8OID, true},
};

static const char *const kind_names[] = {[KIND_EMBEDDED] = "embedded",
										 [KIND_MEMBER] = "member",
										 [KIND_LEASE] = "lease",
										 [KIND_HOLD] = "hold"};

void
raise_table_altered(void)
{
	ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
			errmsg("table idgen_leases is missing or has been altered"),
			errhint("Undo the change, or create the extension "
					"again. " FINISH_UPGRADE_HINT));
}

/* An unlogged table would forget its leases in a crash. */
bool
lease_tuple_fits(Relation table)
{
	TupleDesc descriptor = RelationGetDescr(table);

	if (table->rd_rel->relkind != RELKIND_RELATION ||
		table->rd_rel->relam != HEAP_TABLE_AM_OID ||
		!RelationIsPermanent(table) || descriptor->natts != COLUMN_COUNT)
		return false;
	for (int i = 0; i < COLUMN_COUNT; i++)
	{
		Form_pg_attribute column = TupleDescAttr(descriptor, i);

		if (column->attisdropped || column->attgenerated ||
			(OidIsValid(columns[i].type)
				 ? column->atttypid != columns[i].type
				 : column->attlen != LAYOUT_ENCODED_SIZE))
			return false;
	}
	return true;
}

static RowKind
read_kind(Datum datum)
{
	const text *name = DatumGetTextPP(datum);
	size_t length = VARSIZE_ANY_EXHDR(name);

	for (RowKind kind = KIND_MEMBER; kind <= KIND_HOLD; kind++)
	{
		if (length == strlen(kind_names[kind]) &&
			memcmp(VARDATA_ANY(name), kind_names[kind], length) == 0)
			return kind;
	}
	return KIND_EMBEDDED;
}

static int64
read_time(Datum datum)
{
	TimestampTz time = DatumGetTimestampTz(datum);

	return TIMESTAMP_IS_NOEND(time) ? FOREVER_MS : timestamptz_to_unix_ms(time);
}

static Token
read_token_hash(Datum datum)
{
	const bytea *bytes = DatumGetByteaPP(datum);
	Token hash = {{0}};

	if (VARSIZE_ANY_EXHDR(bytes) == TOKEN_SIZE)
		memcpy(hash.bytes, VARDATA_ANY(bytes), TOKEN_SIZE);
	return hash;
}

LeaseRow
lease_tuple_read(Relation table, HeapTuple tuple)
{
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT];
	LeaseRow row = {0};

	heap_deform_tuple(tuple, RelationGetDescr(table), values, nulls);

	/* The catalog can say NOT NULL before the rows have been verified. */
	for (int i = 0; i < COLUMN_COUNT; i++)
	{
		if (nulls[i] && !columns[i].nullable)
			raise_table_altered();
	}

	row.kind = read_kind(values[COLUMN_KIND]);
	row.name = TextDatumGetCString(values[COLUMN_HOLDER]);
	if (!nulls[COLUMN_LABEL])
		row.label = TextDatumGetCString(values[COLUMN_LABEL]);
	row.layout = layout_from_datum(values[COLUMN_LAYOUT]);
	row.layout_term = DatumGetInt32(values[COLUMN_LAYOUT_TERM]);
	row.from_ms = read_time(values[COLUMN_VALID_FROM]);

	row.claim.machine_id = DatumGetInt32(values[COLUMN_MACHINE_ID]);
	row.claim.term = Max(DatumGetInt32(values[COLUMN_HOLDER_TERM]), 0);
	row.claim.holder = holder_from_text(row.name);
	if (!nulls[COLUMN_DISPLACES])
		row.claim.displaces =
			holder_from_text(TextDatumGetCString(values[COLUMN_DISPLACES]));
	row.claim.until_ms = read_time(values[COLUMN_VALID_UNTIL]);
	row.claim.leased = row.kind != KIND_EMBEDDED;

	if (!nulls[COLUMN_TOKEN_HASH])
		row.token_hash = read_token_hash(values[COLUMN_TOKEN_HASH]);
	if (!nulls[COLUMN_RENEWED_AT])
		row.renewed_ms = read_time(values[COLUMN_RENEWED_AT]);
	row.expires_ms = nulls[COLUMN_EXPIRES_AT]
						 ? row.claim.until_ms
						 : read_time(values[COLUMN_EXPIRES_AT]);
	if (!nulls[COLUMN_GRANTOR])
		row.grantor = DatumGetUInt64(values[COLUMN_GRANTOR]);
	return row;
}

static Datum
token_hash_datum(const Token *hash)
{
	return PointerGetDatum(
		cstring_to_text_with_len((const char *) hash->bytes, TOKEN_SIZE));
}

HeapTuple
lease_tuple_form(Relation table, const LeaseRow *row)
{
	const Claim *claim = &row->claim;
	char displaces[HOLDER_TEXT_SIZE];
	Datum values[COLUMN_COUNT];
	bool nulls[COLUMN_COUNT] = {
		[COLUMN_LABEL] = row->label == NULL,
		[COLUMN_DISPLACES] = holder_is_nobody(&claim->displaces),
		[COLUMN_TOKEN_HASH] = !token_is_set(&row->token_hash),
		[COLUMN_RENEWED_AT] = row->renewed_ms == 0,
		[COLUMN_EXPIRES_AT] = row->expires_ms == FOREVER_MS,
		[COLUMN_GRANTOR] = row->grantor == 0};

	holder_format(&claim->displaces, displaces);
	values[COLUMN_MACHINE_ID] = Int32GetDatum(claim->machine_id);
	values[COLUMN_HOLDER] = CStringGetTextDatum(row->name);
	values[COLUMN_LABEL] = CStringGetTextDatum(row->label ? row->label : "");
	values[COLUMN_LAYOUT] = layout_to_datum(&row->layout);
	values[COLUMN_VALID_FROM] = unix_ms_to_datum(row->from_ms);
	values[COLUMN_VALID_UNTIL] = unix_ms_to_datum(claim->until_ms);
	values[COLUMN_DISPLACES] = CStringGetTextDatum(displaces);
	values[COLUMN_HOLDER_TERM] = Int32GetDatum(claim->term);
	values[COLUMN_LAYOUT_TERM] = Int32GetDatum(row->layout_term);
	values[COLUMN_KIND] = CStringGetTextDatum(kind_names[row->kind]);
	values[COLUMN_TOKEN_HASH] = token_hash_datum(&row->token_hash);
	values[COLUMN_RENEWED_AT] = unix_ms_to_datum(row->renewed_ms);
	values[COLUMN_EXPIRES_AT] = unix_ms_to_datum(row->expires_ms);
	values[COLUMN_GRANTOR] = UInt64GetDatum(row->grantor);
	return heap_form_tuple(RelationGetDescr(table), values, nulls);
}

ScanKeyData
lease_tuple_key(int32 machine_id)
{
	ScanKeyData key;

	ScanKeyInit(&key, COLUMN_MACHINE_ID + 1, BTEqualStrategyNumber, F_INT4EQ,
				Int32GetDatum(machine_id));
	return key;
}
