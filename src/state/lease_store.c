/*
 * lease_store.c
 *	  Changes the lease in the state file.  A window closes before its lease
 *	  shrinks there, and grows only after its lease has.  The file lock is never
 *	  held across a call to the coordinator.
 */
#include "postgres.h"

#include "base/random.h"
#include "core/window.h"
#include "state/assessment.h"
#include "state/lease_store.h"
#include "state/state_file.h"

static Record
lock_and_read(Situation *situation)
{
	ServerState state;

	shared_lock_file();
	(void) shared_copy(&state);
	*situation = situation_of(&state);
	return state_file_read(&state.settings.layout);
}

static void
write_and_unlock(const Record *record)
{
	state_file_write(record);
	LWLockRelease(&idgen_shared->file_lock);
}

Errand
lease_store_prepare(ErrandChooser choose)
{
	Situation situation;
	Record record = lock_and_read(&situation);
	Errand errand = {.kind = choose(&situation, &record)};
	ServerState state;
	Token token;

	if (errand.kind == ERRAND_NONE)
	{
		LWLockRelease(&idgen_shared->file_lock);
		return errand;
	}
	if (errand_shortens_lease(errand.kind, &record))
	{
		shared_close_window(&state);
		window_describe(&state.generator, &situation);
	}

	random_fill_unpooled(&token, sizeof(token));
	errand = errand_prepare(errand.kind, &situation, &token, &record);
	write_and_unlock(&record);
	return errand;
}

void
lease_store_conclude(const Errand *errand, const Terms *terms_or_null)
{
	Situation situation;
	Record record = lock_and_read(&situation);
	bool only_grows =
		errand_conclude(errand, terms_or_null, &situation, &record);
	ServerState state;

	/* If the write fails, the file must not reopen a lease that is lost. */
	if (!only_grows)
	{
		shared_vet_lease(false);
		shared_close_window(&state);
	}
	state_file_write(&record);
	if (only_grows)
		shared_extend_window(&record.lease);
	shared_vet_lease(true);
	LWLockRelease(&idgen_shared->file_lock);
}

void
lease_store_give_up(void)
{
	Situation situation;
	Record record = lock_and_read(&situation);
	ServerState state;

	shared_close_window(&state);
	record.lease.given_up = true;
	write_and_unlock(&record);
}
