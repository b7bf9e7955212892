/*
 * clock_messages.c
 *	  The errors, warnings and log lines about the clock that a call for an ID
 *	  can give.
 */
#include "postgres.h"

#include "snowflake/clock_messages.h"
#include "snowflake/snowflake.h"
#include "util/clock.h"
#include "util/errors.h"

static const char *
advise_switch(bool pinned)
{
	return psprintf(
		"If it was wrong before and is right now, %scall "
		"idgen_switch_machine_id().",
		pinned ? "pin another machine ID " HOW_TO_SET_MACHINE_ID " and " : "");
}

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
			errhint("Correct the clock, or try again when it has caught up. %s",
					advise_switch(pinned)));
}

void
raise_if_step_refused(const Layout *layout, bool pinned,
					  const IdRequest *request, const Step *step)
{
	if (step->result == STEP_WAIT_TOO_LONG)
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

/* A clock that stays wrong is reported at once, and then now and again. */
ClockNews
clock_news_gather(SharedState *state, const IdRequest *request,
				  const Step *step)
{
	ClockWatch *watch = &state->clock;
	bool is_behind = step->cause == CAUSE_CLOCK_BEHIND;
	bool is_issued = step->result == STEP_ISSUE;
	ClockNews news = {.step_us = clock_watch_observe(watch, request->now_us,
													 request->monotonic_us)};

	if (news.step_us < 0 && !clock_watch_may_report(watch, REPORT_STEP))
		news.step_us = 0;
	news.is_behind = is_behind && clock_watch_may_report(watch, REPORT_BEHIND);
	news.is_far_behind = is_issued && is_behind && step_is_far_ahead(step) &&
						 clock_watch_may_report(watch, REPORT_FAR_BEHIND);
	news.is_outside_layout = is_issued && step->cause == CAUSE_CLOCK_OUTSIDE &&
							 clock_watch_may_report(watch, REPORT_OUTSIDE);
	news.layout_ends_soon =
		is_issued &&
		layout_ends_within_a_year(&state->generator.layout,
								  (request->now_us + step->ahead_us) / 1000) &&
		clock_watch_may_report(watch, REPORT_LAYOUT_END);
	return news;
}

void
clock_news_report(const ClockNews *news, const ServerSettings *settings,
				  const IdRequest *request, const Step *step)
{
	double jump_s = (double) news->step_us / USECS_PER_SEC;
	double ahead_s = (double) Max(step->ahead_us, 0) / USECS_PER_SEC;
	int64 id_ms = (request->now_us + step->ahead_us) / 1000;

	if (news->step_us > 0)
		ereport(WARNING, errmsg("the clock leapt forward by %.0f s", jump_s),
				errhint("If that time is wrong, correct the clock, and see "
						"idgen_status for how far IDs are then ahead."));

	if (news->step_us < 0 || news->is_behind)
		ereport(LOG,
				news->step_us < 0
					? errmsg("idgen saw the clock step back by %.3f s", -jump_s)
					: errmsg("idgen finds the clock behind earlier IDs"),
				errdetail("The next ID is %.3f s ahead of it.", ahead_s),
				errhidestmt(true));

	if (news->is_far_behind)
		ereport(WARNING,
				errmsg("new IDs are more than a day ahead of the clock"),
				errdetail("They go on from %s, and the clock reads %s.",
						  unix_ms_to_cstring(id_ms),
						  unix_ms_to_cstring(request->now_us / 1000)),
				settings->machine_id != NO_MACHINE_ID
					? errhint("Correct the clock. If it was wrong before and "
							  "is right now, pin another machine ID %s.",
							  HOW_TO_SET_MACHINE_ID)
					: errhint("Correct the clock. %s", advise_switch(false)));

	if (news->is_outside_layout)
		ereport(WARNING, errmsg("the clock is outside the layout"),
				errdetail("It reads %s, so new IDs go on from %s.",
						  unix_ms_to_cstring(request->now_us / 1000),
						  unix_ms_to_cstring(id_ms)),
				errhint("Correct the clock. If the layout has ended, set an "
						"idgen.layout that lasts longer and call "
						"idgen_accept_layout()."));

	if (news->layout_ends_soon)
		ereport(LOG, errmsg("idgen's layout runs out within a year"),
				errdetail(
					"Its last tick is %s.",
					unix_ms_to_cstring(layout_last_tick_ms(&settings->layout))),
				errhint("Set an idgen.layout that lasts longer, and call "
						"idgen_accept_layout()."),
				errhidestmt(true));
}
