# Restarts in a row.
use strict;
use warnings;

use Scenario;
use Test::More;

scenario 'twenty restarts' => sub {
	my $node = small_server('main');
	my $machine_id = $node->next_machine_id;
	my $free = $node->status('free_machine_ids');

	for my $round (1 .. 20)
	{
		my ($horizon, $is_ahead) = split /\|/,
		  $node->status('horizon, horizon > snowflake_time(last_id)');
		is($is_ahead, 't', 'the horizon is past the last ID');

		$round % 2 ? $node->restart : $node->crash_and_start;
		my $id = $node->next_id;
		is($node->status("time_waited, ahead_by < '1.1s'"), '00:00:00|t', 'there is no wait, and no lead piles up');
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

# The clock stands still, so that the restarts take no time at all.
automatic_scenario 'quick restarts' => sub {
	my $node = server('main', fake_clock => 1);
	my $now_ms = (time + 10) * 1000;

	for (1 .. 6)
	{
		$node->clock->freeze_at_ms($now_ms);
		$node->draw('SELECT snowflake_next(); SELECT hlc_next(); SELECT uuid_v7_next()');
		$node->clock->correct;
		$node->restart;
	}
	$node->clock->freeze_at_ms($now_ms);
	is( $node->sql(
			"SELECT snowflake_time(snowflake_next()) < now() + '1.2s', uuid_v7_time(uuid_v7_next()) < now() + '1.2s',
				hlc_time(hlc_next()) < now() + '0.5s'"),
		't|t|t', 'each adds little to the lead, and peers accept the hybrid clock');
};

scenario 'a server that refuses to be ahead' => sub {
	my $node = server('main', conf => "idgen.on_clock_behind = refuse\nidgen.max_clock_wait = 0");

	$node->draw;
	$node->crash_and_start;
	is($node->sql('SELECT snowflake_time(snowflake_next()) <= clock_timestamp()'),
		't', 'it waits for the horizon, which needs no allowance');
	$node->draw;
};

done_testing();
