/*
 * keys.c
 *	  Chooses between the database's keys and the key file, and remembers the
 *	  result while the statement and the role stay the same.
 *
 * There is no falling back from one source to the other, and no key is ever
 * made here.  Either would hand out links that differ from the earlier ones.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"

#include "formats/keys.h"
#include "util/errors.h"

/*
 * What may change the keys or the right to use them.  All statements of one
 * message or procedure share a start time, so the rest tells those apart: a key
 * that one of them has added must count, and not after a rollback.
 */
typedef struct Occasion
{
	TimestampTz statement;
	LocalTransactionId transaction;
	SubTransactionId subtransaction;
	CommandId command;
	Oid role; /* a SECURITY DEFINER function changes it within a statement */
} Occasion;

static inline Occasion
present_occasion(void)
{
	return (Occasion){.statement = GetCurrentStatementStartTimestamp(),
					  .transaction = compat_local_xid(MyProc),
					  .subtransaction = GetCurrentSubTransactionId(),
					  .command = GetActiveSnapshot()->curcid,
					  .role = GetUserId()};
}

static inline bool
is_same_occasion(const Occasion *a, const Occasion *b)
{
	return a->statement == b->statement && a->transaction == b->transaction &&
		   a->subtransaction == b->subtransaction && a->command == b->command &&
		   a->role == b->role;
}

void
refuse_without_key(const char *detail)
{
	ereport(
		ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
		errmsg("cannot make or read masks and slugs without a key"),
		errdetail("%s", detail),
		errhint(
			"If links have been handed out, bring back their key. Otherwise "
			"the database's owner can make one (SELECT idgen_create_key())."));
}

static pg_noinline const KeyRing *
find_keys(KeyUse use)
{
	const KeyRing *ring = key_table_keys(use);

	if (ring != NULL)
		return ring;
	if (!key_file_is_set())
		refuse_without_key("This database has none, and the server's "
						   "configuration has no idgen.key_file.");
	return key_file_keys(use);
}

const KeyRing *
keys_for(KeyUse use)
{
	static const KeyRing *rings[KEY_USE_COUNT];
	static Occasion found_at[KEY_USE_COUNT];
	Occasion now;

	if (unlikely(!ActiveSnapshotSet()))
		elog(ERROR, "cannot look up keys without a snapshot");

	now = present_occasion();
	if (unlikely(rings[use] == NULL || !is_same_occasion(&now, &found_at[use])))
	{
		rings[use] = NULL; /* in case of an error */
		rings[use] = find_keys(use);
		found_at[use] = now;
	}
	return rings[use];
}
