/*
 * string_ids.c
 *	  The SQL functions for ObjectIDs, Nano IDs and CUID2s.  They use only the
 *	  clock and this backend's random bytes.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/builtins.h"

#include "formats/alphabet.h"
#include "formats/formats.h"
#include "formats/object_id.h"
#include "formats/text_forms.h"
#include "util/clock.h"
#include "util/random.h"
#include "util/sql_function.h"

SQL_FUNCTION(objectid_next);
Datum
objectid_next(PG_FUNCTION_ARGS)
{
	/* The postmaster never calls this, so no backend inherits a series. */
	static ObjectIdSeries series;
	text *result = allocate_text(OBJECT_ID_LENGTH);
	uint8 id[OBJECT_ID_SIZE];

	object_id_next(&series, clock_recent_us() / USECS_PER_SEC, random_fill, id);
	(void) hex_encode((const char *) id, sizeof(id), VARDATA(result));
	PG_RETURN_TEXT_P(result);
}

SQL_FUNCTION(objectid_time);
Datum
objectid_time(PG_FUNCTION_ARGS)
{
	return time_of_text_id(fcinfo, object_id_read_time, "ObjectID",
						   "Write 24 hexadecimal digits.");
}

#define NANOID_MAX_SIZE 1024
#define CUID2_MIN_SIZE	2
#define CUID2_MAX_SIZE	32

#define MAX_ALPHABET_BYTES (ALPHABET_MAX_SIZE * MAX_MULTIBYTE_CHAR_LEN)

/* A call site's last alphabet, kept in fn_extra so that it is checked once. */
typedef struct Alphabet
{
	int size; /* in characters, or 0 if there is none yet */
	uint16 starts[ALPHABET_MAX_SIZE + 1]; /* of each character, and the end */
	char bytes[MAX_ALPHABET_BYTES];
} Alphabet;

static int
size_argument(FunctionCallInfo fcinfo, int min, int max)
{
	int size = PG_GETARG_INT32(0);

	if (unlikely(size < min || size > max))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("size %d is out of range", size),
			errdetail("Valid values run from %d to %d.", min, max),
			errhint("Pass the number of characters that an ID should have."));
	return size;
}

static void
refuse_alphabet_size(const char *how)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("alphabet is too %s", how),
			errdetail("It must have from %d to %d characters.",
					  ALPHABET_MIN_SIZE, ALPHABET_MAX_SIZE),
			errhint("List each character that an ID may hold, once."));
}

static void
refuse_repeat(const Alphabet *alphabet, const char *bytes, int index)
{
	const char *character = bytes + alphabet->starts[index];
	int length = alphabet->starts[index + 1] - alphabet->starts[index];

	for (int i = 0; i < index; i++)
	{
		if (bytes[alphabet->starts[i]] == character[0] &&
			memcmp(bytes + alphabet->starts[i], character, (size_t) length) ==
				0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("alphabet repeats \"%.*s\"", length, character),
					errdetail("It is character %d and character %d.", i + 1,
							  index + 1),
					errhint("List each character once. A range such as a-z is "
							"not expanded."));
	}
}

static pg_noinline void
read_alphabet(Alphabet *alphabet, const char *bytes, int byte_count)
{
	int size = 0;

	alphabet->size = 0;
	for (int start = 0; start < byte_count; size++)
	{
		if (size == ALPHABET_MAX_SIZE)
			refuse_alphabet_size("long");
		start += pg_encoding_mblen(GetDatabaseEncoding(), bytes + start);
		alphabet->starts[size + 1] = (uint16) Min(start, byte_count);
	}
	if (size < ALPHABET_MIN_SIZE)
		refuse_alphabet_size("short");
	for (int i = 1; i < size; i++)
		refuse_repeat(alphabet, bytes, i);

	memcpy(alphabet->bytes, bytes, (size_t) byte_count);
	alphabet->size = size;
}

static const Alphabet *
alphabet_argument(FunctionCallInfo fcinfo, int position)
{
	text *given = PG_GETARG_TEXT_PP(position);
	size_t byte_count = VARSIZE_ANY_EXHDR(given);
	Alphabet *alphabet = site_memory(fcinfo->flinfo, sizeof(Alphabet));

	if (alphabet->size == 0 || alphabet->starts[alphabet->size] != byte_count ||
		memcmp(alphabet->bytes, VARDATA_ANY(given), byte_count) != 0)
		read_alphabet(alphabet, VARDATA_ANY(given), (int) byte_count);
	return alphabet;
}

/* For an alphabet whose characters each have one byte. */
static inline void
pick_bytes(const char *alphabet, int alphabet_size, char *out, int count)
{
	alphabet_pick((unsigned) alphabet_size, random_fill, (uint8 *) out,
				  (size_t) count);
	for (int i = 0; i < count; i++)
		out[i] = alphabet[(uint8) out[i]];
}

/* For an alphabet with multibyte characters. */
static text *
pick_characters(const Alphabet *alphabet, int count)
{
	text *result = allocate_text(count * MAX_MULTIBYTE_CHAR_LEN);
	char *out = VARDATA(result);
	uint8 indexes[NANOID_MAX_SIZE];

	alphabet_pick((unsigned) alphabet->size, random_fill, indexes,
				  (size_t) count);
	for (int i = 0; i < count; i++)
	{
		const uint16 *start = &alphabet->starts[indexes[i]];

		for (int byte = start[0]; byte < start[1]; byte++)
			*out++ = alphabet->bytes[byte];
	}
	SET_VARSIZE(result, (Size) (out - (char *) result));
	return result;
}

SQL_FUNCTION(nanoid_next);
Datum
nanoid_next(PG_FUNCTION_ARGS)
{
	int size = size_argument(fcinfo, 1, NANOID_MAX_SIZE);
	const Alphabet *alphabet = alphabet_argument(fcinfo, 1);
	text *result;

	if (alphabet->starts[alphabet->size] > alphabet->size)
		PG_RETURN_TEXT_P(pick_characters(alphabet, size));

	result = allocate_text(size);
	pick_bytes(alphabet->bytes, alphabet->size, VARDATA(result), size);
	PG_RETURN_TEXT_P(result);
}

SQL_FUNCTION(cuid2_next);
Datum
cuid2_next(PG_FUNCTION_ARGS)
{
	static const char base36[] = "abcdefghijklmnopqrstuvwxyz0123456789";
	int size = size_argument(fcinfo, CUID2_MIN_SIZE, CUID2_MAX_SIZE);
	text *result = allocate_text(size);

	/* A CUID2 begins with a letter. */
	pick_bytes(base36, 26, VARDATA(result), 1);
	pick_bytes(base36, 36, VARDATA(result) + 1, size - 1);
	PG_RETURN_TEXT_P(result);
}
