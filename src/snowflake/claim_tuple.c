/*
 * claim_tuple.c
 *	  Reads and forms the rows of claims, leases and 0.1.0's idgen_leases.
 *
 * These tables differ, and a superuser can alter them.  So columns are found by
 * name and checked, and those that are not ours are passed over.  The
 * database's owner can put anything into them, so a value that we do not
 * understand is read in the strictest way.
 */
#include "postgres.h"

#include "compat.h"

#include <sodium.h>

#include "access/xlog.h"
#include "catalog/pg_am.h"
#include "catalog/pg_control.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "snowflake/claim_tuple.h"
#include "snowflake/snowflake.h"
#include "util/bytes.h"
#include "util/clock.h"
#include "util/errors.h"

#define SEAL_SIZE crypto_generichash_BYTES_MIN

typedef enum Column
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
	COLUMN_SEAL,
	COLUMN_COUNT
} Column;

static const struct
{
	const char *name;
	Oid type;		  /* InvalidOid for snowflake_layout */
	bool is_optional; /* it can be null, or not in the table */
} wanted[COLUMN_COUNT] = {
	[COLUMN_MACHINE_ID] = {"machine_id", INT4OID, false},
	[COLUMN_HOLDER] = {"holder", TEXTOID, false},
	[COLUMN_LABEL] = {"label", TEXTOID, true},
	[COLUMN_LAYOUT] = {"layout", InvalidOid, false},
	[COLUMN_VALID_FROM] = {"valid_from", TIMESTAMPTZOID, false},
	[COLUMN_VALID_UNTIL] = {"valid_until", TIMESTAMPTZOID, false},
	[COLUMN_DISPLACES] = {"displaces", TEXTOID, true},
	[COLUMN_HOLDER_TERM] = {"holder_term", INT4OID, true},
	[COLUMN_LAYOUT_TERM] = {"layout_term", INT4OID, false},
	[COLUMN_KIND] = {"kind", TEXTOID, false},
	[COLUMN_SEAL] = {"seal", BYTEAOID, true},
};

static const char *const kind_names[] = {[KIND_EMBEDDED] = "embedded",
										 [KIND_MEMBER] = "member",
										 [KIND_LEASE] = "lease",
										 [KIND_HOLD] = "hold"};

struct ClaimColumns
{
	Relation table;

	/*
	 * Room for one tuple, by attribute number.  Slot 0 stays null, and stands
	 * in for each column that the table lacks.
	 */
	Datum *values;
	bool *nulls;
	int slot[COLUMN_COUNT];
};

void
raise_table_altered(const char *name)
{
	ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
			errmsg("idgen's table \"%s\" is missing or has been altered", name),
			errhint("Undo the change, or create the extension "
					"again. " FINISH_UPGRADE_HINT));
}

static bool
column_fits(TupleDesc descriptor, int slot, Column column)
{
	Form_pg_attribute found;

	if (slot == 0)
		return wanted[column].is_optional;
	found = TupleDescAttr(descriptor, slot - 1);
	return !found->attgenerated && (OidIsValid(wanted[column].type)
										? found->atttypid == wanted[column].type
										: found->attlen == LAYOUT_ENCODED_SIZE);
}

/* An unlogged table would forget its rows in a crash. */
ClaimColumns *
claim_columns_find(Relation table)
{
	TupleDesc descriptor = RelationGetDescr(table);
	ClaimColumns *columns = palloc(sizeof(ClaimColumns));
	Size slots = (Size) descriptor->natts + 1;
	bool fits = table->rd_rel->relkind == RELKIND_RELATION &&
				table->rd_rel->relam == HEAP_TABLE_AM_OID &&
				RelationIsPermanent(table);

	for (Column column = 0; column < COLUMN_COUNT; column++)
	{
		int number = SPI_fnumber(descriptor, wanted[column].name);

		columns->slot[column] = Max(number, 0);
		fits &= column_fits(descriptor, columns->slot[column], column);
	}
	if (!fits)
		raise_table_altered(RelationGetRelationName(table));

	columns->table = table;
	columns->values = palloc0(slots * sizeof(Datum));
	columns->nulls = palloc(slots * sizeof(bool));
	columns->nulls[0] = true;
	return columns;
}

static bool
is_null(const ClaimColumns *columns, Column column)
{
	return columns->nulls[columns->slot[column]];
}

/* The catalog can say NOT NULL before the rows have been verified. */
static Datum
get(const ClaimColumns *columns, Column column)
{
	if (is_null(columns, column))
		raise_table_altered(RelationGetRelationName(columns->table));
	return columns->values[columns->slot[column]];
}

static void
put(ClaimColumns *columns, Column column, Datum value)
{
	int slot = columns->slot[column];

	columns->values[slot] = value;
	columns->nulls[slot] = slot == 0;
}

static bool
has_bytes(Datum datum, const void *bytes, size_t length)
{
	const bytea *value = DatumGetByteaPP(datum);

	return VARSIZE_ANY_EXHDR(value) == length &&
		   sodium_memcmp(VARDATA_ANY(value), bytes, length) == 0;
}

static RowKind
read_kind(Datum datum)
{
	for (RowKind kind = KIND_MEMBER; kind <= KIND_HOLD; kind++)
	{
		if (has_bytes(datum, kind_names[kind], strlen(kind_names[kind])))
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

/*
 * The key is the one secret that a server shares with its standbys and physical
 * copies.  initdb makes it, and SQL cannot read it.
 */
static void
compute_seal(const ClaimRow *row, uint8 seal[SEAL_SIZE])
{
	const Claim *claim = &row->claim;
	const uint64 fields[] = {
		(uint64) claim->machine_id, (uint64) claim->term,
		claim->holder.server,		claim->holder.directory,
		claim->holder.host_path,	claim->displaces.server,
		claim->displaces.directory, claim->displaces.host_path,
		(uint64) claim->until_ms,	(uint64) row->from_ms,
		(uint64) row->kind,			(uint64) row->layout_term};
	uint8 bytes[sizeof(fields) + LAYOUT_ENCODED_SIZE];

	for (size_t i = 0; i < lengthof(fields); i++)
		bytes_put64(&bytes[i * sizeof(uint64)], fields[i]);
	layout_encode(&row->layout, &bytes[sizeof(fields)]);
	crypto_generichash(seal, SEAL_SIZE, bytes, sizeof(bytes),
					   (const uint8 *) GetMockAuthenticationNonce(),
					   MOCK_AUTH_NONCE_LEN);
}

static bool
is_sealed(const ClaimColumns *columns, const ClaimRow *row)
{
	uint8 seal[SEAL_SIZE];

	if (is_null(columns, COLUMN_SEAL))
		return false;
	compute_seal(row, seal);
	return has_bytes(get(columns, COLUMN_SEAL), seal, SEAL_SIZE);
}

ClaimRow
claim_tuple_read(ClaimColumns *columns, HeapTuple tuple, bool table_is_trusted)
{
	ClaimRow row = {0};
	Claim *claim = &row.claim;

	heap_deform_tuple(tuple, RelationGetDescr(columns->table),
					  columns->values + 1, columns->nulls + 1);

	row.kind = read_kind(get(columns, COLUMN_KIND));
	row.name = TextDatumGetCString(get(columns, COLUMN_HOLDER));
	row.layout = layout_from_datum(get(columns, COLUMN_LAYOUT));
	row.layout_term = DatumGetInt32(get(columns, COLUMN_LAYOUT_TERM));
	row.from_ms = read_time(get(columns, COLUMN_VALID_FROM));
	if (!is_null(columns, COLUMN_LABEL))
		row.label = TextDatumGetCString(get(columns, COLUMN_LABEL));

	claim->machine_id = DatumGetInt32(get(columns, COLUMN_MACHINE_ID));
	claim->holder = holder_from_text(row.name);
	claim->until_ms = read_time(get(columns, COLUMN_VALID_UNTIL));
	claim->leased = row.kind != KIND_EMBEDDED;
	if (!is_null(columns, COLUMN_HOLDER_TERM))
		claim->term = Max(DatumGetInt32(get(columns, COLUMN_HOLDER_TERM)), 0);
	if (!is_null(columns, COLUMN_DISPLACES))
		claim->displaces = holder_from_text(
			TextDatumGetCString(get(columns, COLUMN_DISPLACES)));

	row.is_untrusted = !table_is_trusted && !is_sealed(columns, &row);
	return row;
}

static Datum
holder_to_datum(const Holder *holder)
{
	char text[HOLDER_TEXT_SIZE];

	holder_format(holder, text);
	return CStringGetTextDatum(text);
}

HeapTuple
claim_tuple_form(ClaimColumns *columns, const ClaimRow *row)
{
	TupleDesc descriptor = RelationGetDescr(columns->table);
	const Claim *claim = &row->claim;
	uint8 seal[SEAL_SIZE];

	compute_seal(row, seal);
	memset(columns->nulls, true, (Size) descriptor->natts + 1);
	put(columns, COLUMN_MACHINE_ID, Int32GetDatum(claim->machine_id));
	put(columns, COLUMN_HOLDER, holder_to_datum(&claim->holder));
	put(columns, COLUMN_LAYOUT, layout_to_datum(&row->layout));
	put(columns, COLUMN_VALID_FROM, unix_ms_to_datum(row->from_ms));
	put(columns, COLUMN_VALID_UNTIL, unix_ms_to_datum(claim->until_ms));
	put(columns, COLUMN_HOLDER_TERM, Int32GetDatum(claim->term));
	put(columns, COLUMN_LAYOUT_TERM, Int32GetDatum(row->layout_term));
	put(columns, COLUMN_KIND, CStringGetTextDatum(kind_names[row->kind]));
	put(columns, COLUMN_SEAL,
		PointerGetDatum(cstring_to_text_with_len((char *) seal, SEAL_SIZE)));
	if (row->label != NULL)
		put(columns, COLUMN_LABEL, CStringGetTextDatum(row->label));
	if (!holder_is_nobody(&claim->displaces))
		put(columns, COLUMN_DISPLACES, holder_to_datum(&claim->displaces));

	/* The executor relies on NOT NULL, and could crash if we broke it. */
	for (int i = 0; i < descriptor->natts; i++)
	{
		if (columns->nulls[i + 1] && TupleDescAttr(descriptor, i)->attnotnull)
			raise_table_altered(RelationGetRelationName(columns->table));
	}
	return heap_form_tuple(descriptor, columns->values + 1, columns->nulls + 1);
}
