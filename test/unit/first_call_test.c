/*
 * first_call_test.c
 *	  Races in first_call() that the simulation does not have: other processes
 *	  that interfere without end, and a coordinator that issues IDs itself.
 */
#include "fleet.h"
#include "snowflake/first_call.h"

/* An automatic server with no coordinator, and what happens around it. */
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

	return first_call(&ops, &test->call);
}

static TestCall
new_server(int races_to_lose)
{
	Layout layout = layout_of(FLEET_LAYOUT);

	return (TestCall){.call.named_machine_id = NO_MACHINE_ID,
					  .disk = state_file_blank(&layout),
					  .races_to_lose = races_to_lose};
}

/* A new server needs one attempt to record its choice, and one to check it. */
static void
attempts_are_bounded(void)
{
	TestCall quiet = new_server(0);
	TestCall busy = new_server(FIRST_CALL_MAX_ATTEMPTS - 2);
	TestCall hopeless = new_server(FIRST_CALL_MAX_ATTEMPTS);

	CHECK(run(&quiet));
	CHECK_EQUAL(quiet.attempts, 2);
	CHECK(run(&busy));
	CHECK(!run(&hopeless));
	CHECK_EQUAL(hopeless.attempts, FIRST_CALL_MAX_ATTEMPTS);
}

static void
a_machine_id_lent_during_the_write_is_left(void)
{
	TestCall test = new_server(0);

	test.lends_during_write = true;
	CHECK(run(&test) && choice_succeeded(&test.call.choice));
	CHECK_EQUAL(test.lease_count, 1);
	CHECK(test.call.generator.machine_id != test.lease.claim.machine_id);
}

/* The lessee is displaced, but may have issued IDs up to its lease's end. */
static void
a_take_over_starts_above_the_leases_that_it_records(void)
{
	TestCall test = new_server(0);
	ServerFacts original = new_member();

	original.self = holder_from_text("original");
	test.disk = file_with_lease(&original, HELD);
	test.disk.lease.holder = new_member().self;
	test.lease = lease_row("original", HELD);
	test.lease_count = 1;
	test.call.command = COMMAND_TAKE_OVER;

	CHECK(run(&test) && choice_succeeded(&test.call.choice));
	CHECK_EQUAL(test.call.generator.machine_id, HELD);
	CHECK_EQUAL(test.call.generator.floor_ms, test.lease.claim.until_ms);
}

void
test_first_call(void)
{
	attempts_are_bounded();
	a_machine_id_lent_during_the_write_is_left();
	a_take_over_starts_above_the_leases_that_it_records();
}
