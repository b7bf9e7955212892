/*
 * horizon.c
 *	  Flushes a later horizon, and only then lets the window grow to it.  As
 *	  with a sequence, a crash then leaves a gap and never a repeat.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/clock.h"
#include "core/window.h"
#include "state/horizon.h"
#include "state/identity.h"
#include "state/shared.h"
#include "state/state_file.h"

/* Returns false if the file no longer describes this window. */
static bool
flush_horizon(const Generator *generator, int64 ceiling_tick)
{
	Record record = state_file_read(&generator->layout);
	Holder self = identity_of_server();

	if (!window_record_ceiling(generator, ceiling_tick, &self, &record))
		return false;
	record.moved_at_ms = clock_wall_ms();
	state_file_write(&record);
	return true;
}

/* The file lock keeps the window from being replaced meanwhile. */
static void
move_and_unlock(uint64 generation, int64 tick)
{
	ServerState state;

	if (shared_copy(&state) == generation &&
		rule_horizon_due(&state.generator, tick))
	{
		MemoryContext context = AllocSetContextCreate(
			CurrentMemoryContext, "idgen horizon", ALLOCSET_SMALL_SIZES);
		MemoryContext caller_context = MemoryContextSwitchTo(context);
		int64 ceiling_tick = rule_ceiling_for(&state.generator, tick);

		if (flush_horizon(&state.generator, ceiling_tick))
		{
			LWLockAcquire(&idgen_shared->lock, LW_EXCLUSIVE);
			idgen_shared->state.generator.ceiling_tick = ceiling_tick;
			LWLockRelease(&idgen_shared->lock);
		}
		else
			shared_close_window(&state); /* for the next check to sort out */

		MemoryContextSwitchTo(caller_context);
		MemoryContextDelete(context);
	}
	LWLockRelease(&idgen_shared->file_lock);
}

void
horizon_move_now(uint64 generation, int64 tick)
{
	shared_lock_file();
	move_and_unlock(generation, tick);
}

void
horizon_move_ahead(uint64 generation, int64 tick)
{
	if (LWLockConditionalAcquire(&idgen_shared->file_lock, LW_EXCLUSIVE))
		move_and_unlock(generation, tick);
}
