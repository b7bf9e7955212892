/*
 * coordinator.c
 *	  The SQL functions that make a database a coordinator.
 */
#include "postgres.h"

#include "compat.h"

#include <sodium.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "api/row_result.h"
#include "base/clock.h"
#include "base/layout_datum.h"
#include "base/lease_errors.h"
#include "base/random.h"
#include "state/lease_book.h"

#define MAX_NAME_LENGTH 200
#define MAX_AVOID_COUNT 100000

static void
raise_bad_argument(const char *name, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for argument \"%s\"", name),
			errdetail_internal("%s", detail),
			errhint("Correct the argument, and call again."));
}

static Datum
required(FunctionCallInfo fcinfo, int index, const char *name)
{
	if (PG_ARGISNULL(index))
		raise_bad_argument(name, "It must not be null.");
	return PG_GETARG_DATUM(index);
}

static const char *
read_name(Datum datum, const char *name)
{
	const text *value = DatumGetTextPP(datum);

	if (VARSIZE_ANY_EXHDR(value) == 0 ||
		VARSIZE_ANY_EXHDR(value) > MAX_NAME_LENGTH)
		raise_bad_argument(
			name, psprintf("It must have 1 to %d bytes.", MAX_NAME_LENGTH));
	return text_to_cstring(value);
}

static int64
read_duration(Datum datum, const char *name, int least_ms)
{
	const Interval *interval = DatumGetIntervalP(datum);
	double days = (double) interval->month * DAYS_PER_MONTH + interval->day;
	double ms = days * SECS_PER_DAY * 1000 + (double) interval->time / 1000;

	if (ms < least_ms || ms > LEASE_MAX_TTL_MS)
		raise_bad_argument(
			name, psprintf("It must be from %d s to 1 day.", least_ms / 1000));
	return (int64) ms;
}

/* 0 stands for none, so the instant of 1970 itself reads as the next. */
static int64
optional_time(FunctionCallInfo fcinfo, int index)
{
	int64 unix_ms;

	if (PG_ARGISNULL(index))
		return 0;
	unix_ms = timestamptz_to_unix_ms(PG_GETARG_TIMESTAMPTZ(index));
	return unix_ms != 0 ? unix_ms : 1;
}

/* Null and -1 both leave the choice to the coordinator. */
static int32
optional_field(FunctionCallInfo fcinfo, int index, const char *name, int bits)
{
	int32 value = PG_ARGISNULL(index) ? -1 : PG_GETARG_INT32(index);

	if (value < -1 || value > max_of_bits(bits))
		raise_bad_argument(name, psprintf("The layout allows 0 to %d, not %d.",
										  (int) max_of_bits(bits), value));
	return value;
}

static void
read_avoid(ArrayType *array, Petition *petition)
{
	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	Datum *items;
	int32 *machine_ids;

	if (count > MAX_AVOID_COUNT || array_contains_nulls(array))
		raise_bad_argument("avoid",
						   psprintf("It may list up to %d machine IDs, and no "
									"null.",
									MAX_AVOID_COUNT));

	deconstruct_array(array, INT4OID, sizeof(int32), true, TYPALIGN_INT, &items,
					  NULL, &count);
	machine_ids = palloc((Size) count * sizeof(int32));
	for (int i = 0; i < count; i++)
		machine_ids[i] = DatumGetInt32(items[i]);
	petition->avoid = machine_ids;
	petition->avoid_count = count;
}

/* Everyone may read the table, so it holds only these. */
static Token
hash_token(Datum token)
{
	Token hash;

	crypto_generichash(hash.bytes, TOKEN_SIZE, DatumGetUUIDP(token)->data,
					   UUID_LEN, NULL, 0);
	return hash;
}

static Datum
make_token(void)
{
	pg_uuid_t *token = palloc(sizeof(pg_uuid_t));

	random_fill(token->data, UUID_LEN);
	return UUIDPGetDatum(token);
}

static Datum
grant_or_raise(FunctionCallInfo fcinfo, Judge judge, Petition *petition,
			   Datum token)
{
	Datum values[4];
	bool nulls[lengthof(values)] = {false};
	Book book;
	Ruling ruling = lease_book_rule(judge, petition, &book);

	raise_if_ruling_refused(&book, petition, &ruling);

	values[0] = Int32GetDatum(ruling.row.claim.machine_id);
	values[1] = token;
	values[2] = unix_ms_to_datum(ruling.row.from_ms);
	values[3] = unix_ms_to_datum(ruling.row.claim.until_ms);
	return row_result(fcinfo, lengthof(values), values, nulls);
}

SQL_FUNCTION(idgen_lease_acquire);
Datum
idgen_lease_acquire(PG_FUNCTION_ARGS)
{
	Petition petition = {.holder_chose_token = !PG_ARGISNULL(6)};
	const Layout *layout = &petition.layout;
	Datum token = PG_ARGISNULL(6) ? make_token() : PG_GETARG_DATUM(6);

	PreventCommandIfReadOnly("idgen_lease_acquire()");
	petition.name = read_name(required(fcinfo, 0, "holder"), "holder");
	petition.layout = layout_from_datum(required(fcinfo, 1, "layout"));
	if (layout->machine_bits == 0)
		raise_bad_argument("layout", "It has no machine bits.");
	petition.ttl_ms =
		read_duration(required(fcinfo, 2, "ttl"), "ttl", LEASE_MIN_TTL_MS);

	/* As with the settings, a machine ID overrides the region. */
	petition.machine_id =
		optional_field(fcinfo, 4, "machine_id", layout->machine_bits);
	petition.region =
		petition.machine_id != NO_MACHINE_ID
			? ANY_REGION
			: optional_field(fcinfo, 3, "region", layout->region_bits);

	petition.clock_ms = optional_time(fcinfo, 5);
	petition.token = hash_token(token);
	if (!PG_ARGISNULL(7))
		petition.label = read_name(PG_GETARG_DATUM(7), "label");
	if (!PG_ARGISNULL(8))
		read_avoid(PG_GETARG_ARRAYTYPE_P(8), &petition);
	petition.held_until_ms = optional_time(fcinfo, 9);
	if (petition.held_until_ms != 0 && petition.machine_id == NO_MACHINE_ID)
		raise_bad_argument("held_until", "It needs a machine_id.");

	return grant_or_raise(fcinfo, grant_acquire, &petition, token);
}

SQL_FUNCTION(idgen_lease_renew);
Datum
idgen_lease_renew(PG_FUNCTION_ARGS)
{
	Datum token = required(fcinfo, 0, "token");
	Petition petition = {.token = hash_token(token),
						 .clock_ms = optional_time(fcinfo, 2),
						 .forever = !PG_ARGISNULL(4) && PG_GETARG_BOOL(4)};

	PreventCommandIfReadOnly("idgen_lease_renew()");
	if (!PG_ARGISNULL(1))
		petition.ttl_ms =
			read_duration(PG_GETARG_DATUM(1), "ttl", LEASE_MIN_TTL_MS);
	if (!PG_ARGISNULL(3))
	{
		token = PG_GETARG_DATUM(3);
		petition.next_token = hash_token(token);
	}
	return grant_or_raise(fcinfo, grant_renew, &petition, token);
}

/* An unknown token is no error here, so that a retry is none. */
SQL_FUNCTION(idgen_lease_release);
Datum
idgen_lease_release(PG_FUNCTION_ARGS)
{
	Petition petition = {.token = hash_token(required(fcinfo, 0, "token")),
						 .last_id = PG_ARGISNULL(1) ? -1 : PG_GETARG_INT64(1)};
	Book book;

	PreventCommandIfReadOnly("idgen_lease_release()");
	if (!PG_ARGISNULL(1) && petition.last_id < 0)
		raise_bad_argument("last_id", "It must not be negative.");
	PG_RETURN_BOOL(lease_book_rule(grant_release, &petition, &book).finding ==
				   FINDING_GRANTED);
}

SQL_FUNCTION(idgen_lease_hold);
Datum
idgen_lease_hold(PG_FUNCTION_ARGS)
{
	PreventCommandIfReadOnly("idgen_lease_hold()");
	return unix_ms_to_datum(
		lease_book_hold(read_duration(PG_GETARG_DATUM(0), "duration", 0)));
}
