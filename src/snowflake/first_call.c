/*
 * first_call.c
 *	  The sequence that leads to a session's first ID.  Start reading at
 *	  first_call(), at the end.
 *
 * Pure C.
 */
#include "snowflake/first_call.h"
#include "snowflake/untrusted.h"

void
generator_start_chosen(Generator *generator, const ServerFacts *facts,
					   const Choice *choice)
{
	generator_start(generator, &facts->layout, choice->machine_id,
					choice->floor_ms);
	generator_end_at(generator, choice->until_ms);
}

bool
choice_needs_change(const Generator *generator, bool is_running,
					const ServerFacts *facts, const Choice *choice)
{
	Generator chosen;

	if (choice->file_changed || !choice_succeeded(choice))
		return choice->file_changed;

	generator_start_chosen(&chosen, facts, choice);
	return !is_running || generator->machine_id != chosen.machine_id ||
		   generator->end_tick != chosen.end_tick ||
		   !layout_equal(&generator->layout, &chosen.layout) ||
		   !generator_has_passed(generator, choice->inherited_ms);
}

/*
 * A take-over is safe because it starts above the record's horizon, and the
 * operator who asks for one vouches for that horizon.  But no operator means to
 * take all databases far into the future.
 */
static void
trust_horizon(ServerFacts *facts)
{
	int64_t until_ms = facts->untrusted_record.horizon.until_ms;

	if (until_ms > facts->record.horizon.until_ms &&
		!is_far_ahead(until_ms, facts->now_ms))
		facts->record.horizon.until_ms = until_ms;
}

/* This changes nothing outside "call", so it is safe to do without a lock. */
static void
read_and_choose(const FirstCallOps *ops, FirstCall *call)
{
	ServerFacts *facts = &call->facts;
	const Horizon *current;
	Horizon saved = {0};

	ops->read_state_file(call);
	facts->command = call->command;
	facts->named_machine_id = call->named_machine_id;
	facts->rows = call->rows;
	facts->record = call->record;
	facts->untrusted_record = call->untrusted_record;
	if (call->trusts_horizon)
		trust_horizon(facts);
	facts_note_generator(&call->generator, facts);

	current = state_file_horizon(&call->file, call->file.machine_id);
	if (current != NULL)
		saved = *current;

	call->choice = choose_machine_id(facts, &call->file);

	/* A standby is a copy of its primary, so only a lease can set it apart. */
	if (facts->is_standby && !call->choice.in_fleet)
		call->choice =
			(Choice){.result = CHOICE_STANDBY, .machine_id = NO_MACHINE_ID};

	call->saved_horizon_ms =
		call->choice.machine_id == saved.machine_id ? saved.until_ms : 0;
}

bool
first_call(const FirstCallOps *ops, FirstCall *call)
{
	const Choice *choice = &call->choice;

	call->trusts_horizon = call->command == COMMAND_TAKE_OVER;
	for (int attempt = 0; attempt < FIRST_CALL_MAX_ATTEMPTS; attempt++)
	{
		/* 1. Look at the claims and the state file, and choose a machine ID. */
		ops->look(call);
		read_and_choose(ops, call);

		/* Most sessions find the generator running on that very choice. */
		if (choice_needs_change(&call->generator, call->is_running,
								&call->facts, choice))
		{
			/*
			 * 2. Stop the generator, and choose again.  Only now is its last ID
			 * known, and only under the lock can nobody else write the file.
			 */
			if (!ops->lock_and_stop(call))
				continue;
			read_and_choose(ops, call);

			/*
			 * 3. Save the choice, before any ID relies on it.  Even a refusal
			 * can bring a new claim, so that the other databases refuse too.
			 */
			if (choice->file_changed)
				ops->write_state_file(call);

			/*
			 * 4. Start issuing.  A take-over leaves that to the check below,
			 * because it can record leases that its choice did not allow for.
			 */
			if (choice_succeeded(choice) && call->command != COMMAND_TAKE_OVER)
			{
				generator_start_chosen(&call->generator, &call->facts, choice);
				ops->start_generator(call);
			}
			ops->unlock(call);

			/*
			 * An operator's command or a changed file is followed by an
			 * ordinary check, which can choose otherwise.  If this database is
			 * a coordinator, it may have lent our machine ID before the file
			 * showed that we had taken it.
			 */
			if (choice_succeeded(choice) && !ops->is_dry_run &&
				(call->command != COMMAND_CHECK || choice->file_changed))
			{
				call->command = COMMAND_CHECK;
				continue;
			}
		}

		/* A reload, the keeper or another session may have come between. */
		if (!ops->is_current(call))
			continue;
		if (choice->result == CHOICE_NO_LEASE && ops->wait_for_lease(call))
			continue;

		if (choice_succeeded(choice) &&
			untrusted_horizon_is_ahead(&call->facts, choice))
			call->choice.result = CHOICE_HORIZON_AHEAD;

		/* 5. Put the claim into this database too, so that dumps carry it. */
		if (choice_succeeded(choice))
			ops->add_claims(call);
		return true;
	}
	return false;
}
