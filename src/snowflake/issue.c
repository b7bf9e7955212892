/*
 * issue.c
 *	  snowflake_next() and its relatives, which take IDs from the generator in
 *	  shared memory.  Start reading at issue_id(), near the end.
 *
 * Most calls take an ID from the open tick, with no lock.  A call that finds
 * none there takes the lock, asks generator_step(), and opens the next tick.
 * What that step asks for, it does after releasing the lock: waiting for the
 * tick or a lease, moving the horizon, or raising an error.  Before an ID, a
 * call reads the database's horizon, and then it keeps that above the ID.  It
 * also publishes the transaction's bound, before anyone can see that the ID has
 * been taken.
 */
#include "postgres.h"

#include "compat.h"

#include "common/pg_prng.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "snowflake/bounds.h"
#include "snowflake/clock_messages.h"
#include "snowflake/named_layouts.h"
#include "snowflake/record.h"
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
	const uint8 *named_layout; /* in its stored form, or NULL */
	int64 awaited_position;
	int64 waited_us;
	int64 flushed_tick;
	uint64 generation; /* that the three above belong to */
	bool accepts_far_ahead;
	LeaseWait lease_wait;
} Call;

/* What one attempt saw under the lock. */
typedef struct Attempt
{
	ServerSettings settings;
	IdRequest request;
	Step step;
	ClockNews news;
} Attempt;

typedef struct Batch
{
	int64 remaining;
	Run run; /* taken and not yet returned */
} Batch;

/* The layout that a call last named, and the generation in which it passed. */
static struct
{
	uint8 layout[LAYOUT_ENCODED_SIZE];
	uint64 generation;
} last_named;

/*
 * Returns false if the file is no longer about this generator, because it was
 * removed or replaced, or the server was cloned or renamed.
 */
static bool
flush_horizon(const Generator *generator, int64 horizon_tick, int64 now_ms)
{
	StateFile file = state_file_read(&generator->layout);
	Holder self = identity_of_server();

	if (!state_file_raise_horizon(generator, horizon_tick, &self, now_ms,
								  &file))
		return false;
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
 *
 * If the clock has leapt or come back since the attempt read it, we do nothing.
 * That reading would enter the clock's history as one more leap or return.
 */
static void
move_horizon_and_unlock(uint64 generation, const Attempt *attempt)
{
	int64 tick = attempt->step.tick;
	int64 now_ms = attempt->request.now_us / 1000;
	SharedState state;

	if (llabs(clock_wall_ms() - now_ms) <= FAR_AHEAD_MS &&
		shared_copy(&state) == generation &&
		generator_horizon_due(&state.generator, tick, now_ms))
	{
		MemoryContext context = AllocSetContextCreate(
			CurrentMemoryContext, "idgen horizon", ALLOCSET_SMALL_SIZES);
		MemoryContext caller_context = MemoryContextSwitchTo(context);
		int64 horizon_tick =
			generator_next_horizon(&state.generator, tick, now_ms);

		if (flush_horizon(&state.generator, horizon_tick, now_ms))
		{
			LWLockAcquire(&idgen_shared->lock, LW_EXCLUSIVE);
			idgen_shared->state.generator.horizon_tick = horizon_tick;
			LWLockRelease(&idgen_shared->lock);
		}
		else
		{
			/* Each database is then checked again. */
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
		.monotonic_us = clock_monotonic_us(),
		.runs_ahead = settings->runs_ahead,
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
	int64 now_us = clock_recent_us();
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

		/* If the swap fails, the bound is only lower than it need be. */
		bounds_cover(run->first_id);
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

	/* Only an automatic server can go back to the clock by itself. */
	request->accepts_far_ahead =
		call->accepts_far_ahead || state->settings.machine_id != NO_MACHINE_ID;

	/* If others have issued what we waited for, the clock has not stalled. */
	if (call->awaited_position >= state->generator.next)
		request->waited_us = call->waited_us;

	attempt->step = generator_step(&state->generator, request);
	attempt->news = clock_news_gather(state, request, &attempt->step);

	if (attempt->step.result == STEP_ISSUE)
	{
		bounds_cover(attempt->step.run.first_id);
		shared_open_tick(request, &attempt->step);
	}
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
await_renewal(Call *call)
{
	SharedState state;

	(void) shared_copy(&state);
	lease_hooks.wait(&call->lease_wait, &state.generator);
}

static inline bool
named_layout_has_passed(const uint8 *layout)
{
	return layout == NULL ||
		   (last_named.generation == last_check.generation &&
			memcmp(last_named.layout, layout, LAYOUT_ENCODED_SIZE) == 0);
}

static void
check_named_layout(const uint8 *layout, const Layout *server)
{
	Layout named = layout_from_datum(PointerGetDatum(layout));

	named_layouts_check_call(server, &named);
}

/*
 * The session's check starts the generator and claims a machine ID under the
 * server's layout.  A call that is refused for that layout must do neither, so
 * that correcting the setting is all that a new server needs.
 */
static void
check_layouts_before_session(const Call *call)
{
	Layout server = shared_settings().layout;

	named_layouts_check_database(&server);
	if (call->named_layout != NULL)
		check_named_layout(call->named_layout, &server);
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
		if (!named_layout_has_passed(call->named_layout))
		{
			check_named_layout(call->named_layout, &last_check.layout);
			memcpy(last_named.layout, call->named_layout, LAYOUT_ENCODED_SIZE);
			last_named.generation = call->generation;
		}
		if (!make_attempt(call, &attempt))
			continue;

		clock_news_report(&attempt.news, &attempt.settings, &attempt.request,
						  step);
		raise_if_step_refused(&attempt.settings.layout,
							  attempt.settings.machine_id != NO_MACHINE_ID,
							  &attempt.request, step);

		if (step->result == STEP_ISSUE)
		{
			/* One session moves the horizon early, while the others go on. */
			if (step->horizon_due &&
				LWLockConditionalAcquire(&idgen_shared->file_lock,
										 LW_EXCLUSIVE))
				move_horizon_and_unlock(call->generation, &attempt);
			return step->run;
		}
		if (step->result == STEP_MOVE_HORIZON)
		{
			shared_lock_file();
			move_horizon_and_unlock(call->generation, &attempt);
			call->flushed_tick = step->tick;
			CHECK_FOR_INTERRUPTS();
		}
		else if (step->result == STEP_CHECK_FOR_LEAP)
		{
			/* That returns to the clock, if it has come back from a leap. */
			session_check(COMMAND_CHECK, NO_MACHINE_ID);
			call->accepts_far_ahead = true;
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

static inline bool
has_foreign_horizon(void)
{
	return record_inherited(COUNTER_SNOWFLAKE) != 0 ||
		   record_untrusted(COUNTER_SNOWFLAKE) != 0;
}

/* Counts each error but a cancel as a refusal, for idgen_status. */
static pg_noinline Run
take_slowly(int64 count, int64 after_id, const uint8 *named_layout)
{
	Call call = {
		.count = count, .after_id = after_id, .named_layout = named_layout};
	Run run;

	PG_TRY();
	{
		shared_attach();
		if (!session_check_is_current() ||
			shared_generation() != last_check.generation)
			check_layouts_before_session(&call);

		/* The check starts the generator above what the database inherited. */
		if (has_foreign_horizon())
			session_check(COMMAND_CHECK, NO_MACHINE_ID);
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

static uint64
own_horizon(void)
{
	SharedState state;

	(void) shared_copy(&state);
	return record_value_of_ms(layout_tick_start_ms(
		&state.generator.layout, state.generator.horizon_tick));
}

/* Gives at least one ID, and perhaps fewer than max_count. */
static pg_attribute_always_inline Run
take(int64 max_count, int64 after_id, const uint8 *named_layout)
{
	const Layout *layout = &last_check.layout;
	int64 tick;
	Run run;

	if (unlikely(after_id != NO_ID || !session_check_is_current() ||
				 !named_layout_has_passed(named_layout) ||
				 has_foreign_horizon() ||
				 !take_from_open_tick(last_check.generation, max_count, &run)))
		run = take_slowly(max_count, after_id, named_layout);

	tick = run.first_id >> (layout->machine_bits + layout->sequence_bits);
	record_cover(COUNTER_SNOWFLAKE,
				 record_value_of_ms(layout_tick_start_ms(layout, tick)),
				 own_horizon);
	return run;
}

int64
issue_id(void)
{
	return take(1, NO_ID, NULL).first_id;
}

SQL_FUNCTION(snowflake_next);
Datum
snowflake_next(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(issue_id());
}

/* It is not strict, as a default that gave NULL could leave rows with no ID. */
SQL_FUNCTION(snowflake_next_in_layout);
Datum
snowflake_next_in_layout(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("layout for snowflake_next() is null"),
				errhint("Name the layout that the server must have, or pass no "
						"argument to take any."));
	PG_RETURN_INT64(
		take(1, NO_ID, (const uint8 *) PG_GETARG_POINTER(0)).first_id);
}

SQL_FUNCTION(snowflake_after);
Datum
snowflake_after(PG_FUNCTION_ARGS)
{
	int64 id = PG_GETARG_INT64(0);

	check_id(server_layout(), id);
	PG_RETURN_INT64(take(1, id, NULL).first_id);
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
		batch->run = take(Min(batch->remaining, BATCH_RUN_LENGTH), NO_ID, NULL);

	id = batch->run.first_id;
	batch->remaining--;
	if (--batch->run.count > 0)
		batch->run.first_id += batch->run.stride;
	SRF_RETURN_NEXT(call, Int64GetDatum(id));
}
