/*
 * generator.c
 *	  Applies the rule to the shared state, and does what it asks for outside
 *	  the lock: waiting, moving the horizon, complaining.  Only the first call
 *	  in a tick comes that far; the others take from the tick that it opens.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "miscadmin.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/settings.h"
#include "state/generator.h"
#include "state/horizon.h"
#include "state/keeper_link.h"
#include "state/lease_check.h"

/* One call, across its attempts. */
typedef struct Call
{
	int64 count;
	int64 after_id;
	int64 awaited_position;
	int64 waited_us;
	int64 flushed_tick;
	uint64 generation; /* that the three above belong to */
	KeeperWait lease_wait;
} Call;

/* What one attempt saw under the lock. */
typedef struct Attempt
{
	ServerSettings settings;
	Request request;
	Step step;
	int64 clock_step_us;
	bool report_clock_behind;
} Attempt;

Request
generator_request(const ServerSettings *settings)
{
	return (Request){.count = 1,
					 .after_id = NO_ID,
					 .now_us = clock_wall_us(),
					 .max_lead_us = settings->max_clock_lead_us,
					 .max_wait_us = max_clock_wait_ms * INT64CONST(1000),
					 .random_start = settings->random_sequence_start
										 ? pg_prng_uint32(&pg_global_prng_state)
										 : 0,
					 .flushed_tick = NO_TICK};
}

/* Needs no lock: see open_tick.h. */
static pg_attribute_always_inline bool
take_from_open_tick(uint64 generation, int64 max_count, Run *run)
{
	int64 now_us = clock_wall_us();
	Shared *shared = idgen_shared;
	uint64 cursor = pg_atomic_read_u64(&shared->cursor);

	do
	{
		/* The swap vouches only for what is read after the cursor. */
		pg_read_barrier();
		if (shared_generation() != generation ||
			!open_tick_offer(&shared->open_tick, cursor, now_us, max_count,
							 run))
			return false;
	} while (!pg_atomic_compare_exchange_u64(&shared->cursor, &cursor,
											 cursor - (uint64) run->count));
	return true;
}

/*
 * The clocks are read under the lock, because a reading that went stale would
 * look like a step back.
 */
static void
apply_rule(const Call *call, Attempt *attempt)
{
	ServerState *state = &idgen_shared->state;
	Request *request = &attempt->request;

	Assert(state->window_open);
	shared_close_tick();

	attempt->settings = state->settings;
	*request = generator_request(&state->settings);
	request->count = call->count;
	request->after_id = call->after_id;
	request->flushed_tick = call->flushed_tick;
	if (call->awaited_position >= state->generator.next)
		request->waited_us = call->waited_us;

	attempt->clock_step_us = clock_watch_observe(&state->clock, request->now_us,
												 clock_monotonic_us());
	attempt->step = rule_step(&state->generator, request);
	attempt->report_clock_behind =
		(attempt->clock_step_us < 0 ||
		 attempt->step.cause == CAUSE_CLOCK_BEHIND) &&
		clock_watch_may_report(&state->clock);

	if (attempt->step.verdict == VERDICT_ISSUE)
		shared_open_tick();
}

/* Returns false if the generation has moved on. */
static bool
make_attempt(const Call *call, Attempt *attempt)
{
	bool is_current;

	*attempt = (Attempt){.step.verdict = VERDICT_ISSUE};

	LWLockAcquire(&idgen_shared->lock, LW_EXCLUSIVE);
	is_current = shared_generation() == call->generation;

	/*
	 * Another may have opened a tick while we queued.  Closing that would send
	 * more sessions into the queue, which then might never drain.
	 */
	if (is_current && (call->after_id != NO_ID ||
					   !take_from_open_tick(call->generation, call->count,
											&attempt->step.run)))
		apply_rule(call, attempt);
	LWLockRelease(&idgen_shared->lock);
	return is_current;
}

static void
report_clock(const Attempt *attempt)
{
	double step_s = (double) attempt->clock_step_us / USECS_PER_SEC;
	double wait_s = (double) Max(attempt->step.wait_us, 0) / USECS_PER_SEC;

	if (attempt->clock_step_us > 0)
		ereport(WARNING, errmsg("the clock leapt forward by %.0f s", step_s),
				errdetail("New IDs carry the new time."),
				errhint("If that time is wrong, correct the clock and call "
						"idgen_switch_machine_id()."));

	if (attempt->report_clock_behind)
		ereport(LOG,
				attempt->clock_step_us < 0
					? errmsg("idgen saw the clock step back by %.3f s", -step_s)
					: errmsg("idgen finds the clock behind earlier IDs"),
				errdetail("The next ID is due in %.3f s.", wait_s),
				errhidestmt(true));
}

static void
await_renewal(Call *call)
{
	ServerState state;

	(void) shared_copy(&state);
	keeper_await(&call->lease_wait, &state.generator);
}

static Run
take_with_retries(Call *call)
{
	for (;;)
	{
		Attempt attempt;
		const Step *step = &attempt.step;

		lease_check_if_stale();
		if (call->generation != last_lease_check.generation)
		{
			call->generation = last_lease_check.generation;
			call->waited_us = 0;
			call->flushed_tick = NO_TICK;
		}
		if (!make_attempt(call, &attempt))
			continue;

		report_clock(&attempt);
		raise_if_step_refused(&attempt.settings.layout,
							  attempt.settings.machine_id != NO_MACHINE_ID,
							  &attempt.request, step);

		if (step->verdict == VERDICT_ISSUE)
		{
			if (step->horizon_due)
				horizon_move_ahead(call->generation, step->tick);
			return step->run;
		}
		if (step->verdict == VERDICT_MOVE_HORIZON)
		{
			horizon_move_now(call->generation, step->tick);
			call->flushed_tick = step->tick;
			CHECK_FOR_INTERRUPTS();
		}
		else if (step->verdict == VERDICT_LEASE_ENDED)
			await_renewal(call);
		else
		{
			call->awaited_position = step->position;
			call->waited_us =
				attempt.request.waited_us + shared_wait(step->wait_us);
		}
	}
}

static pg_noinline Run
take_slowly(int64 count, int64 after_id)
{
	Call call = {.count = count, .after_id = after_id};
	Run run;

	PG_TRY();
	{
		run = take_with_retries(&call);
	}
	PG_CATCH();
	{
		if (idgen_shared != NULL && !error_is_cancel())
			pg_atomic_fetch_add_u64(&idgen_shared->refusals, 1);
		PG_RE_THROW();
	}
	PG_END_TRY();
	return run;
}

static pg_attribute_always_inline bool
take_quickly(int64 max_count, Run *run)
{
	return lease_check_is_current() &&
		   take_from_open_tick(last_lease_check.generation, max_count, run);
}

int64
generator_take_one(void)
{
	Run run;

	return likely(take_quickly(1, &run)) ? run.first_id
										 : take_slowly(1, NO_ID).first_id;
}

Run
generator_take(int64 max_count)
{
	Run run;

	return likely(take_quickly(max_count, &run))
			   ? run
			   : take_slowly(max_count, NO_ID);
}

int64
generator_take_after(int64 id)
{
	return take_slowly(1, id).first_id;
}
