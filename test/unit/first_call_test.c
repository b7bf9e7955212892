/*
 * first_call_test.c
 *	  The bound on the attempts of first_call().  The simulation tests the rest,
 *	  but its other processes never interfere for that long.
 */
#include "check.h"
#include "snowflake/first_call.h"

static int attempts;
static int races_to_lose;

static void
count_attempt(FirstCall *call)
{
	attempts++;
}

/* A new server, whose first call needs the file lock. */
static void
read_blank_file(FirstCall *call)
{
	call->facts = (ServerFacts){.pin = 5,
								.region = ANY_REGION,
								.layout = layout_of("default"),
								.self = holder_from_text("new"),
								.allocate = test_allocate};
	call->file = state_file_blank(&call->facts.layout);
}

static bool
wins_race(FirstCall *call)
{
	return attempts > races_to_lose;
}

static void
do_nothing(FirstCall *call)
{
}

static bool
ends_after_losing(int races)
{
	static const FirstCallOps ops = {.look = count_attempt,
									 .read_state_file = read_blank_file,
									 .lock_and_stop = wins_race,
									 .write_state_file = do_nothing,
									 .start_generator = do_nothing,
									 .unlock = do_nothing,
									 .is_current = wins_race,
									 .add_claims = do_nothing};
	FirstCall call = {.named_machine_id = NO_MACHINE_ID};

	attempts = 0;
	races_to_lose = races;
	return first_call(&ops, &call);
}

void
test_first_call(void)
{
	CHECK(ends_after_losing(0));
	CHECK_EQUAL(attempts, 1);
	CHECK(ends_after_losing(FIRST_CALL_MAX_ATTEMPTS - 1));
	CHECK(!ends_after_losing(FIRST_CALL_MAX_ATTEMPTS));
	CHECK_EQUAL(attempts, FIRST_CALL_MAX_ATTEMPTS);
}
