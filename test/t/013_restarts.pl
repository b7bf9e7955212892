# Restarts in a row. Each waits for the horizon, so they have a file to themselves.
use strict;
use warnings;

use Scenario;
use Test::More;

scenario 'twenty restarts' => sub {
	my $node = small_server('main');
	my $machine_id = $node->next_machine_id;
	my $free = $node->status('free_machine_ids');

	# The horizon's lead is no fault of the clock, so it needs no allowance.
	for my $round (1 .. 20)
	{
		my ($horizon, $is_ahead) = split /\|/,
		  $node->status('horizon, horizon > snowflake_time(last_id)');
		is($is_ahead, 't', 'the horizon is past the last ID');

		$round % 2 ? $node->restart : $node->crash_and_start;
		my $id = $node->draw(
			'SET idgen.max_clock_wait = 0; SELECT snowflake_batch(10)');
		is( $node->sql(
				"SELECT created_at >= '$horizon', machine_id
				 FROM snowflake_decode($id)"),
			"t|$machine_id",
			"restart $round begins at the horizon, under the same machine ID");
	}
	is($node->status('free_machine_ids, clock_steps_back, refusals'),
		"$free|0|0", 'no machine ID is used up, and there is no alarm');
	is($node->sql('SELECT count(*) FROM idgen_leases'), 1, 'nor is a row added');
};

done_testing();
