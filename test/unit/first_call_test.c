/*
 * first_call_test.c
 *	  Races in first_call() that the simulation does not have: other processes
 *	  that interfere without end, and a coordinator that issues IDs itself.
 */
#include "fleet.h"
#include "snowflake/first_call.h"

/* A new automatic server, and what happens around it. */
typedef struct TestCall
{
	FirstCall call;
	StateFile disk;
	int attempts;
	int races_to_lose;
	bool lends_during_write;
	ClaimRow lease;
	int lease_count;
} TestCall;

static void
look(FirstCall *call)
{
	TestCall *test = (TestCall *) call;

	test->attempts++;
	call->rows = (ClaimRows){&test->lease, test->lease_count};
}

static void
read_state_file(FirstCall *call)
{
	StateFile *disk = &((TestCall *) call)->disk;
	size_t size = state_file_size(disk);
	uint8_t *bytes = test_allocate(size);

	call->facts = new_member();
	call->facts.has_coordinator = false;

	/* Choosing changes the file's arrays, so it must get a deep copy. */
	state_file_encode(disk, bytes);
	CHECK_EQUAL(state_file_decode(bytes, size, &call->file, test_allocate),
				DECODE_OK);
}

static bool
wins_race(FirstCall *call)
{
	TestCall *test = (TestCall *) call;

	return test->attempts > test->races_to_lose;
}

static void
write_state_file(FirstCall *call)
{
	TestCall *test = (TestCall *) call;

	if (test->lends_during_write && test->lease_count == 0)
	{
		test->lease = lease_row("member", call->choice.machine_id);
		test->lease_count = 1;
	}
	test->disk = call->file;
}

static void
start_generator(FirstCall *call)
{
	call->is_running = true;
}

static void
do_nothing(FirstCall *call)
{
}

static bool
run(TestCall *test)
{
	static const FirstCallOps ops = {.look = look,
									 .read_state_file = read_state_file,
									 .lock_and_stop = wins_race,
									 .write_state_file = write_state_file,
									 .start_generator = start_generator,
									 .unlock = do_nothing,
									 .is_current = wins_race,
									 .add_claims = do_nothing};
	Layout layout = layout_of(FLEET_LAYOUT);

	test->call.named_machine_id = NO_MACHINE_ID;
	test->disk = state_file_blank(&layout);
	return first_call(&ops, &test->call);
}

/* A new server needs one attempt to record its choice, and one to check it. */
static void
attempts_are_bounded(void)
{
	TestCall quiet = {0};
	TestCall busy = {.races_to_lose = FIRST_CALL_MAX_ATTEMPTS - 2};
	TestCall hopeless = {.races_to_lose = FIRST_CALL_MAX_ATTEMPTS};

	CHECK(run(&quiet));
	CHECK_EQUAL(quiet.attempts, 2);
	CHECK(run(&busy));
	CHECK(!run(&hopeless));
	CHECK_EQUAL(hopeless.attempts, FIRST_CALL_MAX_ATTEMPTS);
}

static void
a_machine_id_lent_during_the_write_is_left(void)
{
	TestCall test = {.lends_during_write = true};

	CHECK(run(&test) && choice_succeeded(&test.call.choice));
	CHECK_EQUAL(test.lease_count, 1);
	CHECK(test.call.generator.machine_id != test.lease.claim.machine_id);
}

void
test_first_call(void)
{
	attempts_are_bounded();
	a_machine_id_lent_during_the_write_is_left();
}
