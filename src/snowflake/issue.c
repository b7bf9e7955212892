/*
 * issue.c
 *	  snowflake_next() and its relatives, which take IDs from the generator in
 *	  shared memory.  Start reading at issue_id(), near the end.
 *
 * Most calls take an ID from the open tick, with no lock.  A call that finds
 * none there takes the lock, asks generator_step(), and opens the next tick.
 * What that step asks for, it does after releasing the lock: waiting for the
 * clock or a lease, moving the horizon, or raising an error.
 */
#include "postgres.h"

#include "compat.h"

#include "common/pg_prng.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "snowflake/session.h"
#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"
#include "util/clock.h"
#include "util/errors.h"

/* A batch takes so many IDs at a time, to leave other sessions their turn. */
#define BATCH_RUN_LENGTH 256

/* One call, across its attempts. */
typedef struct Call
{
	int64 count;
	int64 after_id;
	int64 awaited_position;
	int64 waited_us;
	int64 flushed_tick;
	uint64 generation; /* that the three above belong to */
	LeaseWait lease_wait;
} Call;

/* What one attempt saw under the lock. */
typedef struct Attempt
{
	ServerSettings settings;
	IdRequest request;
	Step step;
	int64 clock_step_us;
	bool report_clock_behind;
} Attempt;

typedef struct Batch
{
	int64 remaining;
	Run run; /* taken and not yet returned */
} Batch;

static void
raise_too_far_ahead(const Layout *layout, bool pinned, const IdRequest *request,
					const Step *step)
{
	const char *detail = psprintf(
		"The next ID belongs to %s and the clock reads %s, which means a wait "
		"of %.3f s; idgen.max_clock_wait is %.3f s.",
		unix_ms_to_cstring(layout_tick_start_ms(layout, step->tick)),
		unix_ms_to_cstring(request->now_us / 1000),
		(double) (request->waited_us + step->wait_us) / USECS_PER_SEC,
		(double) request->max_wait_us / USECS_PER_SEC);

	if (step->cause == CAUSE_GIVEN_ID)
		ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
				errmsg("ID %lld is too far ahead of this server's clock",
					   (long long) request->after_id),
				errdetail_internal("%s", detail),
				errhint("Try again later, or raise idgen.max_clock_wait. Check "
						"that both servers have the same layout and time."));

	ereport(ERROR, errcode(ERRCODE_IDGEN_RETRY),
			errmsg("could not issue an ID because the clock is behind earlier "
				   "IDs"),
			errdetail_internal("%s", detail),
			errhint("Correct the clock, or try again when it has caught up. If "
					"it was wrong before and is right now, %scall "
					"idgen_switch_machine_id().",
					pinned ? "pin another machine ID " HOW_TO_SET_MACHINE_ID
							 " and "
						   : ""));
}

void
raise_if_step_refused(const Layout *layout, bool pinned,
					  const IdRequest *request, const Step *step)
{
	if (step->result == STEP_TOO_FAR_AHEAD)
		raise_too_far_ahead(layout, pinned, request, step);

	if (step->result == STEP_BEFORE_EPOCH)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("cannot issue IDs before the layout's epoch"),
				errdetail("The epoch is %s and the clock reads %s.",
						  unix_ms_to_cstring(layout->epoch_ms),
						  unix_ms_to_cstring(request->now_us / 1000)),
				errhint("Correct the clock, or the epoch in idgen.layout."));

	if (step->result == STEP_LAYOUT_ENDED)
		ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
				errmsg("cannot issue IDs past the end of the layout"),
				errdetail("Its last tick is %s and the clock reads %s.",
						  unix_ms_to_cstring(layout_last_tick_ms(layout)),
						  unix_ms_to_cstring(request->now_us / 1000)),
				errhint("Correct the clock, or set an idgen.layout that lasts "
						"longer and call idgen_accept_layout()."));
}

/*
 * Returns false if the file is no longer about this generator, because it was
 * removed or replaced, or the server was cloned or renamed.
 */
static bool
flush_horizon(const Generator *generator, int64 horizon_tick)
{
	StateFile file = state_file_read(&generator->layout);
	Holder self = identity_of_server();

	if (!state_file_raise_horizon(generator, horizon_tick, &self, &file))
		return false;
	file.moved_at_ms = clock_wall_ms();
	state_file_write(&file);
	return true;
}

/*
 * Moves the horizon, unless another session has just done so.  The caller holds
 * the file lock, which keeps the generator from being stopped or started
 * meanwhile, and we release it.
 *
 * The file is flushed first, and only then may the generator issue IDs up to
 * the new horizon.  After a crash the generator starts at the horizon in the
 * file, so, as with a sequence, a crash leaves a gap and never a repeat.  If
 * the write fails, the generator keeps its old horizon.
 */
static void
move_horizon_and_unlock(uint64 generation, int64 tick)
{
	SharedState state;

	if (shared_copy(&state) == generation &&
		generator_horizon_due(&state.generator, tick))
	{
		MemoryContext context = AllocSetContextCreate(
			CurrentMemoryContext, "idgen horizon", ALLOCSET_SMALL_SIZES);
		MemoryContext caller_context = MemoryContextSwitchTo(context);
		int64 horizon_tick = generator_next_horizon(&state.generator, tick);

		if (flush_horizon(&state.generator, horizon_tick))
		{
			LWLockAcquire(&idgen_shared->lock, LW_EXCLUSIVE);
			idgen_shared->state.generator.horizon_tick = horizon_tick;
			LWLockRelease(&idgen_shared->lock);
		}
		else
		{
			/* Each session then goes through first_call() again. */
			(void) shared_stop_generator(&state);
		}

		MemoryContextSwitchTo(caller_context);
		MemoryContextDelete(context);
	}
	shared_unlock_file();
}

IdRequest
id_request_now(const ServerSettings *settings)
{
	return (IdRequest){
		.count = 1,
		.after_id = NO_ID,
		.now_us = clock_wall_us(),
		.max_lead_us = settings->max_clock_lead_ms * INT64CONST(1000),
		.max_wait_us = max_clock_wait_ms * INT64CONST(1000),
		.random_start =
			random_sequence_start ? pg_prng_uint32(&pg_global_prng_state) : 0,
		.flushed_tick = NO_TICK};
}

/*
 * The fast path, which takes no lock. generator.h says why that is safe.
 * Returns false if the tick is used up or over, or if the generation is not the
 * one that the session has checked.
 */
static pg_attribute_always_inline bool
take_from_open_tick(uint64 generation, int64 max_count, Run *run)
{
	int64 now_us = clock_wall_us();
	Shared *shared = idgen_shared;
	uint64 cursor = pg_atomic_read_u64(&shared->cursor);

	do
	{
		/*
		 * The swap proves only that nothing has changed since we read the
		 * cursor, so the generation and the tick must be read after it.
		 */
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
 * The caller holds the lock.  The clocks are read under it, because an older
 * reading that arrived after a newer one would look like a step back.
 */
static void
step_under_lock(const Call *call, Attempt *attempt)
{
	SharedState *state = &idgen_shared->state;
	IdRequest *request = &attempt->request;

	Assert(state->is_running);
	shared_close_tick();

	attempt->settings = state->settings;
	*request = id_request_now(&state->settings);
	request->count = call->count;
	request->after_id = call->after_id;
	request->flushed_tick = call->flushed_tick;

	/* If others have issued what we waited for, the clock has not stalled. */
	if (call->awaited_position >= state->generator.next)
		request->waited_us = call->waited_us;

	attempt->clock_step_us = clock_watch_observe(&state->clock, request->now_us,
												 clock_monotonic_us());
	attempt->step = generator_step(&state->generator, request);
	attempt->report_clock_behind =
		(attempt->clock_step_us < 0 ||
		 attempt->step.cause == CAUSE_CLOCK_BEHIND) &&
		clock_watch_may_report(&state->clock);

	if (attempt->step.result == STEP_ISSUE)
		shared_open_tick(request->max_lead_us);
}

/* Returns false if the generation has moved on. */
static bool
make_attempt(const Call *call, Attempt *attempt)
{
	bool is_current;

	*attempt = (Attempt){.step.result = STEP_ISSUE};

	LWLockAcquire(&idgen_shared->lock, LW_EXCLUSIVE);
	is_current = shared_generation() == call->generation;

	/*
	 * Another session may have opened a tick while we queued for the lock, so
	 * try that first.  Closing it would send more sessions into the queue,
	 * which then might never drain.
	 */
	if (is_current && (call->after_id != NO_ID ||
					   !take_from_open_tick(call->generation, call->count,
											&attempt->step.run)))
		step_under_lock(call, attempt);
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
	SharedState state;

	(void) shared_copy(&state);
	lease_hooks.wait(&call->lease_wait, &state.generator);
}

/*
 * Each turn of the loop follows a change by another process, a flush or a wait.
 * generator_step() limits the wait for the clock, and lease_hooks.wait the wait
 * for a lease, so the call ends in IDs or an error.
 */
static Run
take_with_retries(Call *call)
{
	for (;;)
	{
		Attempt attempt;
		const Step *step = &attempt.step;

		session_check_if_stale();
		if (call->generation != last_check.generation)
		{
			call->generation = last_check.generation;
			call->waited_us = 0;
			call->flushed_tick = NO_TICK;
		}
		if (!make_attempt(call, &attempt))
			continue;

		report_clock(&attempt);
		raise_if_step_refused(&attempt.settings.layout,
							  attempt.settings.machine_id != NO_MACHINE_ID,
							  &attempt.request, step);

		if (step->result == STEP_ISSUE)
		{
			/* One session moves the horizon early, while the others go on. */
			if (step->horizon_due &&
				LWLockConditionalAcquire(&idgen_shared->file_lock,
										 LW_EXCLUSIVE))
				move_horizon_and_unlock(call->generation, step->tick);
			return step->run;
		}
		if (step->result == STEP_MOVE_HORIZON)
		{
			shared_lock_file();
			move_horizon_and_unlock(call->generation, step->tick);
			call->flushed_tick = step->tick;
			CHECK_FOR_INTERRUPTS();
		}
		else if (step->result == STEP_LEASE_ENDED)
			await_renewal(call);
		else
		{
			call->awaited_position = step->position;
			call->waited_us =
				attempt.request.waited_us + shared_wait(step->wait_us);
		}
	}
}

/* Counts each error but a cancel as a refusal, for idgen_status. */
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
	return session_check_is_current() &&
		   take_from_open_tick(last_check.generation, max_count, run);
}

int64
issue_id(void)
{
	Run run;

	return likely(take_quickly(1, &run)) ? run.first_id
										 : take_slowly(1, NO_ID).first_id;
}

Run
issue_ids(int64 max_count)
{
	Run run;

	return likely(take_quickly(max_count, &run))
			   ? run
			   : take_slowly(max_count, NO_ID);
}

int64
issue_id_after(int64 id)
{
	return take_slowly(1, id).first_id;
}

SQL_FUNCTION(snowflake_next);
Datum
snowflake_next(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(issue_id());
}

SQL_FUNCTION(snowflake_after);
Datum
snowflake_after(PG_FUNCTION_ARGS)
{
	int64 id = PG_GETARG_INT64(0);

	check_id(server_layout(), id);
	PG_RETURN_INT64(issue_id_after(id));
}

static void
begin_batch(FunctionCallInfo fcinfo, int64 count)
{
	FuncCallContext *call;
	Batch *batch;

	if (count < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("batch count %lld is negative", (long long) count),
				errdetail("Valid values run from 0 to %lld.",
						  (long long) PG_INT64_MAX),
				errhint("Pass the number of IDs that you want."));

	call = SRF_FIRSTCALL_INIT();
	batch = MemoryContextAllocZero(call->multi_call_memory_ctx, sizeof(Batch));
	batch->remaining = count;
	call->user_fctx = batch;
}

SQL_FUNCTION(snowflake_batch);
Datum
snowflake_batch(PG_FUNCTION_ARGS)
{
	FuncCallContext *call;
	Batch *batch;
	int64 id;

	if (SRF_IS_FIRSTCALL())
		begin_batch(fcinfo, PG_GETARG_INT64(0));
	call = SRF_PERCALL_SETUP();
	batch = call->user_fctx;

	if (batch->remaining == 0)
		SRF_RETURN_DONE(call);
	if (batch->run.count == 0)
		batch->run = issue_ids(Min(batch->remaining, BATCH_RUN_LENGTH));

	id = batch->run.first_id;
	batch->remaining--;
	if (--batch->run.count > 0)
		batch->run.first_id += batch->run.stride;
	SRF_RETURN_NEXT(call, Int64GetDatum(id));
}
