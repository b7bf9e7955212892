/*
 * check_mark.c
 *	  Sets and erases the mark in checked_generation.
 *
 * A transaction that changes the tables locks the sequence until it ends,
 * and then gives it a random value.  A check reads the value, sees that
 * nobody has such a lock, reads the tables, and swaps its mark for that
 * value.  So a writer that the check has missed either makes the swap fail
 * or erases the mark afterwards.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xlog.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "storage/lmgr.h"

#include "snowflake/catalog.h"
#include "snowflake/check_mark.h"

#define SEQUENCE "checked_generation"

bool
check_mark_is_set(uint64 generation)
{
	CatalogValue mark = catalog_read(SEQUENCE);

	return mark.is_sealed && (uint64) mark.value == generation;
}

static bool
has_writer(Relation sequence)
{
	if (CheckRelationLockedByMe(sequence, RowExclusiveLock, false) ||
		!ConditionalLockRelation(sequence, ShareLock))
		return true;
	UnlockRelation(sequence, ShareLock);
	return false;
}

MarkAttempt
check_mark_prepare(void)
{
	Relation sequence = NULL;
	MarkAttempt attempt = {0};

	if (!RecoveryInProgress())
		sequence = catalog_open_sequence(SEQUENCE, AccessShareLock);
	if (sequence != NULL)
	{
		attempt.old_value = catalog_get(sequence).value;
		attempt.is_possible = !has_writer(sequence);
		relation_close(sequence, AccessShareLock);
	}
	return attempt;
}

void
check_mark_set(MarkAttempt attempt, uint64 generation)
{
	Relation sequence = NULL;

	if (attempt.is_possible && !check_mark_is_set(generation))
		sequence = catalog_open_sequence(SEQUENCE, AccessShareLock);
	if (sequence == NULL)
		return;
	(void) catalog_swap(sequence, attempt.old_value,
						(CatalogValue){(int64) generation, true});
	relation_close(sequence, AccessShareLock);
}

void
check_mark_erase(void)
{
	Relation sequence = catalog_open_sequence(SEQUENCE, RowExclusiveLock);
	CatalogValue erased = {pg_prng_int64p(&pg_global_prng_state), false};

	if (sequence == NULL)
		return;
	while (!catalog_swap(sequence, catalog_get(sequence).value, erased))
		CHECK_FOR_INTERRUPTS();
	relation_close(sequence, NoLock);
}
